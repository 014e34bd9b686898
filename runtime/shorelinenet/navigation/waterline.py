"""Where the water ends, to a fraction of a cell."""

from typing import NamedTuple

import numpy as np

from shorelinenet.scene.extraction import Scene

_WATER, _SOLID, _HIDDEN = 0, 1, 2


class Waterline(NamedTuple):
    """Points under and beside everything that is neither navigable water nor the boat itself."""

    points_xy: np.ndarray  # in the frame's pixels
    owners: np.ndarray  # the number of the obstacle that each belongs to; -1 for land
    cut_off: np.ndarray  # the thing goes on below this point, behind the bow or the frame's edge


def boxes_of(scene: Scene) -> np.ndarray:
    return np.array([obstacle.box_xyxy for obstacle in scene.obstacles], float).reshape(-1, 4)


def cell_size_wh(scene: Scene) -> np.ndarray:
    return np.divide(scene.size_wh, scene.navigable.shape[::-1])


def find_waterline(scene: Scene, boxes_xyxy: np.ndarray, hull: np.ndarray | None = None) -> Waterline:
    """`hull` is a bool grid like the scene's."""
    rows, columns = scene.navigable.shape
    padded = np.full((rows + 2, columns + 2), _HIDDEN, np.uint8)
    padded[1:-1, 1:-1] = ~scene.navigable
    if hull is not None:
        padded[1:-1, 1:-1][hull] = _HIDDEN
    kinds, stride = padded.ravel(), columns + 2
    solid = kinds == _SOLID
    inside = solid[:-stride]
    cells = np.flatnonzero(inside & ~(solid[stride:] & solid[1 : 1 - stride] & np.roll(inside, 1)))
    row, column = cells // stride - 1, cells % stride - 1
    owners = _owner_grid(scene, boxes_xyxy)[row, column]

    steps_xy = np.array([(0, 1), (-1, 0), (1, 0), (0, -1)])
    neighbours = kinds[cells + (steps_xy @ (1, stride))[:, None]]
    speck = (owners < 0) & (neighbours == _WATER).all(axis=0)  # too small for the scene to call an obstacle
    side, index = np.nonzero((neighbours[:3] != _SOLID) & ~speck)
    row, column, step_xy, hidden = row[index], column[index], steps_xy[side], neighbours[side, index] == _HIDDEN

    here = scene.water_margin[row, column]
    there = scene.water_margin[row + step_xy[:, 1] * ~hidden, column + step_xy[:, 0] * ~hidden]
    crossing = np.where(hidden | (here > 0), 0.5, here / np.minimum(here - there, -1e-6))
    points_xy = (np.column_stack([column, row]) + 0.5 + step_xy * crossing[:, None]) * cell_size_wh(scene)
    return Waterline(points_xy, owners[index], hidden & (side == 0))


def _owner_grid(scene: Scene, boxes_xyxy: np.ndarray) -> np.ndarray:
    """Where boxes overlap, the smaller one owns the cells."""
    grid = np.full(scene.navigable.shape, -1, np.int32)
    cells = np.rint(boxes_xyxy / np.tile(cell_size_wh(scene), 2)).astype(int)
    order = np.argsort(-np.prod(cells[:, 2:] - cells[:, :2], axis=1))
    for number, (left, top, right, bottom) in zip(order.tolist(), cells[order].tolist(), strict=True):
        grid[top:bottom, left:right] = number
    return grid
