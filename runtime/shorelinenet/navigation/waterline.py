"""Where the water ends, to a fraction of a cell."""

from typing import NamedTuple

import cv2
import numpy as np

from shorelinenet.scene.extraction import Scene

_SOLID, _WATER, _HIDDEN = 0, 1, 2
_BELOW, _STEPS_X = 0, np.array([0, -1, 1])  # a cell's sides: below, left and right


class Waterline(NamedTuple):
    """Points under and beside everything that is neither navigable water nor the boat itself."""

    points_xy: np.ndarray  # in the frame's pixels
    owners: np.ndarray  # the number of the obstacle that each belongs to; -1 for land
    cut_off: np.ndarray  # the thing goes on below this point, behind the bow or the frame's edge


def boxes_of(scene: Scene) -> np.ndarray:
    return np.array([obstacle.box_xyxy for obstacle in scene.obstacles], float).reshape(-1, 4)


def cell_size_wh(scene: Scene) -> tuple[float, float]:
    rows, columns = scene.navigable.shape
    return scene.size_wh[0] / columns, scene.size_wh[1] / rows


def box_cells(scene: Scene, boxes_xyxy: np.ndarray) -> np.ndarray:
    """The boxes' corners on the scene's grid."""
    return np.rint(boxes_xyxy / (cell_size_wh(scene) * 2)).astype(int)


def find_waterline(scene: Scene, boxes_xyxy: np.ndarray, hull: np.ndarray | None = None) -> Waterline:
    """`hull` is a bool grid like the scene's."""
    rows, columns = scene.navigable.shape
    # With a border of hidden cells, flattened, so that a neighbour is a fixed step away.
    padded = cv2.copyMakeBorder(scene.navigable.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(_HIDDEN,))
    if hull is not None:
        padded[1:-1, 1:-1][hull] = _HIDDEN
    kinds, stride = padded.ravel(), columns + 2
    solid = kinds == _SOLID
    is_enclosed = solid[1 + stride :] & solid[: -stride - 1] & solid[2 : 1 - stride]  # below, left and right
    cells = (solid[1:-stride] > is_enclosed).nonzero()[0] + 1
    row, column = np.divmod(cells - stride - 1, stride)
    owners = _owner_grid(scene, boxes_xyxy)[row, column].astype(np.intp)

    neighbours = kinds[cells + np.array([[stride], [-1], [1], [-stride]])]
    is_speck = (owners < 0) & (neighbours == _WATER).all(axis=0)  # too small for the scene to call an obstacle
    side, index = ((neighbours[:3] != _SOLID) & ~is_speck).nonzero()
    row, column, hidden = row[index], column[index], neighbours[side, index] == _HIDDEN
    step_x, step_y = _STEPS_X[side], side == _BELOW

    # The edge lies where the water's margin passes through 0, between the cell and its neighbour.
    margins, place = scene.margins.water, row * columns + column
    here = margins.take(place).astype(float)
    there = margins.take(place + (step_y * columns + step_x) * ~hidden)
    crossing = np.where(hidden | (here > 0), 0.5, here / np.minimum(here - there, -1e-6))
    points_xy = np.empty((len(side), 2))
    points_xy[:, 0] = (column + 0.5 + step_x * crossing) * (scene.size_wh[0] / columns)
    points_xy[:, 1] = (row + 0.5 + step_y * crossing) * (scene.size_wh[1] / rows)
    return Waterline(points_xy, owners[index], hidden & step_y)


def _owner_grid(scene: Scene, boxes_xyxy: np.ndarray) -> np.ndarray:
    """Where boxes overlap, the smaller one owns the cells."""
    grid = np.full(scene.navigable.shape, -1, np.int16 if len(boxes_xyxy) < 2**15 else np.int32)
    cells = box_cells(scene, boxes_xyxy).tolist()
    areas = [(right - left) * (bottom - top) for left, top, right, bottom in cells]
    for number in sorted(range(len(cells)), key=areas.__getitem__, reverse=True):
        left, top, right, bottom = cells[number]
        grid[top:bottom, left:right] = number
    return grid
