"""The colour that an obstacle is painted, from a few of its pixels."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from shorelinenet.scene.boxes import Box, extents
from shorelinenet.scene.pixels import Pixels

FOLIAGE = "foliage"  # no paint, and never reported: it tells a bush from a boat


class _Paint(NamedTuple):
    hues_deg: tuple[int, int]  # from and to, around the circle
    saturations: tuple[float, float]
    values: tuple[int, int]  # the brightest channel
    min_share: float  # of a thing's samples, beyond the share that its surroundings have


# Gaps between the hues name nothing. A mask is wider than a small buoy, so a quarter in a signal colour is enough.
# Water, glare and shadow also look blue, white and black, so those need the greater part.
_PAINTS = {
    "red": _Paint((-30, 10), (0.4, 1), (55, 255), 0.22),
    "green": _Paint((110, 178), (0.35, 1), (45, 255), 0.22),  # marks are bluer than leaves
    "orange": _Paint((11, 36), (0.55, 1), (140, 255), 0.22),  # darker, it is brown: wood, brick or rust
    "yellow": _Paint((42, 66), (0.5, 1), (150, 255), 0.22),
    "blue": _Paint((200, 250), (0.55, 1), (70, 255), 0.5),
    "white": _Paint((0, 360), (0, 0.2), (175, 255), 0.4),
    "black": _Paint((0, 360), (0, 0.34), (0, 50), 0.55),
    FOLIAGE: _Paint((45, 105), (0.25, 1), (20, 149), 0.6),
}
_NAMES = list(_PAINTS)
SIDE_PAINTS = 2  # the first two, red and green, mark the sides of a channel
_MAX_RIVAL_SHARE = 0.25  # of the winner's samples: with more of the other side's colour, a mark is not named
_OTHER_SIDE = {"red": _NAMES.index("green"), "green": _NAMES.index("red")}
_MIN_SAMPLES = 8  # on the thing itself

# Where a box is sampled, in its own size. The first and last columns lie beside it, and show its surroundings.
_DOWN = np.linspace(0.1, 0.9, 6)
_ACROSS = np.array([-0.6, *np.linspace(0.12, 0.88, 6), 1.6])
_IS_BESIDE = (_ACROSS < 0) | (_ACROSS > 1)
_BESIDE_SAMPLES = len(_DOWN) * 2


def paints_of(bgr: np.ndarray) -> np.ndarray:
    """For each pixel, the number of its paint; one past the last for none."""
    packed = cv2.cvtColor(bgr.reshape(1, -1, 3), cv2.COLOR_BGR2BGR555).view(np.uint16)
    return _paint_table().take(packed).reshape(bgr.shape[:-1])


def name_colours(boxes: list[Box], solid: np.ndarray, pixels: Pixels) -> None:
    """Give each box its colour, if one is clear. `solid` is a bool grid of the cells that are not water."""
    if not boxes:
        return
    left, top, across, down = extents(boxes)
    x, y = left + across * _ACROSS, top + down * _DOWN[:, None]
    paints = paints_of(pixels.at(x, y))
    is_solid = solid.take(y.astype(int) * solid.shape[1] + x.astype(int), mode="clip")

    # One count for all boxes: each has a row of bins for itself, one for its surroundings and one for its water.
    places = np.where(_IS_BESIDE, 1, 2 * ~is_solid)
    bins = len(_NAMES) + 1
    keys = (3 * np.arange(len(boxes))[:, None, None] + places) * bins + paints
    counts = np.bincount(keys.ravel(), minlength=3 * bins * len(boxes)).reshape(-1, 3, bins)
    for box, (own, beside, _) in zip(boxes, counts.tolist(), strict=True):
        box.colour = _clear_colour(own, beside)


def _clear_colour(own: list[int], beside: list[int]) -> str | None:
    """From the number of samples of each paint, on a thing and beside it."""
    samples = sum(own)
    if samples < _MIN_SAMPLES:
        return None
    best, best_strength = None, 1.0
    for name, count, count_beside in zip(_NAMES, own, beside, strict=False):
        if not count or (name in _OTHER_SIDE and own[_OTHER_SIDE[name]] > _MAX_RIVAL_SHARE * count):
            continue
        share = count / samples - (0 if name == FOLIAGE else count_beside / _BESIDE_SAMPLES)
        if (strength := share / _PAINTS[name].min_share) >= best_strength:
            best, best_strength = name, strength
    return best


@cache
def _paint_table() -> np.ndarray:
    """The paint of each colour, packed in 15 bits."""
    packed = np.arange(1 << 15, dtype=np.uint16).view(np.uint8).reshape(-1, 1, 2)
    bgr = cv2.cvtColor(packed, cv2.COLOR_BGR5552BGR) + np.float32(4)  # the middle of each step
    hue_deg, saturation, value = cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV)[:, 0].T
    table = np.full(len(value), len(_PAINTS), np.uint8)
    for number, paint in enumerate(_PAINTS.values()):
        first_deg, last_deg = paint.hues_deg
        matches = (hue_deg - first_deg) % 360 <= last_deg - first_deg
        for values, (low, high) in ((saturation, paint.saturations), (value, paint.values)):
            matches &= (low <= values) & (values <= high)
        table[matches] = number
    return table
