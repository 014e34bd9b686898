"""Follows boxes from frame to frame, and shows only those that last."""

import numpy as np

from shorelinenet.scene.extraction import Scene

MAX_SIGHTINGS_NEEDED = 5
CLOSING_SPEED_M_S = 5.0  # a range that falls faster must be seen again before it is believed
_CONFIRM_WITHIN_S = 0.21  # leaves time for inference and the link, out of 0.3 s
_COAST_S = 0.35  # shown where it should be, although not seen
_FORGET_S = 1.0  # no longer shown, but its id is kept
# How fast a box may stray from its prediction, in frame widths a second, across and down.
_STRAY_KNOWN_SPEED = np.array([0.15, 0.08])
_STRAY_UNKNOWN_SPEED = np.array([0.6, 0.2])
_MAX_AREA_RATIO = 12
_ALIKE_SIDE_RATIO = 1.4
_GOOD_IOU = 0.4
_JITTER_SHARE = 1 / 256  # of the frame's width: one cell of the network's grid

_TRACK = np.dtype(
    [
        ("box", float, 4),
        ("velocity", float, 2),  # pixels a second, on top of the boat's rocking
        ("score", float),
        ("evidence", float),  # 1 for a sighting that fits, a half for a loose one, less a half for a miss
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


class Tracker:
    def __init__(self) -> None:
        self._next_id = 1
        self.reset()

    def reset(self) -> None:
        """Forget every track. Ids are never used again."""
        self._tracks = np.zeros(0, _TRACK)
        self._shore_y: np.ndarray | None = None
        self._frame_count = 0

    def update(self, scene: Scene, boxes: np.ndarray, ranges_m: np.ndarray, step_s: float, needed: int) -> np.ndarray:
        """The tracks to show, as records of `_TRACK`."""
        tracks = self._tracks
        tracks["box"] += np.tile(self._rocking(scene, _centres(tracks["box"])) + tracks["velocity"] * step_s, 2)
        tracks["unseen_s"] += step_s
        tracks["misses"] += 1
        tracks["detection"] = -1
        seen, detections = _match(tracks, boxes, scene.size_wh[0])
        tracks[seen] = _corrected(tracks[seen], boxes[detections], ranges_m[detections], scene.size_wh[0])
        tracks["detection"][seen] = detections

        fresh = np.delete(np.arange(len(boxes)), detections)
        born = np.zeros(len(fresh), _TRACK)
        born["box"], born["detection"], born["sightings"], born["evidence"] = boxes[fresh], fresh, 1, 1
        born["range_m"] = born["measured_m"] = ranges_m[fresh]
        if len(speeds := np.sort(tracks["velocity"][tracks["shown"], 0])) >= 3:  # in a turn, all slide the same way
            born["velocity"][:, 0] = speeds[len(speeds) // 2]
        tracks = np.concatenate([tracks, born])
        seen = tracks["detection"] >= 0
        tracks["score"][seen] = np.array([obstacle.score for obstacle in scene.obstacles])[tracks["detection"][seen]]
        tracks["evidence"][~seen] -= 0.5

        lost = (tracks["unseen_s"] > _COAST_S) & (tracks["misses"] > 1)
        tracks["evidence"][lost] = needed - 2  # so that one speck of glitter cannot bring it back
        tracks["shown"] = (tracks["shown"] & ~lost) | (seen & (tracks["evidence"] >= needed))
        # An empty list would read as clear water, so at the start, whatever every frame has held is listed.
        self._frame_count += 1
        listed = tracks["shown"] | (tracks["sightings"] == self._frame_count)
        unnamed = listed & (tracks["id"] == 0)
        tracks["id"][unnamed] = self._next_id + np.arange(unnamed.sum())
        self._next_id += int(unnamed.sum())

        remembered = (tracks["id"] > 0) & (tracks["unseen_s"] <= _FORGET_S)
        promising = (tracks["misses"] <= 1) & (tracks["unseen_s"] <= _CONFIRM_WITHIN_S / 2)
        self._tracks = tracks[listed | remembered | promising]
        shown = tracks[listed]
        shown["box"] = np.clip(np.rint(shown["box"]), 0, scene.size_wh * 2)
        return shown[(_sizes(shown["box"]) > 0).all(axis=1)]

    def _rocking(self, scene: Scene, points_xy: np.ndarray) -> np.ndarray:
        """How far roll and pitch have moved these points, by how the shoreline moved. It needs no boat file."""
        width, height = scene.size_wh
        x = np.linspace(-0.49, 0.49, 34) * width
        before = self._shore_y
        self._shore_y = np.interp(x + width / 2, *scene.shoreline.T) if len(scene.shoreline) else None
        if before is None or self._shore_y is None or not len(points_xy):
            return np.zeros_like(points_xy)
        drop = self._shore_y - before
        turn = np.sort((drop[17:] - drop[:17]) / (x[17] - x[0]))[8]
        low, middle, high = np.sort(drop - turn * x)[[8, 17, 25]]
        if high - low > 0.015 * height:  # the shoreline changed its shape
            return np.zeros_like(points_xy)
        return (points_xy - (width / 2, height / 2))[:, ::-1] * (-turn, turn) + (0, middle)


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
    tracks["evidence"] += np.where((iou >= _GOOD_IOU) | (alike & (tracks["sightings"] == 1)), 1, 0.5)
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
    nearest_m = 0.9 * tracks["measured_m"] - CLOSING_SPEED_M_S * tracks["unseen_s"]
    tracks["range_m"] = np.where(ranges_m < nearest_m, tracks["measured_m"], ranges_m)
    tracks["measured_m"] = ranges_m
    tracks["sightings"] += 1
    tracks["misses"] = tracks["unseen_s"] = 0
    return tracks
