"""The scans are worked out from points on a chart, without the project's own geometry."""

import math

import numpy as np
import pytest

from shorelinenet.geometry.pose import Pose
from shorelinenet.navigation.memory import ObstacleMemory, carried_forward
from shorelinenet.navigation.scan import SCAN_BEARINGS_DEG, Scan

HALF_VIEW_DEG = 45


def pose_at(north_m=0.0, east_m=0.0, heading_deg=0.0, accuracy_m=1.0):
    """At 60 degrees north, on the date line."""
    return Pose(60 + north_m / 111_320, math.remainder(180 + east_m / 55_660, 360), heading_deg, accuracy_m)


def seen(things, north_m=0.0, east_m=0.0, heading_deg=0.0):
    ranges_m = np.where(np.abs(SCAN_BEARINGS_DEG) <= HALF_VIEW_DEG, np.inf, np.nan)
    for thing_north_m, thing_east_m in things:
        north, east = thing_north_m - north_m, thing_east_m - east_m
        bearing_deg = round(math.remainder(math.degrees(math.atan2(east, north)) - heading_deg, 360))
        if abs(bearing_deg) <= HALF_VIEW_DEG:
            ranges_m[bearing_deg + 180] = min(ranges_m[bearing_deg + 180], math.hypot(north, east))
    return Scan(SCAN_BEARINGS_DEG, ranges_m, 0.5, 32.0)


def nearest(scan):
    beam = np.nanargmin(scan.ranges_m)
    return scan.bearings_deg[beam], scan.ranges_m[beam]


def after_turning_away(accuracy_m=1.0):
    """A buoy 5 m to the north, and a boat that has turned to the east by the time 1.0 s."""
    memory = ObstacleMemory()
    for step in range(11):
        scan = memory.update(seen([(5, 0)], heading_deg=9 * step), pose_at(0, 0, 9 * step, accuracy_m), step / 10)
    return memory, scan


@pytest.mark.parametrize("fps", [3, 10, 30])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_buoy_that_is_passed_stays_abeam(fps, side):
    memory = ObstacleMemory()
    for time_s in np.linspace(0, 5, 5 * fps + 1):
        scan = memory.update(seen([(10, 3 * side)], 2 * time_s), pose_at(2 * time_s), time_s)
    assert nearest(scan) == (pytest.approx(90 * side, abs=2), pytest.approx(3, abs=0.1))


def test_a_buoy_stays_where_it_is_while_the_boat_turns():
    assert nearest(after_turning_away()[1]) == (-90, pytest.approx(5))


@pytest.mark.parametrize(("accuracy_m", "kept_s", "gone_s"), [(0.5, 15, 25), (10, 2, 5)])
def test_it_fades_sooner_where_the_position_is_unsure(accuracy_m, kept_s, gone_s):
    memory, _ = after_turning_away(accuracy_m)
    pose, empty = pose_at(0, 0, 90, accuracy_m), seen([])
    assert np.isfinite(memory.update(empty, pose, kept_s).ranges_m).any()
    assert not np.isfinite(memory.update(empty, pose, gone_s).ranges_m).any()


@pytest.mark.parametrize("pose", [None, pose_at(4, 0, 90)], ids=["no position", "a jump"])
def test_nothing_is_placed_by_a_position_that_cannot_be_trusted(pose):
    memory, _ = after_turning_away()
    assert not np.isfinite(memory.update(seen([]), pose, 1.1).ranges_m).any()


def test_what_the_camera_sees_to_be_gone_does_not_come_back_in_a_turn():
    memory = ObstacleMemory()
    memory.update(seen([(5, 0)]), pose_at(), 0)
    for step in range(1, 30):
        scan = memory.update(seen([]), pose_at(heading_deg=max(step - 5, 0) * 6), step / 10)
        assert not np.isfinite(scan.ranges_m).any()


@pytest.mark.parametrize("leaf_m", [(1.2, -0.4), (2, 1.4)])
def test_a_leaf_on_the_lens_leaves_no_trail(leaf_m):
    memory = ObstacleMemory()
    for step in range(30):
        scan = memory.update(seen([leaf_m] if 5 <= step < 25 else []), pose_at(min(step, 15) * 0.2), step / 10)
    assert not np.isfinite(scan.ranges_m).any()


def test_a_buoy_that_is_first_seen_close_by_is_still_remembered():
    memory = ObstacleMemory()
    for step in range(31):
        scan = memory.update(seen([(6, 2)] if step >= 10 else [], step * 0.2), pose_at(step * 0.2), step / 10)
    assert nearest(scan) == (pytest.approx(90, abs=2), pytest.approx(2, abs=0.1))


def test_it_never_lengthens_a_range_or_clears_a_direction():
    rng, memory, place = np.random.default_rng(0), ObstacleMemory(), np.zeros(3)
    for step in range(200):
        place += rng.normal(0, [0.3, 0.3, 15])
        scan = seen(rng.uniform(-15, 15, (40, 2)), *place)
        ranges_m = memory.update(scan, pose_at(*place), step / 10).ranges_m
        in_view = ~np.isnan(scan.ranges_m)
        assert (ranges_m[in_view] <= scan.ranges_m[in_view]).all()
        assert not np.isposinf(ranges_m[~in_view]).any()


def test_an_old_scan_is_carried_to_where_the_boat_is_now():
    scan = carried_forward(seen([(10, 0)], heading_deg=350), pose_at(0, 0, 350), pose_at(2, 0, 20))
    assert nearest(scan) == (-20, pytest.approx(8, abs=0.01))
    clear_deg = scan.bearings_deg[np.isposinf(scan.ranges_m)]
    assert (clear_deg.min(), clear_deg.max()) == (-75, 15), "the water that the bow has turned into is unseen"
