"""Follows boxes from frame to frame, and shows only those that enough speaks for."""

import numpy as np

from shorelinenet.navigation.track import COAST_S, Corners, Track
from shorelinenet.scene.extraction import Obstacle, Scene

MAX_SIGHTINGS_NEEDED = 5  # glitter seldom lasts this many frames in one place
_CONFIRM_WITHIN_S = 0.21  # leaves time for inference and the link, out of 0.3 s
_FORGET_S = 1.0  # no longer shown, but its id is kept
_MIN_TRACKS_FOR_TURN = 3  # the median of fewer would follow one moving boat
_SHORE_SAMPLES = 34
_SHORE_SHARES = np.linspace(-0.49, 0.49, _SHORE_SAMPLES)  # of the frame's width, from its middle
_MAX_SHORE_SCATTER_SHARE = 0.015  # of the frame's height: beyond it the shoreline changed its shape, not its place

_LISTED = np.dtype(
    [
        ("box", float, 4),
        ("score", float),
        ("id", int),
        ("colour", object),
        ("detection", int),  # its number among this frame's boxes; -1 if not seen
        ("range_m", float),
    ]
)


def sightings_needed(period_s: float) -> int:
    """As many frames as fit in the time allowed, and never just one. A doubtful obstacle needs more."""
    return min(max(1 + int(_CONFIRM_WITHIN_S / period_s), 2), MAX_SIGHTINGS_NEEDED)


def as_obstacles(tracks: np.ndarray) -> list[Obstacle]:
    """`Tracker.update`'s records as obstacles, not yet ranged."""
    boxes = tracks["box"].astype(int).tolist()
    return [
        Obstacle(tuple(box), score, number, colour=colour)
        for box, (_, score, number, colour, _, _) in zip(boxes, tracks.tolist(), strict=True)
    ]


