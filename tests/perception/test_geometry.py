"""The picture held against the boat file and the autopilot, on scenes of known geometry."""

import cv2
import numpy as np
import pytest

from helpers import at
from rig.known_sea import BOAT, scene_of, sea
from shorelinenet import Perception
from shorelinenet.core.frame import Frame
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.pose import BoatState
from shorelinenet.synthetic.scenes import rocking

RNG = np.random.default_rng(0)
LEVEL = 0, 0


@pytest.fixture
def perception():
    with Perception(boat=BOAT, threads=1) as perception:
        yield perception


def report_on(perception, mask, time_s=0.0, attitude=None):
    """With a perfect network, and a picture of plain things on water that ripples."""
    ripples = cv2.resize(RNG.integers(60, 140, (48, 32), np.uint8), mask.shape[::-1])
    bgr = cv2.cvtColor(np.choose(mask, [np.uint8(50), ripples, np.uint8(210)]), cv2.COLOR_GRAY2BGR)
    state = BoatState(attitude and Attitude(*attitude))
    return perception.report_on(Frame(bgr, time_s, ""), state, scene_of(mask))


@pytest.mark.parametrize("attitude", [LEVEL, None], ids=["autopilot", "none"])
@pytest.mark.parametrize(("roll_deg", "pitch_deg"), [(0, -3), (0, -5), (0, -8), (0, -15), (0, -30), (25, 0), (0, 25)])
def test_a_camera_that_has_moved_never_makes_a_near_buoy_far(perception, attitude, roll_deg, pitch_deg):
    report = report_on(perception, sea([(10, 5)], roll_deg, pitch_deg, bank_m=60), attitude=attitude)
    assert report.status == "misaimed" or np.nanmin(report.scan.ranges_m) < 7


@pytest.mark.parametrize(("pitch_deg", "words"), [(-10, "water above"), (20, "sky below")])
def test_the_contradiction_is_named(perception, pitch_deg, words):
    report = report_on(perception, sea(pitch_deg=pitch_deg), attitude=LEVEL)
    assert report.status == "misaimed" and words in report.reason


def test_a_near_bank_is_not_taken_for_the_horizon_when_the_camera_tips_down(perception):
    mask = sea(pitch_deg=-16, bank_m=6)
    assert at(report_on(perception, mask).scan, 0) < 10


@pytest.mark.parametrize(("error_deg", "last_status"), [(0, "ok"), (3, "misaimed"), (-3, "misaimed")])
def test_a_horizon_that_disagrees_with_the_autopilot_for_long_blocks(perception, error_deg, last_status):
    found = []
    for time_s in np.arange(16) / 4:
        roll_deg, pitch_deg = rocking(time_s, 5, 3)
        late = rocking(time_s - 0.2, 5, 3)
        found.append(report_on(perception, sea((), roll_deg, pitch_deg + error_deg), time_s, late).status)
    assert set(found[:8]) == {"ok"} and found[-1] == last_status


@pytest.mark.parametrize("pitch_deg", [-2, 0, 2.5, 8, 11])
@pytest.mark.parametrize("bank_m", [12, 25])
def test_ranges_on_an_assumed_attitude_come_with_bounds_that_hold(perception, pitch_deg, bank_m):
    mask = sea(pitch_deg=pitch_deg, bank_m=bank_m)
    if pitch_deg > 3:  # only a low beach shows that the boat is far from level
        mask = np.where(np.roll(mask, -3, axis=0) == 0, 2, mask).astype(np.uint8)
    record = report_on(perception, mask).to_dict()
    ahead = record["scan"]["bearings_deg"].index(0)
    assert record["attitude"]["source"] == "assumed"
    assert 0.95 * record["scan"]["at_least_m"][ahead] <= bank_m <= 1.05 * record["scan"]["at_most_m"][ahead]


def test_a_sequence_that_changes_shape_is_not_ranged_until_it_changes_back(perception):
    masks = sea(), sea()[48:-48], sea()[::2, ::2]
    reports = [report_on(perception, mask, number / 10) for number, mask in enumerate(masks)]
    assert [report.status for report in reports] == ["ok", "unreadable", "ok"]
    assert "512x384 to 512x288" in reports[1].reason


@pytest.mark.parametrize("place", [np.s_[320:, 220:300], np.s_[230:310, 60:130]], ids=["a bow", "a leaf"])
def test_what_stays_fixed_while_the_water_moves_is_reported_as_that_until_it_goes(perception, place):
    def report_at(time_s, is_there):
        mask = sea((), *rocking(min(time_s, 1.5), 4, 2))  # the boat comes to rest
        mask[place] = 0 if is_there else 1
        return report_on(perception, mask, time_s)

    reports = [report_at(number / 8, number < 28) for number in range(32)]
    assert all(report.status == "covered" and "fixed on the lens" in report.reason for report in reports[10:28])
    assert reports[-1].status == "ok"


@pytest.mark.parametrize("roll_deg", [0, 0.5, 4])
def test_a_moored_boat_before_a_stopped_one_is_an_obstacle(perception, roll_deg):
    for time_s in np.arange(16) / 5:
        mask = sea([(5, 3)], *rocking(time_s, roll_deg, roll_deg / 2), buoy_width_m=1.5)
        report = report_on(perception, mask, time_s)
        assert at(report.scan, 5) == pytest.approx(3, rel=0.1)


def test_a_patterned_cover_that_passes_for_water_is_found_once_the_land_moves(perception):
    mask, cover = sea(bank_m=40), RNG.integers(60, 200, (48, 64, 3), np.uint8)
    for time_s in np.arange(6) / 4:
        land = RNG.integers(60, 200, cover.shape, np.uint8)
        bgr = cv2.resize(np.vstack([land[:24], cover[24:]]), mask.shape[::-1])
        report = perception.report_on(Frame(bgr, time_s, ""), BoatState(), scene_of(mask))
    assert report.status == "covered" and "fixed on the lens" in report.reason


def test_a_view_without_any_water_is_not_ok(perception):
    bgr = RNG.integers(60, 200, (384, 512, 3), np.uint8)
    assert perception.report_on(Frame(bgr, 0, ""), BoatState(), scene_of(np.zeros_like(sea()))).status == "covered"
