"""Things that the labelled frames hold too few of, staged on their water. Each function edits its frame in place."""

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet.core.model_format import WATER
from shorelinenet.scene.regions import first_rows
from shorelinenet_train.augment.staging import banks, objects, water
from shorelinenet_train.augment.views import Labelled, log_uniform


def stage(pair: Labelled, rng: Generator, donor: Labelled | None, real: objects.Stock) -> None:
    """`donor` is another frame, whose land lends its texture to a bank. `real` are objects from any frame."""
    frame, label = pair
    shore_rows = first_rows(label == WATER)
    if is_open_sea := donor is None and rng.random() < 0.15 and water.open_sea(pair, shore_rows, rng):
        shore_rows = first_rows(label == WATER)
    wet = cv2.inRange(label, WATER, WATER)  # type: ignore[call-overload]
    has_water = shore_rows < len(label)
    if has_water.sum() < 16:
        return
    if rng.random() < 0.3:
        water.tint(frame, wet, rng)
    if rng.random() < 0.15:
        water.mirror_shore(frame, wet, shore_rows, rng)
    if rng.random() < 0.15:
        water.swell(frame, wet, rng)
    if rng.random() < 0.08:
        water.glitter(frame, wet, rng)
    if donor is not None:
        banks.build_bank(pair, donor, shore_rows, rng)

    def spots(count: int, farness: float) -> list[tuple[int, int]]:
        """Points on open water. Most things afloat are far away, and so lie close under the shore."""
        xs = rng.choice(np.flatnonzero(has_water), count)
        ys = shore_rows[xs] + 2 + (len(label) - 3 - shore_rows[xs]) * rng.random(count) ** farness
        points = zip(xs.tolist(), ys.astype(int).tolist(), strict=True)
        return [(x, y) for x, y in points if y < len(label) and label[y, x] == WATER]

    # Without a crowd now and then, a field of buoys would pass for a texture of the water.
    for x, y in spots(int(rng.integers(20, 90)) * (rng.random() < 0.02), 1):
        objects.float_object(pair, x, y, log_uniform(rng, 5, 16), rng)
    for x, y in spots(int(rng.integers(1, 5)) * (rng.random() < 0.65), 2):
        is_far = shore_rows[x] > 0 and y - shore_rows[x] < 50  # close by, a speck is foam or a leaf
        if (kind := rng.random()) < 0.07:
            objects.float_line(pair, x, y, rng)
        elif kind < 0.4 and real.whole and is_far:
            objects.float_cut_out(pair, x, y, real.whole, rng)
        else:
            objects.float_object(
                pair, x, y, log_uniform(rng, *((4 if is_far else 6.5, 14) if kind < 0.82 else (12, 40))), rng
            )
    for x, y in spots(int(rng.integers(2, 7)) * (rng.random() < 0.3), 1):
        objects.float_ball(pair, x, y, rng)
    # Real boats on the horizon nearly always have a coast behind them, which the network would then imagine.
    for x, y in spots(int(rng.integers(4)) * is_open_sea, 20):
        objects.float_object(pair, x, y, log_uniform(rng, 10, 45), rng)
    for x, y in spots(int(rng.random() < 0.16), 1):
        objects.float_object(pair, x, y, log_uniform(rng, 30, 170), rng)
    if rng.random() < 0.08 and label[-1, x := int(rng.integers(label.shape[1]))] == WATER:
        objects.slip_under_bow(pair, x, real.every, rng)
