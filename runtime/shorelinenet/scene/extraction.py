"""From class scores to a mask, a shoreline and obstacles.

All searching happens on the network's own grid. Only the results are scaled to the frame.
"""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from shorelinenet.core.model_format import SKY, WATER
from shorelinenet.scene.obstacle_boxes import obstacle_boxes
from shorelinenet.scene.regions import find_regions, first_rows

_MIN_POOL_SHARE = 0.05  # of the largest body of water
_LEVELS_PER_LOGIT = 8
_TIE_LEVEL = 127.992  # a tie, which int8 scores make common, goes to the obstacle


@dataclass(unsafe_hash=True)  # a frozen one is slower to make, and a frame can hold hundreds
class Obstacle:
    """A box in the frame's pixels, with its right and bottom edges exclusive."""

    box_xyxy: tuple[int, int, int, int]
    score: float
    id: int | None = None
    bearing_deg: float | None = None
    range_m: float | None = None


@dataclass(frozen=True, eq=False)
class Scene:
    """What one frame shows. Its grids and rows have the network's resolution and cover the whole frame."""

    size_wh: tuple[int, int]
    shoreline: np.ndarray  # [points, 2]: x and y in pixels, left to right; empty without water
    obstacles: list[Obstacle]
    navigable: np.ndarray = field(repr=False)  # bool grid
    top_rows: np.ndarray = field(repr=False)  # each column's first navigable row; the grid's height without one
    edge_rows: np.ndarray = field(repr=False)  # the same, to a fraction of a cell
    water_margin: np.ndarray = field(repr=False)  # logit of water over the next class; 0 on the water's edge
    sky_margin: np.ndarray = field(repr=False)  # logit of sky over obstacle

    @cached_property
    def mask(self) -> np.ndarray:
        """uint8 at the frame's size: 0 obstacle, 1 water, 2 sky. Made when first read."""
        return self.mask_at(self.size_wh)

    def mask_at(self, size_wh: tuple[int, int]) -> np.ndarray:
        def where_positive(margin: np.ndarray, value: int) -> np.ndarray:
            levels = np.clip(margin * _LEVELS_PER_LOGIT + _TIE_LEVEL, 0, 255).astype(np.uint8)
            return cv2.threshold(cv2.resize(levels, size_wh), 127, value, cv2.THRESH_BINARY)[1]

        water = where_positive(self.water_margin, WATER)
        return cv2.copyTo(water, water, where_positive(self.sky_margin, SKY))


def hull_cells(hull: np.ndarray, grid_shape: tuple[int, ...]) -> np.ndarray:
    """The cells of a grid that a hull mask of any size touches."""
    return cv2.resize((hull > 0).astype(np.float32), grid_shape[1::-1], interpolation=cv2.INTER_AREA) > 0


def extract_scene(scores: np.ndarray, size_wh: tuple[int, int], hull: np.ndarray | None = None) -> Scene:
    """`scores` are float32 logits, [rows, columns, 3]. `hull` is a bool grid of cells that hold no obstacle."""
    obstacle, water, sky = scores.transpose(2, 0, 1).copy()
    water_margin = np.subtract(water, np.maximum(obstacle, sky), out=water)
    sky_margin = np.subtract(sky, obstacle, out=sky)
    wet = water_margin > 0
    if hull is not None:
        wet &= ~hull
    navigable = _navigable(wet, hull)
    rows, columns = wet.shape
    top = first_rows(navigable)
    edge = _edge_rows(top, water_margin)
    grids = navigable, top, edge, water_margin, sky_margin
    if not len(wet_columns := (top < rows).nonzero()[0]):
        return Scene(size_wh, np.empty((0, 2)), [], *grids)

    solid = ~wet if hull is None else ~(wet | hull)
    cells, peak_margins = obstacle_boxes(solid, sky_margin > 0, navigable, top, edge, water_margin)
    cell_wh = size_wh[0] / columns, size_wh[1] / rows
    corners = cells * np.array(cell_wh * 2)[:, None]
    corners[2:] += 1 - 1e-6  # rounds outwards
    confidences = 0.5 + 0.5 * np.tanh(peak_margins / 2, dtype=np.float64)
    obstacles = list(map(Obstacle, zip(*corners.astype(int).tolist(), strict=True), confidences.tolist()))
    shoreline = _outline(edge, wet_columns[0], wet_columns[-1] + 1) * cell_wh
    return Scene(size_wh, np.minimum(shoreline, (size_wh[0] - 1, size_wh[1] - 1)), obstacles, *grids)


def _navigable(wet: np.ndarray, hull: np.ndarray | None) -> np.ndarray:
    """The largest body of water, and those that a pole or a boat has merely cut off from it."""
    labels, (_, top, _, bottom), areas = find_regions(wet)
    largest = areas.argmax()
    kept = (bottom == len(wet)) | ((bottom >= top[largest]) & (areas >= _MIN_POOL_SHARE * areas[largest]))
    if hull is not None:
        kept[labels[:-1][hull[1:]]] = True
    if kept[1:].all():
        return wet
    kept[0] = False
    dropped = np.s_[top[1:][~kept[1:]].min() : bottom[~kept].max()]
    navigable = wet.copy()
    navigable[dropped] = kept.take(labels[dropped])
    return navigable


def _edge_rows(top: np.ndarray, water_margin: np.ndarray) -> np.ndarray:
    """`top`, to a fraction of a cell."""
    x = np.arange(len(top))
    inside, outside = water_margin[np.minimum(top, len(water_margin) - 1), x], water_margin[np.maximum(top - 1, 0), x]
    crosses = (inside > 0) & (outside <= 0)
    return np.where(crosses, top + 0.5 - inside / np.maximum(inside - outside, 1e-6), top)


def _outline(edge: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Few points, as x and y in cells, that follow `edge` between two columns."""
    curve = np.array([np.arange(start + 0.5, stop), edge[start:stop]]).T.astype(np.float32, order="C")
    points = cv2.approxPolyDP(curve, 0.25, closed=False)[:, 0]
    points[0, 0], points[-1, 0] = start, stop
    return points
