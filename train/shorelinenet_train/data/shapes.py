"""From drawn shapes to a label. Every format is painted here, so the same polygons give the same pixels in each."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet_train.data.labels import IGNORE, NOT_WATER, UNPAINTED

# From the lowest layer to the highest. People draw the water roughly, and then what floats on it with care.
_LAYERS = (UNPAINTED, SKY, WATER, NOT_WATER, IGNORE, OBSTACLE)
_ENCLOSED_SHARE = 0.95  # leaves room for an outline that strays over the edge


class Shape(NamedTuple):
    """`cover` makes its pixels, as a bool array of a given width and height. A frame may hold hundreds of shapes."""

    value: int
    cover: Callable[[tuple[int, int]], np.ndarray]


def polygon_cover(polygons_xy: Iterable[ArrayLike], size_wh: tuple[int, int]) -> np.ndarray:
    """The pixels of some polygons, outlines included, so that neighbours leave no gap."""
    cover = np.zeros(size_wh[::-1], np.uint8)
    for polygon_xy in polygons_xy:
        points_xy = np.array(polygon_xy, float).reshape(-1, 2)
        if not len(points_xy) or not (np.abs(points_xy) < 10 * max(size_wh)).all():
            raise ValueError("a polygon is empty, or lies far outside its picture")
        # Rounded twice, so that 10.5 and YOLO's 10.4999 land on one pixel.
        cv2.fillPoly(cover, [np.floor(points_xy.round(2) + 0.5).astype(np.int32)], (1,))
    return cover > 0


def box_corners(left: float, top: float, right: float, bottom: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def paint(shapes: Sequence[Shape], size_wh: tuple[int, int]) -> np.ndarray:
    """The label, whatever the order of the shapes, which most formats do not keep.

    Where shapes overlap the higher layer wins, but one that lies inside a larger shape, as a pond in land, shows whole.
    """
    label = np.full(size_wh[::-1], UNPAINTED, np.uint8)
    for shape in sorted(shapes, key=lambda shape: (-np.count_nonzero(shape.cover(size_wh)), shape.value)):
        cover = shape.cover(size_wh)
        beneath = label[cover]
        counts = np.bincount(beneath, minlength=UNPAINTED + 1)
        is_enclosed = counts[:UNPAINTED].max() >= _ENCLOSED_SHARE * len(beneath)
        higher_layers = () if is_enclosed else _LAYERS[_LAYERS.index(shape.value) + 1 :]
        label[cover] = np.where(np.isin(beneath, higher_layers), beneath, shape.value)
    return label
