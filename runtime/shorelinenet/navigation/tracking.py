"""Follows boxes from frame to frame, and shows only those that last."""

import numpy as np

from shorelinenet.scene.extraction import Obstacle, Scene

MAX_SIGHTINGS_NEEDED = 5  # glitter seldom lasts this many frames in one place
CLOSING_SPEED_M_S = 5.0  # a range that falls faster must be seen again before it is believed
_CONFIRM_WITHIN_S = 0.21  # leaves time for inference and the link, out of 0.3 s
_COAST_S = 0.35  # shown where it should be, although not seen: a wave hides a buoy for about this long
_FORGET_S = 1.0  # no longer shown, but its id is kept
# What a frame adds to a track's evidence. A miss costs less than a sighting gains, so every other frame is enough.
_GOOD_SIGHTING, _LOOSE_SIGHTING, _MISS = 1.0, 0.5, -0.5
_MIN_TRACKS_FOR_TURN = 3  # the median of fewer would follow one moving boat
# How fast a box may stray from its prediction, in frame widths a second, across and down.
_STRAY_KNOWN_SPEED = np.array([0.15, 0.08])
_STRAY_UNKNOWN_SPEED = np.array([0.6, 0.2])
_MAX_AREA_RATIO = 12  # a box may grow this much by merging with its reflection or a neighbour
_ALIKE_SIDE_RATIO = 1.4  # sides that differ by less are one shape, as the network's edges waver
_GOOD_IOU = 0.4
_JITTER_SHARE = 1 / 256  # of the frame's width: one cell of the network's grid
_RANGE_NOISE_SHARE = 0.1  # a range may fall by this much from rocking alone
_SHORE_SAMPLES = 34
_MAX_SHORE_SCATTER_SHARE = 0.015  # of the frame's height: beyond it the shoreline changed its shape, not its place

_TRACK = np.dtype(
    [
        ("box", float, 4),
        ("velocity", float, 2),  # pixels a second, on top of the boat's rocking
        ("score", float),
        ("evidence", float),
        ("sightings", int),
        ("misses", int),  # in a row
        ("unseen_s", float),
        ("id", int),  # 0 until it is first shown
        ("shown", bool),
        ("held", bool),  # it keeps its last shape, as this frame's was too different
        ("detection", int),  # its number among this frame's boxes; -1 if not seen
        ("range_m", float),
        ("measured_m", float),
    ]
)


def sightings_needed(period_s: float) -> int:
    """As many frames as fit in the time allowed, and never just one."""
    return min(max(1 + int(_CONFIRM_WITHIN_S / period_s), 2), MAX_SIGHTINGS_NEEDED)


def as_obstacles(tracks: np.ndarray) -> list[Obstacle]:
    """`Tracker.update`'s records as obstacles, not yet ranged."""
    boxes = map(tuple, tracks["box"].astype(int).tolist())
    return list(map(Obstacle, boxes, tracks["score"].tolist(), tracks["id"].tolist()))


