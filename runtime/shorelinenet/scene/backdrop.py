"""Tells a thing from the land behind it by the frame's pixels, where the mask calls both obstacle."""

from typing import NamedTuple

import cv2
import numpy as np

from shorelinenet.scene.boxes import Box, extents
from shorelinenet.scene.pixels import Pixels

_MIN_CONTRAST = 25  # grey levels in some channel; foliage differs from itself by less
_SAME_PAINT_SHARE = 0.6  # of its contrast with the land, by which a thing's colour may change with the light
_MAX_HEIGHT_PER_WIDTH = 5  # of a spar buoy
_MAX_MISSES = 1  # rows in a row of another colour: a band, a number or a window

_INSIDE_ROWS = 3
_RISES_CELLS = 1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 34, 44, 57, 74  # to within a quarter of any height
# The rows that are read inside a box and above it, from its top: in its heights, and then in cells.
_DOWN_HEIGHTS = np.array([0.8, 0.5, 0.2, *(0 for _ in _RISES_CELLS)])[:, None]
_DOWN_CELLS = np.array([0, 0, 0, *(0.5 - rise for rise in _RISES_CELLS)])[:, None]
# Three samples each to the left of a box, inside it and to its right: in its widths, and then in cells.
_ACROSS_WIDTHS = np.array([-0.5, -0.35, -0.2, 0.3, 0.5, 0.7, 1.2, 1.35, 1.5])
_ACROSS_CELLS = np.repeat([-1, 0, 1], 3)

_Bgr = list[int]


class Silhouette(NamedTuple):
    contrast: int  # in grey levels: by how much the box's most distinct row differs from both of its sides
    top: int  # the row up to which the thing goes on in that row's colour


def silhouettes(boxes: list[Box], pixels: Pixels) -> list[Silhouette]:
    """How each thing stands out. A box before the shore ends at the shore's waterline, but the thing seldom does."""
    if not boxes:
        return []
    left, top, width, height = extents(boxes)
    samples = pixels.at(left + width * _ACROSS_WIDTHS + _ACROSS_CELLS, top + height * _DOWN_HEIGHTS + _DOWN_CELLS)
    rows = samples.reshape(-1, len(_ACROSS_WIDTHS), 3)
    means = cv2.resize(rows, (3, len(rows)), interpolation=cv2.INTER_AREA)
    return list(map(_silhouette, boxes, means.reshape(len(boxes), -1, 3, 3)))


def _silhouette(box: Box, rows: np.ndarray) -> Silhouette:
    """From the colours to the left of the box, inside it and to its right, row by row."""
    contrast, paint = max((_contrast(*row), row[1]) for row in rows[:_INSIDE_ROWS].tolist())
    max_rise = min(_MAX_HEIGHT_PER_WIDTH * box.width, box.top)
    top, misses = box.top, 0
    for number, rise in enumerate(_RISES_CELLS, _INSIDE_ROWS):
        if rise > max_rise or misses > _MAX_MISSES:
            break
        left, middle, right = rows[number].tolist()
        has_same_paint = _difference(middle, paint) <= _SAME_PAINT_SHARE * contrast
        if has_same_paint and _contrast(left, middle, right) >= _MIN_CONTRAST:
            top, misses = box.top - rise, 0
        else:
            misses += 1
    return Silhouette(contrast, top)


def _contrast(left: _Bgr, middle: _Bgr, right: _Bgr) -> int:
    return min(_difference(middle, left), _difference(middle, right))


def _difference(one: _Bgr, other: _Bgr) -> int:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2]))
