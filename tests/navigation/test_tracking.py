import numpy as np
import pytest

from helpers import at
from rig.flicker import tracking_figures
from rig.known_sea import BOAT, scene_of, sea
from shorelinenet import Detector
from shorelinenet.core.images import list_images, read_image
from shorelinenet.navigation.navigator import Navigator
from shorelinenet.synthetic.scenes import rocking


def played(masks, fps=30, boat=BOAT):
    navigator = Navigator(boat)
    return [navigator.update(scene_of(mask), number / fps) for number, mask in enumerate(masks)]


def glittering(mask, rng, count):
    mask = mask.copy()
    for x, y in rng.integers((0, 100), (253, 189), (count, 2)) * 2:
        mask[y : y + 4, x : x + 6] = 0
    return mask


@pytest.mark.parametrize("boat", [BOAT, None])
@pytest.mark.parametrize("fps", [10, 30])
def test_ids_hold_through_rocking_turning_and_misses(fps, boat):
    def frame(number):
        time_s, missed = number / fps, number > 0.5 * fps and number % fps < 0.2 * fps
        buoys = [(-35 + 12 * time_s, 9), (-28 + 12 * time_s, 12), (5 + 12 * time_s, 15)]
        return sea(buoys[missed:], *rocking(time_s, 10, 5))

    results = played(map(frame, range(5 * fps // 2)), fps, boat)[fps // 4 + 1 :]
    (ids,) = {tuple(o.id for o in sorted(obstacles, key=lambda o: o.box_xyxy)) for obstacles, _ in results}
    assert sorted(ids) == [1, 2, 3]


@pytest.mark.parametrize("fps", [5, 8, 10, 15, 30, 60])
def test_a_new_obstacle_is_in_the_scan_within_a_fifth_of_a_second_and_later_leaves_it(fps):
    results = played([sea()] * 6 + [sea([(20, 10)])] * (1 + fps // 5) + [sea()] * (fps // 2 + 1), fps)
    (buoy,), scan = results[6 + fps // 5]
    assert at(scan, 20) == pytest.approx(buoy.range_m, rel=0.02) == pytest.approx(10, rel=0.05)
    assert at(results[7 + fps // 5][1], 20) == pytest.approx(10, rel=0.05), "one miss must not clear it"
    assert not results[-1][0] and at(results[-1][1], 20) == np.inf


@pytest.mark.parametrize(("fps", "count"), [(30, 30), (10, 3)])
def test_glitter_in_every_frame_never_reaches_the_scan(fps, count):
    rng, water = np.random.default_rng(0), sea()
    for obstacles, scan in played((glittering(water, rng, count) for _ in range(5 * fps)), fps)[6:]:
        assert not obstacles and not np.isfinite(scan.ranges_m).any()


@pytest.mark.parametrize(
    "flash",
    [np.s_[190:260, 100:130], np.s_[240:380, 100:400], np.s_[215:260, 254:259], np.s_[:, :]],
    ids=["joined to the shore", "huge", "joined to a buoy", "whole frame"],
)
def test_one_wrong_frame_of_any_shape_changes_nothing(flash):
    steady = sea([(0, 10)], bank_m=25)
    wrong = steady.copy()
    wrong[flash] = 0
    scans = [scan.ranges_m for _, scan in played([steady] * 10 + [wrong] + [steady] * 5)[9:]]
    for ranges_m in scans:
        assert np.nanmin(ranges_m) > 9
        assert np.nanmin(ranges_m[:170]) > 22


def test_land_survives_a_frame_that_loses_it_and_does_not_lag():
    distances_m = 8 - 0.1 * np.arange(20)
    masks = [sea() if number == 12 else sea(bank_m=bank_m) for number, bank_m in enumerate(distances_m)]
    ranges_m = np.array([at(scan, 0) for _, scan in played(masks)[5:]])
    assert ranges_m == pytest.approx(distances_m[5:], rel=0.08)
    assert ranges_m[-1] == pytest.approx(distances_m[-1], rel=0.02)


@pytest.mark.parametrize("fps", [1, 3, 5, 8, 10, 15, 30])
@pytest.mark.parametrize("thing", [{"buoys": [(0, 6)]}, {"bank_m": 6}], ids=["buoy", "bank"])
@pytest.mark.parametrize("clear_frames", [0, 12])
def test_what_is_seen_in_every_other_frame_stays_in_the_scan(fps, thing, clear_frames):
    results = played([sea()] * clear_frames + [sea(**thing), sea()] * 14, fps)
    settled = clear_frames and clear_frames + (2 if fps < 10 else 16)  # the quicker the frames, the more it takes
    seen_m = [at(scan, 0) for _, scan in results[settled :: 2 if fps == 1 else 1]]
    assert seen_m == pytest.approx([6] * len(seen_m), rel=0.05)


@pytest.mark.parametrize("frames_before", [1, 2, 30])
@pytest.mark.parametrize("gap_s", [0.6, 1.5, 60, -5])
def test_the_first_scan_after_a_gap_holds_what_came_meanwhile(frames_before, gap_s):
    navigator = Navigator(BOAT)
    for number in range(frames_before):
        navigator.update(scene_of(sea()), number / 30)
    scene = scene_of(sea([(0, 6)]))
    for number in range(frames_before, frames_before + 12):
        assert at(navigator.update(scene, gap_s + number / 30)[1], 0) == pytest.approx(6, rel=0.05)


@pytest.mark.parametrize("boat", [BOAT, None])
def test_an_obstacle_that_is_there_from_the_start_is_listed_from_the_start(boat):
    results = played([sea([(0, 10), (20, 12)])] + [sea([(0, 10)])] * 7, boat=boat)
    assert [len(obstacles) for obstacles, _ in results] == [2, 2] + [1] * 6
    assert len({obstacles[0].id for obstacles, _ in results[2:]}) == 1


def test_still_images_are_reported_as_they_are():
    scene = scene_of(sea([(0, 10)]))
    assert Navigator(None, track=False).update(scene, 0) == (scene.obstacles, None)


def test_on_a_real_river_flicker_goes_and_lasting_obstacles_stay(real_data):
    with Detector(threads=1) as detector:
        scenes = [detector.detect(read_image(path)) for path in list_images(real_data / "river-sequence")]
    for fps in (10, 30):
        raw, tracked, lasting, reported = tracking_figures(scenes, fps)
        assert tracked <= 0.1 * raw
        assert reported == lasting > 0
