"""Rendered buoys at known places, and how far off they are measured."""

import math
from collections.abc import Iterator

import numpy as np

from rig.known_sea import BOAT
from shorelinenet import Scene
from shorelinenet.config.boat import Boat
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.navigation.navigator import Navigator
from shorelinenet.synthetic import craft, nature
from shorelinenet.synthetic.renderer import Card, Renderer, Sprite
from shorelinenet.synthetic.scenes import rocking

SIZE_WH = 1280, 720
GRID_WH = 256, 192
RANGES_M = 5, 10, 15, 20

Placed = list[tuple[float, float]]  # the true bearing in degrees and range in metres of each buoy


def rocking_course(count: int, boat: Boat = BOAT) -> Iterator[tuple[np.ndarray, np.ndarray, Attitude, Placed]]:
    """Four buoys, placed anew in each frame, from a boat that rocks through 10 degrees of roll and 5 of pitch."""
    rng = np.random.default_rng(0)
    renderer = Renderer(boat.camera, SIZE_WH, nature.Weather(), rng)
    buoys = [
        (Sprite(craft.channel_buoy(craft.RED)), 1.3),
        (Sprite(craft.channel_buoy(craft.GREEN)), 1.3),
        (Sprite(craft.ball_buoy(craft.ORANGE)), 0.5),
        (Sprite(craft.ball_buoy(craft.WHITE)), 0.5),
    ]
    for time_s in 0.37 * np.arange(count):
        bearings_deg = rng.permutation([-32, -11, 11, 32]) + rng.uniform(-4, 4, 4)
        placed = list(zip(bearings_deg.tolist(), rng.permutation(RANGES_M).tolist(), strict=True))
        cards = [Card.facing(sprite, *place, tall_m) for (sprite, tall_m), place in zip(buoys, placed, strict=True)]
        attitude = rocking(time_s, 10, 5)
        yield *renderer.render(cards, attitude, time_s), attitude, placed


def errors(scene: Scene, attitude: Attitude | None, placed: Placed, boat: Boat = BOAT) -> list[tuple[float, ...]]:
    """For each buoy: its range, the bearing's error in degrees, and the box's and the scan's range errors in %.

    An obstacle within 3 degrees counts as the buoy, however wrong its range. With none, the errors are NaN.
    """
    obstacles, scan = Navigator(boat, False).update(scene, 0, attitude)
    assert scan
    rows = []
    for bearing_deg, range_m in placed:
        near = [(o.range_m or math.inf, o.bearing_deg) for o in obstacles if abs(o.bearing_deg - bearing_deg) <= 3]
        seen_m, seen_deg = min(near, default=(math.nan, math.nan))
        scanned_m = np.min(scan.ranges_m[np.abs(scan.bearings_deg - bearing_deg) <= 1])
        rows.append((range_m, abs(seen_deg - bearing_deg), *(100 * abs(m / range_m - 1) for m in (seen_m, scanned_m))))
    return rows
