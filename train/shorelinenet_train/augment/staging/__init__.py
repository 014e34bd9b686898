"""Things that the labelled frames hold too few of, staged on their water. Each function edits its frame in place.

A `_SHARE` is the share of views that get a thing. Most views get several.
"""

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet.core.model_format import WATER
from shorelinenet.scene.regions import first_rows
from shorelinenet_train.augment.staging import banks, objects, water
from shorelinenet_train.augment.views import Labelled, log_uniform

_MIN_WET_COLUMNS = 16  # any less water has no room for a thing afloat
_OPEN_SEA_SHARE = 0.2  # nearly every labelled frame has a coast, which the network would otherwise take for granted

# The labelled water is mostly clear, blue and lightly rippled.
_TINT_SHARE, _MIRROR_SHARE, _SWELL_SHARE, _GLITTER_SHARE = 0.3, 0.15, 0.15, 0.08

_SMALL_THINGS_SHARE = 0.6  # small things are missed the most, and most labelled frames have none
_BALLS_SHARE = 0.3  # white and black buoys must be told from glints and shadows
_MARKERS_SHARE = 0.35  # no labelled frame has a channel marker, and one that stands on its reflection passes for it
_LARGE_THING_SHARE = 0.12  # real hulls teach most of this
_UNDER_BOW_SHARE = 0.13  # rare, but it is the nearest danger of all
_CROWD_SHARE = 0.02  # without a crowd now and then, a field of buoys would pass for a texture of the water

_FAR_BAND_PX = 50  # under the shore. Nearer than that, a speck is foam or a leaf
# How closely things gather under the shore: 1 spreads them evenly over the picture's water.
_ANYWHERE, _MOSTLY_FAR, _ON_THE_HORIZON = 1, 2, 20


def stage(pair: Labelled, rng: Generator, donor: Labelled | None, real: objects.Stock) -> None:
    """Change the water's look, and put a bank and things afloat on it, each by chance.

    Args:
        pair: A BGR frame and its label, both of which are edited.
        rng: The only source of chance.
        donor: Another frame, whose land lends its texture to a bank. Without one, no bank is built.
        real: Objects cut out of any frame.
    """
    label = pair[1]
    wants_open_sea = donor is None and rng.random() < _OPEN_SEA_SHARE
    is_open_sea = wants_open_sea and water.open_sea(pair, first_rows(label == WATER), rng)
    shore_rows = first_rows(label == WATER)
    if (shore_rows < len(label)).sum() < _MIN_WET_COLUMNS:
        return
    _vary_water(pair, shore_rows, rng)
    if donor is not None:
        banks.build_bank(pair, donor, shore_rows, rng)
    _float_small_things(pair, shore_rows, real, rng)
    _float_buoys(pair, shore_rows, rng)
    _float_near_things(pair, shore_rows, real, rng)
    if is_open_sea:
        # Real boats on the horizon nearly always have a coast behind them, which the network would then imagine.
        for x, y in _spots(label, shore_rows, int(rng.integers(4)), _ON_THE_HORIZON, rng):
            objects.float_object(pair, x, y, log_uniform(rng, 10, 45), rng)


def _vary_water(pair: Labelled, shore_rows: np.ndarray, rng: Generator) -> None:
    frame, label = pair
    wet = cv2.inRange(label, WATER, WATER)  # type: ignore[call-overload]
    if rng.random() < _TINT_SHARE:
        water.tint(frame, wet, rng)
    if rng.random() < _MIRROR_SHARE:
        water.mirror_shore(frame, wet, shore_rows, rng)
    if rng.random() < _SWELL_SHARE:
        water.swell(frame, wet, rng)
    if rng.random() < _GLITTER_SHARE:
        water.glitter(frame, wet, rng)


def _float_small_things(pair: Labelled, shore_rows: np.ndarray, real: objects.Stock, rng: Generator) -> None:
    if rng.random() >= _SMALL_THINGS_SHARE:
        return
    for x, y in _spots(pair[1], shore_rows, int(rng.integers(1, 5)), _MOSTLY_FAR, rng):
        is_far = shore_rows[x] > 0 and y - shore_rows[x] < _FAR_BAND_PX
        kind = rng.choice(("line", "real", "speck", "boat"), p=(0.16, 0.33, 0.37, 0.14))
        if kind == "line":
            objects.float_line(pair, x, y, rng)
        elif kind == "real" and real.whole and is_far:
            objects.float_cut_out(pair, x, y, real.whole, rng)
        elif kind == "boat":
            objects.float_object(pair, x, y, log_uniform(rng, 12, 40), rng)
        else:
            objects.float_object(pair, x, y, log_uniform(rng, 4 if is_far else 6.5, 14), rng)


def _float_buoys(pair: Labelled, shore_rows: np.ndarray, rng: Generator) -> None:
    label = pair[1]
    if rng.random() < _CROWD_SHARE:
        for x, y in _spots(label, shore_rows, int(rng.integers(20, 90)), _ANYWHERE, rng):
            objects.float_object(pair, x, y, log_uniform(rng, 5, 16), rng)
    if rng.random() < _BALLS_SHARE:
        for x, y in _spots(label, shore_rows, int(rng.integers(2, 7)), _ANYWHERE, rng):
            objects.float_ball(pair, x, y, rng)
    if rng.random() < _MARKERS_SHARE:
        for x, y in _spots(label, shore_rows, int(rng.integers(1, 5)), _MOSTLY_FAR, rng):
            objects.float_marker(pair, x, y, rng)


def _float_near_things(pair: Labelled, shore_rows: np.ndarray, real: objects.Stock, rng: Generator) -> None:
    label = pair[1]
    if rng.random() < _LARGE_THING_SHARE:
        for x, y in _spots(label, shore_rows, 1, _ANYWHERE, rng):
            objects.float_object(pair, x, y, log_uniform(rng, 30, 170), rng)
    x = int(rng.integers(label.shape[1]))
    if rng.random() < _UNDER_BOW_SHARE and label[-1, x] == WATER:
        objects.slip_under_bow(pair, x, real.every, rng)


def _spots(
    label: np.ndarray, shore_rows: np.ndarray, count: int, farness: float, rng: Generator
) -> list[tuple[int, int]]:
    """Up to `count` points on open water, as x and y."""
    xs = rng.choice(np.flatnonzero(shore_rows < len(label)), count)
    ys = shore_rows[xs] + 2 + (len(label) - 3 - shore_rows[xs]) * rng.random(count) ** farness
    points = zip(xs.tolist(), ys.astype(int).tolist(), strict=True)
    return [(x, y) for x, y in points if y < len(label) and label[y, x] == WATER]
