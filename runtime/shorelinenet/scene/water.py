"""The water that a boat can reach, and its far edge."""

from typing import NamedTuple

import cv2
import numpy as np

from shorelinenet.scene.regions import cells_at, first_rows, outlines

_MIN_POOL_SHARE = 0.05  # of the largest body of water; a smaller pool is mostly a shadow on a hull or a bank
_OUTLINE_TOLERANCE_CELLS = 0.25  # finer than the network places an edge
_HERE_AND_ABOVE = np.array([[0], [1]])


class Water(NamedTuple):
    """All in cells of the network's grid."""

    navigable: np.ndarray  # a bool grid
    top_rows: np.ndarray  # each column's first navigable row; the grid's height without one
    edge_rows: np.ndarray  # the same, to a fraction of a cell


def find_water(water_margin: np.ndarray, hull: np.ndarray | None) -> Water:
    """`water_margin` is a grid that is positive on water. `hull` is a bool grid of the boat's own cells."""
    navigable = water_margin > 0
    if hull is not None:
        navigable &= ~hull
    _drain_pools(navigable, hull)
    top_rows = first_rows(navigable)
    return Water(navigable, top_rows, _edge_rows(top_rows, water_margin))


def shoreline_cells(water: Water) -> np.ndarray:
    """Few points, as x and y, that follow the far edge from the first column with water to the last."""
    wet_columns = (water.top_rows < len(water.navigable)).nonzero()[0]
    if not len(wet_columns):
        return np.empty((0, 2))
    start, stop = int(wet_columns[0]), int(wet_columns[-1]) + 1
    curve = np.empty((stop - start, 2), np.float32)
    curve[:, 0], curve[:, 1] = np.arange(start + 0.5, stop), water.edge_rows[start:stop]
    points = cv2.approxPolyDP(curve, _OUTLINE_TOLERANCE_CELLS, closed=False)[:, 0]
    points[0, 0], points[-1, 0] = start, stop
    return points


def _drain_pools(wet: np.ndarray, hull: np.ndarray | None) -> None:
    """Leave the largest body of water, and those that a pole or a boat has merely cut off from it."""
    bodies = outlines(wet)
    if len(bodies) < 2:
        return
    areas = [cv2.contourArea(body) for body in bodies]
    largest_area = max(areas)
    largest_top = cv2.boundingRect(bodies[areas.index(largest_area)])[1]
    for body, area in zip(bodies, areas, strict=True):
        _, top, _, height = cv2.boundingRect(body)
        bottom = top + height
        if bottom == len(wet) or (bottom >= largest_top and area >= _MIN_POOL_SHARE * largest_area):
            continue
        ends_at_hull = hull is not None and hull[body[:, 0, 1] + 1, body[:, 0, 0]].any()
        if not ends_at_hull:
            cv2.floodFill(wet.view(np.uint8), None, body[0, 0].tolist(), (0,), flags=8)  # type: ignore[call-overload]


def _edge_rows(top_rows: np.ndarray, water_margin: np.ndarray) -> np.ndarray:
    """Where the margin passes through 0, between each column's first navigable cell and the one above it."""
    inside, outside = cells_at(water_margin, top_rows - _HERE_AND_ABOVE).astype(float)
    crosses = (inside > 0) & (outside <= 0)
    return np.where(crosses, top_rows + 0.5 - inside / np.maximum(inside - outside, 1), top_rows)
