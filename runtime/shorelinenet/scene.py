"""From class scores to a mask, a shoreline and obstacles.

All searching happens on the network's own grid. Only the results are scaled to the frame.
"""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from shorelinenet.model_format import SKY, WATER

_MIN_POOL_SHARE = 0.05  # of the largest body of water
_MIN_OBSTACLE_CELLS = 2
_MIN_SHORE_PART_CELLS = 8
_LAND_WIDTH_SHARE = 0.5
_DENT_DEPTH_SHARE = 0.01  # of the frame's height
_LEVELS_PER_LOGIT = 8


@dataclass(frozen=True)
class Obstacle:
    """A box in the frame's pixels, with its right and bottom edges exclusive."""

    box_xyxy: tuple[int, int, int, int]
    score: float
    id: int | None = None
    bearing_deg: float | None = None
    range_m: float | None = None


@dataclass(frozen=True, eq=False)
class Scene:
    """What one frame shows. The three grids have the network's resolution and cover the whole frame."""

    size_wh: tuple[int, int]
    shoreline: np.ndarray  # [points, 2]: x and y in pixels, left to right; empty without water
    obstacles: list[Obstacle]
    navigable: np.ndarray = field(repr=False)  # bool grid
    water_margin: np.ndarray = field(repr=False)  # logit of water over the next class; 0 on the water's edge
    sky_margin: np.ndarray = field(repr=False)  # logit of sky over obstacle

    @cached_property
    def mask(self) -> np.ndarray:
        """uint8 at the frame's size: 0 obstacle, 1 water, 2 sky. Made when first read."""
        return self.mask_at(self.size_wh)

    def mask_at(self, size_wh: tuple[int, int]) -> np.ndarray:
        def where_positive(margin: np.ndarray, value: int) -> np.ndarray:
            levels = np.clip(margin * _LEVELS_PER_LOGIT + 128, 0, 255).astype(np.uint8)
            return cv2.threshold(cv2.resize(levels, size_wh), 127, value, cv2.THRESH_BINARY)[1]

        water = where_positive(self.water_margin, WATER)
        return cv2.copyTo(water, water, where_positive(self.sky_margin, SKY))


def hull_cells(hull: np.ndarray, grid_shape: tuple[int, ...]) -> np.ndarray:
    """The cells of a grid that a hull mask of any size touches."""
    return cv2.resize((hull > 0).astype(np.float32), grid_shape[1::-1], interpolation=cv2.INTER_AREA) > 0


def extract_scene(scores: np.ndarray, size_wh: tuple[int, int], hull: np.ndarray | None = None) -> Scene:
    """`scores` are float32 logits, [rows, columns, 3]. `hull` is a bool grid of cells that hold no obstacle."""
    obstacle, water, sky = cv2.split(scores)
    # A tie, which int8 scores make common, goes to the obstacle.
    water_margin, sky_margin = water - np.maximum(obstacle, sky) - 1e-3, sky - obstacle - 1e-3
    wet = water_margin > 0
    if hull is not None:
        wet &= ~hull
    navigable = _navigable(wet, hull)
    if not navigable.any():
        return Scene(size_wh, np.empty((0, 2)), [], navigable, water_margin, sky_margin)

    rows, columns = wet.shape
    top = navigable.argmax(axis=0)
    top[~navigable[top, np.arange(columns)]] = rows
    solid = ~wet if hull is None else ~(wet | hull)
    boxes, peak_margins = _obstacle_boxes(solid, sky_margin > 0, navigable, top, water_margin)

    cell_wh = np.array(size_wh) / (columns, rows)
    corners = np.hstack([np.floor(boxes[:, :2] * cell_wh), np.ceil((boxes[:, :2] + boxes[:, 2:]) * cell_wh - 1e-6)])
    confidences = 0.5 + 0.5 * np.tanh(peak_margins / 2, dtype=np.float64)
    obstacles = [
        Obstacle(tuple(box), score)
        for box, score in zip(corners.astype(int).tolist(), confidences.tolist(), strict=True)
    ]
    return Scene(size_wh, _shoreline(top, water_margin, size_wh), obstacles, navigable, water_margin, sky_margin)


