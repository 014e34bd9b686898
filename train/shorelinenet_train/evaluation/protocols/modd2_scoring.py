"""MODD2's rules for one frame.

The official tool is MATLAB, so coordinates start at 1, boxes are x, y, width and height, and corners are inclusive.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from shorelinenet.core.model_format import SKY, WATER

STANDARD_MIN_AREA_PX = 25
RAISED_MIN_AREA_PX = 98
_OVERLAP = 0.15


class Modd2Score(NamedTuple):
    edge_error_px: float
    true_positives: int
    false_positives: int
    false_negatives: int


def score_frame(
    mask: np.ndarray, sea_edge_xy: np.ndarray, obstacles: np.ndarray, frame_wh: tuple[int, int], min_area_px: int
) -> Modd2Score:
    """`mask` may have any size, and the own hull must already be water in it."""
    land, true_water = _polygons(sea_edge_xy, frame_wh)
    excluded_rows = _edge_rows(true_water)

    def is_excluded(box: np.ndarray) -> bool:
        left, top, right, _ = _corners(box, frame_wh)
        return bool(box[2] * box[3] < min_area_px or top <= excluded_rows[[left - 1, right - 1]].max())

    large: list[np.ndarray] = []
    removed: list[np.ndarray] = []
    scored: list[np.ndarray] = []
    for box in _rounded(obstacles).reshape(-1, 4):
        box[:2] = np.clip(box[:2], 1, frame_wh)
        box[2:] = np.minimum(box[2:], frame_wh - box[:2])
        if land[_window(box, frame_wh)].any():
            large.append(box)
        else:
            (removed if is_excluded(box) else scored).append(box)
    for box in large + scored:
        true_water[_window(box, frame_wh)] = False

    sea = _sea(mask)
    detections = [
        box
        for box in _merged(_candidates(sea, frame_wh))
        if not is_excluded(box) and all(_iou(box, other) <= _OVERLAP for other in removed)
    ]
    water = cv2.resize(sea.astype(np.float32), frame_wh) >= 0.5
    for box in detections:
        water[_window(box, frame_wh)] = False
    edge_error_px = np.sqrt(np.mean((_edge_rows(water) - _edge_rows(true_water)) ** 2.0))

    filled = water | _holes(water, ("bottom", "right"), ("bottom", "left"))
    found = sum(
        any(_iou(box, detection) >= _OVERLAP for detection in detections)
        or filled[_window(box, frame_wh)].mean() < 1 - _OVERLAP
        for box in scored
    )
    false = sum(
        all(_iou(box, other) < _OVERLAP for other in scored)
        and all(_shared_area(box, other) < _OVERLAP * _shared_area(box, box) for other in large)
        and true_water[_window(box, frame_wh)].mean() >= 1 - _OVERLAP
        for box in detections
    )
    return Modd2Score(float(edge_error_px), int(found), int(false), len(scored) - int(found))


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.trunc(values + np.copysign(0.5, values))


def _corners(box: np.ndarray, frame_wh: tuple[int, int]) -> list[int]:
    return np.clip(_rounded(np.r_[box[:2], box[:2] + box[2:]]), 1, frame_wh * 2).astype(int).tolist()


def _window(box: np.ndarray, frame_wh: tuple[int, int]) -> tuple[slice, slice]:
    left, top, right, bottom = _corners(box, frame_wh)
    return slice(top - 1, bottom), slice(left - 1, right)


def _shared_area(a: np.ndarray, b: np.ndarray) -> float:
    sides = np.minimum(a[:2] + a[2:], b[:2] + b[2:]) - np.maximum(a[:2], b[:2]) + 1
    return float(np.maximum(sides, 0).prod())


def _iou(a: np.ndarray, b: np.ndarray) -> float:
    shared = _shared_area(a, b)
    return shared / (_shared_area(a, a) + _shared_area(b, b) - shared)


def _edge_rows(mask: np.ndarray) -> np.ndarray:
    return (mask[1:] != mask[:-1]).argmax(axis=0) + 1


def _polygons(sea_edge_xy: np.ndarray, frame_wh: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    width, height = frame_wh
    points = sea_edge_xy[np.isfinite(sea_edge_xy).all(axis=1)]
    points = np.clip(points, (1, -np.inf), frame_wh)
    land = _rasterised(np.vstack([(1, 1), points, (width, 1)]), frame_wh)
    points = points[points[:, 1] >= 0]
    if len(points):
        points[0, 0], points[-1, 0] = 0.5, width + 0.5
    return land, _rasterised(np.vstack([points, (width + 0.5, height), (0.5, height)]), frame_wh)


def _rasterised(polygon_xy: np.ndarray, frame_wh: tuple[int, int]) -> np.ndarray:
    """Pixels whose centres lie inside. As in poly2mask, bottom and right edges count as inside."""
    width, height = frame_wh
    crossings = np.zeros((height + 1, width), bool)
    x = np.arange(1, width + 1)
    for (x0, y0), (x1, y1) in zip(polygon_xy, np.roll(polygon_xy, -1, axis=0), strict=True):
        if len(columns := np.flatnonzero((x > x0) != (x > x1))):
            y = y0 + (x[columns] - x0) * (y1 - y0) / (x1 - x0)
            crossings[np.clip(np.floor(y), 0, height).astype(int), columns] ^= True
    return np.logical_xor.accumulate(crossings)[:-1]


def _holes(water: np.ndarray, *sealed_pairs: tuple[str, str]) -> np.ndarray:
    count, regions = cv2.connectedComponents((~water).view(np.uint8), connectivity=4)
    borders = {"top": regions[0], "bottom": regions[-1], "left": regions[:, 0], "right": regions[:, -1]}
    is_hole = np.zeros(count, bool)
    for sealed in sealed_pairs:
        is_hole |= ~np.isin(np.arange(count), np.concatenate([borders[side] for side in borders.keys() - set(sealed)]))
    return is_hole.take(np.asarray(regions, np.int32)) & ~water


def _largest(cells: np.ndarray) -> np.ndarray:
    count, components, stats, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8))
    return components == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else cells


def _sea(mask: np.ndarray) -> np.ndarray:
    water = mask == WATER
    corners = [(vertical, horizontal) for vertical in ("top", "bottom") for horizontal in ("left", "right")]
    water |= (mask == SKY) & _holes(water, *corners)
    bridged = water.copy()
    for flip in (np.s_[:, :], np.s_[:, ::-1]):
        w, out = water[flip], bridged[flip]
        diagonal = w[:-1, 1:] & w[1:, :-1] & ~w[:-1, :-1] & ~w[1:, 1:]
        out[:-1, :-1] |= diagonal
        out[1:, 1:] |= diagonal
    sea = _largest(bridged)
    sea[1:-1, 1:-1] |= sea[:-2, 1:-1] & sea[2:, 1:-1] & sea[1:-1, :-2] & sea[1:-1, 2:]
    return sea


def _candidates(sea: np.ndarray, frame_wh: tuple[int, int]) -> list[np.ndarray]:
    scale = np.array(frame_wh) / sea.shape[::-1]
    changes = np.zeros_like(sea)
    changes[1:] = sea[1:] != sea[:-1]
    changes[:, 1:] |= sea[:, 1:] != sea[:, :-1]
    curve_xy = (np.argwhere(_largest(changes).T) + 1 - (1.5, 0.5)) * scale
    if not len(curve_xy):
        return []
    regions = cv2.connectedComponents((~sea).view(np.uint8))[1]
    boxes = []
    for index, (rows, columns) in enumerate(ndimage.find_objects(regions), 1):
        top_xy = np.array([(regions[rows.start] == index).argmax() + 1, rows.start + 1]) * scale
        if curve_xy[np.abs(curve_xy[:, 0] - top_xy[0]).argmin(), 1] <= top_xy[1]:
            origin = np.maximum((columns.start, rows.start), 1)
            boxes.append(np.r_[origin * scale, ((columns.stop, rows.stop) - origin) * scale])
    return boxes


def _merged(boxes: list[np.ndarray]) -> list[np.ndarray]:
    remaining = np.array(sorted(boxes, key=lambda box: -box[2] * box[3])).reshape(-1, 4)
    merged = []
    while len(remaining):
        centres = remaining[:, :2] + remaining[:, 2:] / 2
        reach_squared = (remaining[:, 2:] + 5) ** 2 + (remaining[0, 2:] + 5) ** 2
        near = ((centres - centres[0]) ** 2 / reach_squared).sum(axis=1) <= 1
        origin = remaining[near, :2].min(axis=0)
        merged.append(np.r_[origin, (remaining[near, :2] + remaining[near, 2:]).max(axis=0) - origin])
        remaining = remaining[~near]
    return merged