class Tracker:
    """Gives each lasting box an id and a steady colour, and passes over those that come and go."""

    def __init__(self) -> None:
        self._next_id = 1
        self._frame_count = 0
        self.reset()

    def reset(self) -> None:
        """Forget every track. Ids are never used again."""
        self._tracks: list[Track] = []
        self._scene: Scene | None = None

    def believe_at_once(self) -> None:
        """Treat the next frame as a first one, whose boxes are listed without waiting for a second sighting."""
        self._frame_count = 0

    def update(self, scene: Scene, boxes: np.ndarray, ranges_m: np.ndarray, step_s: float, needed: int) -> np.ndarray:
        """The tracks to show, as records of `_LISTED`.

        Args:
            scene: The next frame's.
            boxes: Its obstacles' corners, [obstacles, 4].
            ranges_m: Their ranges; zeros without a boat file.
            step_s: The time since the last frame.
            needed: The evidence that confirms a track, from `sightings_needed`.
        """
        self._frame_count += 1
        windows = self._predict(scene, step_s)
        claimed = self._follow(windows, scene.obstacles, boxes, ranges_m.tolist())
        self._start_tracks(scene, claimed, ranges_m.tolist())
        listed, kept = [], []
        for track in self._tracks:
            _weigh_evidence(track, needed)
            is_listed = track.shown or self._was_there_from_the_start(track)
            if is_listed:
                listed.append(track)
            if is_listed or _is_worth_keeping(track):
                kept.append(track)
        self._tracks, self._scene = kept, scene
        return self._records(listed, scene.size_wh)

    def _predict(self, scene: Scene, step_s: float) -> list[Corners]:
        """Move each track to where it should be now. Returns where to look for each."""
        turn, drop_px = _rocking(self._scene, scene) if self._scene and self._tracks else (0.0, 0.0)
        width, height = scene.size_wh
        windows = []
        for track in self._tracks:
            left, top, right, bottom = track.box
            x, y = (left + right - width) / 2, (top + bottom - height) / 2
            windows.append(track.predict((-turn * y, turn * x + drop_px), step_s))
        return windows

    def _follow(
        self, windows: list[Corners], obstacles: list[Obstacle], boxes: np.ndarray, ranges_m: list[float]
    ) -> set[int]:
        """Correct each track by the box that fits it best. Returns the numbers of those boxes."""
        fits = []
        for number, detection in _overlapping(windows, boxes):
            track, obstacle = self._tracks[number], obstacles[detection]
            likeness = track.likeness(obstacle.box_xyxy)
            if (cost := track.cost(obstacle, likeness)) is not None:
                fits.append((cost, number, detection, likeness))
        claimed: set[int] = set()
        for _, number, detection, likeness in sorted(fits):
            if self._tracks[number].detection < 0 and detection not in claimed:
                self._tracks[number].correct(obstacles[detection], detection, ranges_m[detection], likeness)
                claimed.add(detection)
        return claimed

    def _start_tracks(self, scene: Scene, claimed: set[int], ranges_m: list[float]) -> None:
        # In a turn, all slide the same way.
        speeds = sorted(track.velocity_px_s[0] for track in self._tracks if track.shown)
        speed_px_s = speeds[len(speeds) // 2] if len(speeds) >= _MIN_TRACKS_FOR_TURN else 0.0
        for detection, obstacle in enumerate(scene.obstacles):
            if detection not in claimed:
                self._tracks.append(Track(obstacle, detection, ranges_m[detection], scene.size_wh[0], speed_px_s))

    def _was_there_from_the_start(self, track: Track) -> bool:
        """Nothing is confirmed at first, and an empty list would read as clear water. So most of the frames will do."""
        frames_until_last_sighting = self._frame_count - track.misses
        return track.weight > 0 and track.misses <= 1 and 2 * track.sightings > frames_until_last_sighting

    def _records(self, listed: list[Track], size_wh: tuple[int, int]) -> np.ndarray:
        """Of those that are still in the frame. A track gets its id when it is first listed."""
        width, height = size_wh
        records = []
        for track in listed:
            if not track.id:
                track.id, self._next_id = self._next_id, self._next_id + 1
            left, top, right, bottom = map(round, track.box)
            left, top, right, bottom = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
            if left < right and top < bottom:
                box = left, top, right, bottom
                records.append((box, track.score, track.id, track.colour, track.detection, track.range_m))
        return np.array(records, _LISTED)


def _weigh_evidence(track: Track, needed: int) -> None:
    """Show a track once it has enough evidence, and hide it when it has been missing for too long."""
    if not track.misses:
        track.shown |= track.evidence >= needed
    elif track.misses > 1 and track.unseen_s > COAST_S:
        track.shown = False
        track.evidence = needed - 2  # so that one speck of glitter cannot bring it back
    elif needed > 2:  # at a low rate, making up for a miss would take too long
        track.count_miss()


def _is_worth_keeping(track: Track) -> bool:
    """It may yet be confirmed, or come back under its id."""
    return track.misses <= 1 or (track.id > 0 and track.unseen_s <= _FORGET_S)


def _overlapping(windows: list[Corners], boxes: np.ndarray) -> list[tuple[int, int]]:
    """The numbers of each window and box that overlap."""
    if not windows or not len(boxes):
        return []
    (left, top, right, bottom), (x0, y0, x1, y1) = np.array(windows).T[..., None], boxes.T
    numbers, detections = ((left < x1) & (right > x0) & (top < y1) & (bottom > y0)).nonzero()
    return list(zip(numbers.tolist(), detections.tolist(), strict=True))


def _rocking(before: Scene, now: Scene) -> tuple[float, float]:
    """How far the picture has turned, in radians, and dropped, in pixels, by its shoreline. It needs no boat file."""
    if not len(before.shoreline) or not len(now.shoreline):
        return 0.0, 0.0
    width, height = now.size_wh
    x = _SHORE_SHARES * width
    drops = np.interp(x + width / 2, *now.shoreline.T) - np.interp(x + width / 2, *before.shoreline.T)
    # Medians and quartiles, so that a boat which dents the shoreline does not count as rocking.
    half, quarter = _SHORE_SAMPLES // 2, _SHORE_SAMPLES // 4
    turn = sorted((drops[half:] - drops[:half]).tolist())[quarter] / float(x[half] - x[0])
    level = sorted((drops - turn * x).tolist())
    if level[half + quarter] - level[quarter] > _MAX_SHORE_SCATTER_SHARE * height:
        return 0.0, 0.0
    return turn, level[half]
