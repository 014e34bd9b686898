from dataclasses import replace

import numpy as np
import pytest

from helpers import at
from rig.buoy_course import GRID_WH, errors, rocking_course
from rig.known_sea import BOAT, scene_of, sea, true_scene
from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.lens import Lens
from shorelinenet.geometry.mounted_camera import MountedCamera
from shorelinenet.navigation.navigator import Navigator

FISHEYE = Lens((0.42, 0.42), (0.01, -0.01), (-0.03, 0.005, 0, 0), fisheye=True)
BARREL = Lens((0.55, 0.55), (-0.01, 0.0), (-0.28, 0.08, 0.001, -0.002, 0))


def measured(mask, boat=BOAT, attitude=None, hull=None):
    return Navigator(boat, False).update(scene_of(mask, hull), 0, attitude)


def mounted(**angles_deg):
    return Boat(replace(BOAT.camera, **angles_deg))


@pytest.mark.parametrize(("lens", "count"), [(BOAT.camera.lens, 12), (FISHEYE, 4), (BARREL, 4)])
def test_rendered_buoys_are_within_a_degree_and_five_percent_while_rocking(lens, count):
    boat = Boat(MountedCamera(lens, 1.0, roll_deg=1.5, pitch_deg=-4, yaw_deg=3))
    for _, mask, attitude, placed in rocking_course(count, boat):
        scene = true_scene(mask, GRID_WH)
        rows = errors(scene, attitude, placed, boat) + errors(scene, None, placed, boat)
        assert (np.array(rows)[:, 1:] < (1, 5, 5)).all()


@pytest.mark.parametrize("from_autopilot", [True, False])
@pytest.mark.parametrize("lean", [(0, 0), (10, 5), (-10, 5), (7, -5)])
def test_signs_are_the_autopilots(lean, from_autopilot):
    (buoy,), scan = measured(sea([(25, 8)], *lean), attitude=Attitude(*lean) if from_autopilot else None)
    assert (buoy.bearing_deg, buoy.range_m, buoy.id) == (pytest.approx(25, abs=0.5), pytest.approx(8, rel=0.04), None)
    assert scan.attitude_source == ("autopilot" if from_autopilot else "horizon")
    assert at(scan, 25) == pytest.approx(8, rel=0.04)
    assert at(scan, -25) == at(scan, 0) == np.inf
    assert np.isnan(scan.ranges_m[np.abs(scan.bearings_deg) > 48]).all()


def test_a_camera_that_faces_astern():
    (buoy,), scan = measured(sea([(0, 8)]), mounted(yaw_deg=180))
    assert abs(buoy.bearing_deg) == pytest.approx(180, abs=0.5)
    assert [at(scan, -180), at(scan, 179)] == pytest.approx([8, 8], rel=0.04)
    assert np.isnan(at(scan, 0))


def test_a_shoreline_is_land_and_not_a_horizon():
    _, scan = measured(sea(bank_m=8))
    assert scan.attitude_source == "assumed"
    ahead = np.abs(scan.bearings_deg) <= 43
    assert scan.ranges_m[ahead] == pytest.approx(8 / np.cos(np.radians(scan.bearings_deg[ahead])), rel=0.04)


def test_sky_mirrored_in_the_water_is_not_a_horizon():
    mask = sea(bank_m=25)
    mask[:230, :300] = 2
    assert measured(mask)[1].attitude_source == "assumed"


def test_water_above_the_assumed_horizon_does_not_hide_a_buoy():
    obstacles, _ = measured(sea([(0, 10)], pitch_deg=-6, bank_m=100))
    assert obstacles[0].range_m == pytest.approx(10, rel=0.2)


def test_a_swamped_range_is_null_and_beyond_the_scan():
    mask = sea()
    mask[180:194, 300:320] = 0  # 128 m away
    (ship,), scan = measured(mask)
    assert ship.range_m is None and ship.bearing_deg == pytest.approx(11.9, abs=0.3)
    assert at(scan, 12) == np.inf and scan.max_range_m == BOAT.max_range_m == 32


@pytest.mark.parametrize("label", [0, 2])
def test_a_frame_without_water_is_blocked(label):
    _, scan = measured(np.full_like(sea(), label))
    assert at(scan, 0) == scan.min_range_m
    assert (scan.ranges_m[np.abs(scan.bearings_deg) <= 44] < 2).all()


def test_the_own_bow_is_no_obstacle_but_what_hides_behind_it_is_too_close():
    hull = np.zeros((192, 256), bool)
    hull[140:, 100:156] = True
    mask = sea()
    mask[280:, 200:312] = 0
    obstacles, scan = measured(mask, replace(BOAT, hull=hull), hull=hull)
    assert not obstacles and at(scan, 0) == np.inf
    mask[260:280, 250:262] = 0
    assert at(measured(mask, replace(BOAT, hull=hull), hull=hull)[1], 0) == scan.min_range_m


def test_water_behind_the_own_mast_is_unknown_and_not_clear():
    hull = np.zeros((192, 256), bool)
    hull[:, 120:136] = True
    _, scan = measured(sea(), replace(BOAT, hull=hull), hull=hull)
    assert np.isnan(at(scan, 0)) and at(scan, 10) == np.inf


def test_the_scan_ends_where_a_downward_camera_stops_seeing():
    _, scan = measured(sea(pitch_deg=-45), mounted(pitch_deg=-45))
    assert at(scan, 0) == np.inf and 4 < scan.max_range_m < 7


def test_frames_that_contradict_the_calibration_are_refused():
    with pytest.raises(ShorelineError, match="calibrated at 1280x720"):
        measured(sea(), Boat(MountedCamera(replace(BARREL, calibrated_wh=(1280, 720)), 1.0)))


def test_noise_never_breaks_the_contract():
    rng, navigator = np.random.default_rng(0), Navigator(BOAT)
    for number in range(150):
        if number % 10 == 0:
            shape, scale = rng.integers(1, 24, 2), int(rng.integers(4, 20))
        mask = rng.choice(3, shape, p=rng.dirichlet([1, 3, 1])).astype(np.uint8)
        scene = true_scene(np.kron(mask, np.ones((scale, scale), np.uint8)))
        obstacles, scan = navigator.update(scene, number / 10)
        assert all(o.range_m is None or o.range_m > 0 for o in obstacles)
        assert len({o.id for o in obstacles}) == len(obstacles)
        assert not (scan.ranges_m < scan.min_range_m).any()


@pytest.mark.parametrize(("score", "range_m"), [(0.53, np.inf), (0.95, 0.5)])
def test_a_doubtful_crumb_under_the_bow_does_not_block_a_stills_scan(score, range_m):
    mask = sea()
    mask[-4:, 254:260] = 0
    scene = scene_of(mask)
    scene.obstacles[0].score = score
    assert at(Navigator(BOAT, track=False).update(scene, 0)[1], 0) == range_m