def _components(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and each label's x, y, width, height and area. The background's area reads 0."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8))
    stats[0] = 0
    return labels, stats


def _navigable(wet: np.ndarray, hull: np.ndarray | None) -> np.ndarray:
    """The largest body of water, and those that a pole or a boat has merely cut off from it."""
    labels, stats = _components(wet)
    _, y, _, height, area = stats.T
    largest = area.argmax()
    level_with_largest = y + height >= y[largest]
    keep = (y + height == len(wet)) | (level_with_largest & (area >= _MIN_POOL_SHARE * area[largest]))
    if hull is not None:
        keep[labels[:-1][hull[1:]]] = True
    keep[0] = False
    return wet if keep[1:].all() else keep.take(labels)


def _shoreline(top: np.ndarray, water_margin: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    rows, columns = water_margin.shape
    wet_columns = np.flatnonzero(top < rows)
    x = np.arange(wet_columns[0], wet_columns[-1] + 1)
    row = top[x]
    inside, outside = water_margin[np.minimum(row, rows - 1), x], water_margin[np.maximum(row - 1, 0), x]
    crosses = (inside > 0) & (outside <= 0)
    y = np.where(crosses, row + 0.5 - inside / np.maximum(inside - outside, 1e-6), row)
    points = cv2.approxPolyDP(np.column_stack([x + 0.5, y]).astype(np.float32), 0.25, closed=False)[:, 0]
    points[0, 0], points[-1, 0] = x[0], x[-1] + 1
    return np.clip(points * np.array(size_wh) / (columns, rows), 0, np.array(size_wh) - 1)


def _bridged(top: np.ndarray, rows: int) -> np.ndarray:
    """The shoreline as it would run without the boats and poles that stand in front of it."""
    columns = len(top)
    span = max(columns // 8, 1)
    slope = np.median(top[span:] - top[:-span]) / span if columns > span else 0.0
    roll = slope * np.arange(columns)
    reach = max(int(columns * _LAND_WIDTH_SHARE), 1)
    # Mirrored ends let a boat at the frame's edge count as a dent too.
    level = (top - roll).astype(np.float32)[None]
    window = np.ones((1, reach | 1), np.uint8)
    behind = cv2.morphologyEx(level, cv2.MORPH_OPEN, window, borderType=cv2.BORDER_REFLECT)[0] + roll
    depth = top - behind
    min_depth = max(_DENT_DEPTH_SHARE * rows, 1.5)
    padded = np.concatenate([depth[:1], depth[:1], depth, depth[-1:], depth[-1:]])
    wall = np.abs(padded[4:] - padded[:-4])
    bridged = top.copy()
    for start, stop in np.flatnonzero(np.diff(depth >= min_depth, prepend=False, append=False)).reshape(-1, 2):
        deepest = depth[start:stop].max()
        # A bank falls away gently; a hull has a steep side, or is deep for its width.
        steep = wall[start:stop].max() >= max(min_depth, 0.4 * deepest)
        if steep or (start > 0 and stop < columns and deepest >= 0.15 * (stop - start)):
            bridged[start:stop] = np.ceil(behind[start:stop]) + 1
    return bridged


def _obstacle_boxes(
    solid: np.ndarray, sky: np.ndarray, navigable: np.ndarray, top: np.ndarray, water_margin: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Boxes as x, y, width and height in cells, and by how much each one's surest cell is not water."""
    rows, columns = solid.shape
    row_numbers = np.arange(rows, dtype=np.int16)[:, None]
    shore = _bridged(top, rows).astype(np.int16)
    before_shore = row_numbers >= shore
    # Sky cannot lie in the water: whatever looks like it there is in the way.
    solid = solid & (before_shore | ~sky)
    labels, stats = _components(solid)
    x, _, width, _, area = stats.T
    at_side = (x == 0) | (x + width == columns)
    wide = width > _LAND_WIDTH_SHARE * columns

    afloat = solid & (cv2.dilate(navigable.view(np.uint8), None) > 0)  # type: ignore[call-overload]
    touches_water = np.zeros(len(stats), bool)
    touches_water[labels[afloat]] = True
    cells = np.flatnonzero(solid & before_shore)
    owners = labels.ravel()[cells]
    area_before_shore = np.bincount(owners, minlength=len(stats))
    is_land = (wide & (area_before_shore < area)) | (at_side & (area_before_shore < 0.15 * area))
    whole = touches_water & ~is_land & (area >= _MIN_OBSTACLE_CELLS)

    sampled = np.flatnonzero(solid & (row_numbers >= shore - 3))
    peaks = _peaks(labels.ravel()[sampled], -water_margin.ravel()[sampled], len(stats))
    boxes, margins = stats[whole, :4], peaks[whole]

    # What juts out of the land into the water: a moored boat, a jetty, a buoy against the shore.
    cells = cells[is_land[owners]]
    if len(cells) >= _MIN_SHORE_PART_CELLS:
        jutting = np.zeros_like(solid)
        jutting.ravel()[cells] = True
        first_row = cells[0] // columns
        labels, stats = _components(jutting[first_row : cells[-1] // columns + 1])
        stats[:, 1] += first_row
        peaks = _peaks(labels.ravel()[cells - first_row * columns], -water_margin.ravel()[cells], len(stats))
        large = stats[:, 4] >= _MIN_SHORE_PART_CELLS
        boxes, margins = np.vstack([boxes, stats[large, :4]]), np.concatenate([margins, peaks[large]])
    return boxes, margins


def _peaks(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    peaks = np.zeros(count, np.float32)
    np.maximum.at(peaks, labels, values)
    return peaks
