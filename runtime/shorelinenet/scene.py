"""From class scores to a mask, a shoreline and obstacles.

All searching happens on the network's own grid. Only the results are scaled to the frame.
"""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from shorelinenet.blobs import obstacle_boxes
from shorelinenet.model_format import SKY, WATER

_MIN_POOL_SHARE = 0.05  # of the largest body of water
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
    obstacle, water, sky = scores.transpose(2, 0, 1).copy()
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
    edge = _edge_rows(top, water_margin)
    solid = ~wet if hull is None else ~(wet | hull)
    boxes, peak_margins = obstacle_boxes(solid, sky_margin > 0, navigable, top, edge, water_margin)

    cell_wh = np.array(size_wh) / (columns, rows)
    corners = np.hstack([np.floor(boxes[:, :2] * cell_wh), np.ceil((boxes[:, :2] + boxes[:, 2:]) * cell_wh - 1e-6)])
    confidences = 0.5 + 0.5 * np.tanh(peak_margins / 2, dtype=np.float64)
    obstacles = [
        Obstacle(tuple(box), score)
        for box, score in zip(corners.astype(int).tolist(), confidences.tolist(), strict=True)
    ]
    return Scene(size_wh, _shoreline(edge, rows, size_wh), obstacles, navigable, water_margin, sky_margin)


def _navigable(wet: np.ndarray, hull: np.ndarray | None) -> np.ndarray:
    """The largest body of water, and those that a pole or a boat has merely cut off from it."""
    navigable = wet.astype(np.uint8)
    # Outlines cost a tenth of what labelling so large an area does.
    contours, links = cv2.findContours(navigable, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    outlines: list[np.ndarray] = (
        [contours[index][:, 0] for index in np.flatnonzero(links[0, :, 3] < 0).tolist()] if contours else []
    )
    areas = [cv2.contourArea(outline) + len(outline) / 2 + 1 for outline in outlines]  # in cells, by Pick's theorem
    if len(outlines) > 1:
        largest_area = max(areas)
        largest_top = cv2.boundingRect(outlines[areas.index(largest_area)])[1]
        for outline, area in zip(outlines, areas, strict=True):
            _, top, _, height = cv2.boundingRect(outline)
            if top + height == len(wet) or (top + height >= largest_top and area >= _MIN_POOL_SHARE * largest_area):
                continue
            if hull is None or not hull[outline[:, 1] + 1, outline[:, 0]].any():
                cv2.floodFill(navigable, None, outline[0].tolist(), (0,), flags=8)  # type: ignore[call-overload]
    return navigable.view(bool)


def _edge_rows(top: np.ndarray, water_margin: np.ndarray) -> np.ndarray:
    """`top`, to a fraction of a cell."""
    x = np.arange(len(top))
    inside, outside = water_margin[np.minimum(top, len(water_margin) - 1), x], water_margin[np.maximum(top - 1, 0), x]
    crosses = (inside > 0) & (outside <= 0)
    return np.where(crosses, top + 0.5 - inside / np.maximum(inside - outside, 1e-6), top)


def _shoreline(edge: np.ndarray, rows: int, size_wh: tuple[int, int]) -> np.ndarray:
    wet_columns = np.flatnonzero(edge < rows)
    x = np.arange(wet_columns[0], wet_columns[-1] + 1)
    points = cv2.approxPolyDP(np.column_stack([x + 0.5, edge[x]]).astype(np.float32), 0.25, closed=False)[:, 0]
    points[0, 0], points[-1, 0] = x[0], x[-1] + 1
    return np.clip(points * np.array(size_wh) / (len(edge), rows), 0, np.array(size_wh) - 1)
