"""Targets and losses.

A target has five channels on the network's grid: the weights of obstacle, water, sky and "not water", and a flag
for open water.
"""

from collections.abc import Callable

import cv2
import numpy as np
from keras import KerasTensor, ops

from shorelinenet.core.model_format import CLASS_COUNT, OBSTACLE, SKY, WATER
from shorelinenet_train.data.labels import NOT_WATER, OBJECT

Loss = Callable[[KerasTensor, KerasTensor], KerasTensor]  # of a target and scores

_OPEN_WATER = 4
_PATCH_CELLS = 8
# One missed object weighs as much as this many pixels, however small it is.
_OBJECT_WEIGHT_PX = 1400.0
_FALSE_WEIGHT = 1.5  # in patches of 256 pixels
_EDGE_WEIGHT, _SKYLINE_WEIGHT, _LAND_WEIGHT = 3.0, 2.5, 1.0
_CLASS_LEVELS = np.zeros((256, 1, 4), np.uint8)
_CLASS_LEVELS[[OBSTACLE, WATER, SKY, NOT_WATER, OBJECT], 0, [OBSTACLE, WATER, SKY, NOT_WATER, OBSTACLE]] = 252


def pixel_target(label: np.ndarray, grid_wh: tuple[int, int]) -> np.ndarray:
    """Each class's share of each cell, which teaches edges finer than a cell."""
    shares = cv2.resize(cv2.LUT(cv2.merge([label] * 4), _CLASS_LEVELS), grid_wh, interpolation=cv2.INTER_AREA)
    open_water = cv2.erode(cv2.inRange(shares, (0, 252, 0, 0), (0, 252, 0, 0)), np.ones((5, 5), np.uint8))
    return np.multiply(cv2.merge([shares, np.minimum(open_water, 252)]), np.float32(1 / 252))


def object_target(label: np.ndarray, grid_wh: tuple[int, int]) -> np.ndarray:
    """`pixel_target`, with more weight on edges and on land, and a fixed weight spread over each object."""
    target = pixel_target(label, grid_wh)
    water, land, sky = (np.ascontiguousarray(target[..., channel]) for channel in (WATER, OBSTACLE, SKY))
    near = np.ones((5, 5), np.uint8)
    by_water = cv2.dilate(water, near) > 0
    target[np.nonzero(by_water & (target[..., _OPEN_WATER] == 0))] *= _EDGE_WEIGHT
    target[np.nonzero((cv2.dilate(sky, near) > 0) & (cv2.dilate(land, near) > 0) & ~by_water)] *= _SKYLINE_WEIGHT
    # Open water has its false-alarm term. Without this counterweight, doubt would be settled for water.
    target[..., NOT_WATER] += _LAND_WEIGHT * cv2.erode(land, near)
    cover = cv2.resize(cv2.inRange(label, OBJECT, OBJECT), grid_wh, interpolation=cv2.INTER_AREA)  # type: ignore[call-overload]
    cells = np.flatnonzero(cover > 127)
    if len(cells):
        owners = cv2.connectedComponents(cover)[1].ravel()[cells].astype(np.intp)
        areas_px = np.bincount(owners)[owners] * label.size / cover.size
        target.reshape(-1, 5)[cells, OBSTACLE] += _OBJECT_WEIGHT_PX / np.maximum(areas_px, 12)
    return target


def _surprises(scores: KerasTensor) -> KerasTensor:
    """Minus the log chance of obstacle, water, sky and "not water"."""
    odds = ops.exp(scores - ops.stop_gradient(ops.max(scores, axis=-1, keepdims=True)))
    # Matrix products sum three channels much faster than reductions do.
    members = np.array([[1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 1]], np.float32)
    return ops.log(ops.matmul(odds, np.ones((3, 4), np.float32))) - ops.log(ops.matmul(odds, members) + 1e-20)


def cross_entropy(target: KerasTensor, scores: KerasTensor) -> KerasTensor:
    return 4 * ops.mean(target[..., :4] * _surprises(scores))


def obstacle_loss(target: KerasTensor, scores: KerasTensor) -> KerasTensor:
    """Cross-entropy, plus the worst cell of each patch of open water: a false speck stops the boat as a blob does."""
    surprises = _surprises(scores)
    false_alarms = ops.max_pool(surprises[..., WATER : WATER + 1] * target[..., _OPEN_WATER:], _PATCH_CELLS)
    # Bounded scores keep int8's 256 levels fine where the classes meet.
    restraint = 1e-4 * ops.mean(ops.square(scores))
    return 4 * ops.mean(target[..., :4] * surprises) + _FALSE_WEIGHT * ops.mean(false_alarms) + restraint


def large_loss(target: KerasTensor, both_scores: KerasTensor) -> KerasTensor:
    """Of the whole network's scores, and of its encoder's own, which must know each region without the detail path."""
    whole, context = both_scores[..., :CLASS_COUNT], both_scores[..., CLASS_COUNT:]
    return obstacle_loss(target, whole) + cross_entropy(ops.minimum(target, 1.0), context)


def focal_loss(target: KerasTensor, scores: KerasTensor, gamma: float = 2.0, alpha: float = 0.25) -> KerasTensor:
    """The paper's loss, in its sigmoid form. Ignored pixels carry no weight."""
    is_class = target[..., :3]
    is_other = ops.sum(is_class, axis=-1, keepdims=True) - is_class
    is_other = is_other + target[..., NOT_WATER : NOT_WATER + 1] * np.eye(3, dtype=np.float32)[WATER]
    chance = ops.sigmoid(scores)
    missed = alpha * is_class * (1 - chance) ** gamma * ops.softplus(-scores)
    return 3 * ops.mean(missed + (1 - alpha) * is_other * chance**gamma * ops.softplus(scores))