class Tracker:
    """Gives each lasting box an id, and passes over those that come and go."""

    def __init__(self) -> None:
        self._next_id = 1
        self._frame_count = 0
        self.reset()

    def reset(self) -> None:
        """Forget every track. Ids are never used again."""
        self._tracks = np.zeros(0, _TRACK)
        self._shore_y: np.ndarray | None = None

    def believe_at_once(self) -> None:
        """Treat the next frame as a first one, whose boxes are listed without waiting for a second sighting."""
        self._frame_count = 0

    def update(self, scene: Scene, boxes: np.ndarray, ranges_m: np.ndarray, step_s: float, needed: int) -> np.ndarray:
        """The tracks to show, as records of `_TRACK`.

        Args:
            scene: The next frame's.
            boxes: Its obstacles' corners, [obstacles, 4].
            ranges_m: Their ranges; zeros without a boat file.
            step_s: The time since the last frame.
            needed: The evidence that confirms a track, from `sightings_needed`.
        """
        self._frame_count += 1
        self._predict(scene, step_s)
        claimed = self._follow(boxes, ranges_m, scene.size_wh[0])
        self._start_tracks(np.delete(np.arange(len(boxes)), claimed), boxes, ranges_m)
        self._weigh_evidence(scene, needed)
        listed = self._tracks["shown"] | self._present_from_the_start()
        self._give_ids(listed)
        shown = _within_frame(self._tracks[listed], scene.size_wh)
        self._forget(listed)
        return shown

    def _predict(self, scene: Scene, step_s: float) -> None:
        """Move each track to where it should be now, and count it as missed until a box is matched to it."""
        tracks = self._tracks
        shifts_xy = self._rocking(scene, _centres(tracks["box"])) + tracks["velocity"] * step_s
        tracks["box"] += np.tile(shifts_xy, 2)
        tracks["unseen_s"] += step_s
        tracks["misses"] += 1
        tracks["detection"] = -1

    def _follow(self, boxes: np.ndarray, ranges_m: np.ndarray, width_px: int) -> np.ndarray:
        """Correct the tracks that a box matches, and return the numbers of those boxes."""
        tracks = self._tracks
        seen, detections = _match(tracks, boxes, width_px)
        tracks[seen] = _corrected(tracks[seen], boxes[detections], ranges_m[detections], width_px)
        tracks["detection"][seen] = detections
        return detections

    def _start_tracks(self, detections: np.ndarray, boxes: np.ndarray, ranges_m: np.ndarray) -> None:
        born = np.zeros(len(detections), _TRACK)
        born["box"], born["detection"] = boxes[detections], detections
        born["sightings"], born["evidence"] = 1, _GOOD_SIGHTING
        born["range_m"] = born["measured_m"] = ranges_m[detections]
        speeds = np.sort(self._tracks["velocity"][self._tracks["shown"], 0])
        if len(speeds) >= _MIN_TRACKS_FOR_TURN:  # in a turn, all slide the same way
            born["velocity"][:, 0] = speeds[len(speeds) // 2]
        self._tracks = np.concatenate([self._tracks, born])

    def _weigh_evidence(self, scene: Scene, needed: int) -> None:
        """Show the tracks that have enough evidence, and hide those that have been missing for too long."""
        tracks = self._tracks
        seen = tracks["detection"] >= 0
        scores = np.array([obstacle.score for obstacle in scene.obstacles])
        tracks["score"][seen] = scores[tracks["detection"][seen]]
        if needed > 2:  # at a low rate, making up for a miss would take too long
            tracks["evidence"][~seen] += _MISS
        lost = (tracks["unseen_s"] > _COAST_S) & (tracks["misses"] > 1)
        tracks["evidence"][lost] = needed - 2 * _GOOD_SIGHTING  # so that one speck of glitter cannot bring it back
        tracks["shown"] = (tracks["shown"] & ~lost) | (seen & (tracks["evidence"] >= needed))

    def _present_from_the_start(self) -> np.ndarray:
        """Nothing is confirmed at first, and an empty list would read as clear water. So most of the frames will do."""
        tracks = self._tracks
        frames_until_last_sighting = self._frame_count - tracks["misses"]
        return (tracks["misses"] <= 1) & (2 * tracks["sightings"] > frames_until_last_sighting)

    def _give_ids(self, listed: np.ndarray) -> None:
        unnamed = np.flatnonzero(listed & (self._tracks["id"] == 0))
        self._tracks["id"][unnamed] = self._next_id + np.arange(len(unnamed))
        self._next_id += len(unnamed)

    def _forget(self, listed: np.ndarray) -> None:
        tracks = self._tracks
        keeps_its_id = (tracks["id"] > 0) & (tracks["unseen_s"] <= _FORGET_S)
        may_yet_be_confirmed = tracks["misses"] <= 1
        self._tracks = tracks[listed | keeps_its_id | may_yet_be_confirmed]

    def _rocking(self, scene: Scene, points_xy: np.ndarray) -> np.ndarray:
        """How far roll and pitch have moved these points, by how the shoreline moved. It needs no boat file."""
        width, height = scene.size_wh
        x = np.linspace(-0.49, 0.49, _SHORE_SAMPLES) * width
        before = self._shore_y
        self._shore_y = np.interp(x + width / 2, *scene.shoreline.T) if len(scene.shoreline) else None
        if before is None or self._shore_y is None or not len(points_xy):
            return np.zeros_like(points_xy)
        # Medians and quartiles, so that a boat which dents the shoreline does not count as rocking.
        drops, half, quarter = self._shore_y - before, _SHORE_SAMPLES // 2, _SHORE_SAMPLES // 4
        turn = np.sort((drops[half:] - drops[:half]) / (x[half] - x[0]))[quarter]
        low, drop, high = np.sort(drops - turn * x)[[quarter, half, half + quarter]]
        if high - low > _MAX_SHORE_SCATTER_SHARE * height:
            return np.zeros_like(points_xy)
        return (points_xy - (width / 2, height / 2))[:, ::-1] * (-turn, turn) + (0, drop)


def _within_frame(tracks: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    tracks["box"] = np.clip(np.rint(tracks["box"]), 0, size_wh * 2)
    return tracks[(_sizes(tracks["box"]) > 0).all(axis=1)]


def _centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:] - boxes[:, :2]


def _likeness(one: np.ndarray, other: np.ndarray, width_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Of each pair of boxes, give or take a cell: their intersection over union, and whether their shapes are alike."""
    jitter_px = _JITTER_SHARE * width_px
    shared = np.maximum(np.minimum(one[:, 2:], other[:, 2:]) - np.maximum(one[:, :2], other[:, :2]) + jitter_px, 0)
    sizes, other_sizes = _sizes(one) + jitter_px, _sizes(other) + jitter_px
    shared_area, area, other_area = (sides[:, 0] * sides[:, 1] for sides in (shared, sizes, other_sizes))
    alike = np.maximum(sizes, other_sizes) <= _ALIKE_SIDE_RATIO * np.minimum(sizes, other_sizes) + jitter_px / 2
    return shared_area / (area + other_area - shared_area), alike[:, 0] & alike[:, 1]


def _match(tracks: np.ndarray, boxes: np.ndarray, width_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of track and box numbers: the best fits first, and known tracks before new ones."""
    unknown_speed = (tracks["sightings"] == 1) & (tracks["misses"] == 1)
    stray = np.where(unknown_speed[:, None], _STRAY_UNKNOWN_SPEED, _STRAY_KNOWN_SPEED)
    slack = (_JITTER_SHARE + stray * np.minimum(tracks["unseen_s"], _COAST_S)[:, None]) * width_px
    left, top, right, bottom = (tracks["box"] + np.hstack([-slack, slack])).T.astype(np.float32, order="C")[..., None]
    x0, y0, x1, y1 = boxes.T.astype(np.float32, order="C")
    old, new = np.divmod(np.flatnonzero((left < x1) & (right > x0) & (top < y1) & (bottom > y0)), max(len(boxes), 1))

    predicted, found = tracks["box"][old], boxes[new]
    iou, alike = _likeness(predicted, found, width_px)
    misfit = np.hypot(*((_centres(predicted) - _centres(found)) / (_sizes(predicted) / 2 + slack[old])).T)
    # Either the same place with another shape, or the same shape a little way off.
    possible = np.flatnonzero((iou > 1 / _MAX_AREA_RATIO) | (alike & (misfit < 1)))
    cost = 0.5 * np.minimum(misfit, 1) - iou - 0.5 * (tracks["id"] > 0)[old] + 0.2 * unknown_speed[old]
    order = possible[np.argsort(cost[possible])]

    pairs: dict[int, int] = {}
    taken = set()
    for track, box in zip(old[order].tolist(), new[order].tolist(), strict=True):
        if track not in pairs and box not in taken:
            pairs[track] = box
            taken.add(box)
    return np.fromiter(pairs, int), np.fromiter(pairs.values(), int)


def _corrected(tracks: np.ndarray, boxes: np.ndarray, ranges_m: np.ndarray, width_px: int) -> np.ndarray:
    iou, alike = _likeness(tracks["box"], boxes, width_px)
    fits = (iou >= _GOOD_IOU) | (alike & (tracks["sightings"] == 1))  # a second sighting had no speed to go by
    tracks["evidence"] += np.where(fits, _GOOD_SIGHTING, _LOOSE_SIGHTING)
    # A box has moved only as far as both of its sides have; the rest is a change of shape.
    near_side, far_side = (boxes - tracks["box"]).reshape(-1, 2, 2).transpose(1, 0, 2)
    moved = np.clip(0, np.minimum(near_side, far_side), np.maximum(near_side, far_side))
    gain = np.maximum(1 / tracks["sightings"], 0.5)
    tracks["velocity"] += np.where(
        alike[:, None], moved * (gain / tracks["unseen_s"])[:, None], -tracks["velocity"] / 4
    )
    # Glitter that touches an obstacle for one frame must neither reshape it nor pull it closer.
    tracks["held"] = tracks["shown"] & ~tracks["held"] & ~alike & (iou < 1.25 * _GOOD_IOU)
    tracks["box"] = np.where(tracks["held"][:, None], tracks["box"], boxes)
    nearest_m = (1 - _RANGE_NOISE_SHARE) * tracks["measured_m"] - CLOSING_SPEED_M_S * tracks["unseen_s"]
    tracks["range_m"] = np.where(ranges_m < nearest_m, tracks["measured_m"], ranges_m)
    tracks["measured_m"] = ranges_m
    tracks["sightings"] += 1
    tracks["misses"] = tracks["unseen_s"] = 0
    return tracks
