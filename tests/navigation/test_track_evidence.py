"""How scores, sizes and colours count along a track."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from rig.known_sea import BOAT, scene_of, sea
from shorelinenet.navigation.navigator import Navigator

EMPTY, BUOY = scene_of(sea()), scene_of(sea([(0, 6)]))


def seen_as(scene, **changes):
    return replace(scene, obstacles=[replace(obstacle, **changes) for obstacle in scene.obstacles])


def played(scenes, fps=30):
    navigator = Navigator(BOAT)
    return [navigator.update(scene, number / fps) for number, scene in enumerate(scenes)]


def speck_under_the_bow(score):
    mask = sea()
    mask[372:376, 254:260] = 0
    return seen_as(scene_of(mask), score=score)


def frames_until_in_scan(scenes, fps=30):
    scans = [scan for _, scan in played([EMPTY] * 10 + scenes, fps)[10:]]
    return next((number for number, scan in enumerate(scans, 1) if np.isfinite(scan.ranges_m).any()), None)


@pytest.mark.parametrize("fps", [1, 5, 30])
@pytest.mark.parametrize("lead_in", [0, 10])
def test_a_doubtful_crumb_never_stops_the_boat_however_long_it_lasts(lead_in, fps):
    for obstacles, scan in played([EMPTY] * lead_in + [speck_under_the_bow(0.53)] * 60, fps):
        assert not obstacles
        assert not np.isfinite(scan.ranges_m).any()


def test_a_crumb_that_the_network_is_sure_of_does():
    assert frames_until_in_scan([speck_under_the_bow(0.98)] * 10) == 5


def test_a_doubtful_far_buoy_takes_longer_than_a_sure_one_but_is_not_lost():
    far = scene_of(sea([(0, 20)]))
    sure, doubtful = (frames_until_in_scan([seen_as(far, score=score)] * 30) for score in (0.9, 0.53))
    assert sure == 5 < doubtful <= 18


@pytest.mark.parametrize("fps", [5, 8, 15, 30])
@pytest.mark.parametrize("score", [0.65, 0.98])
def test_a_near_buoy_in_every_other_frame_is_in_the_scan_within_a_second(score, fps):
    assert frames_until_in_scan([seen_as(BUOY, score=score), EMPTY] * fps, fps) <= fps


def colours_along(seen):
    """For each frame, the id and colour of everything listed."""
    results = played([seen_as(BUOY, colour=colour) for colour in seen])
    return [[(obstacle.id, obstacle.colour) for obstacle in obstacles] for obstacles, _ in results]


def test_a_colour_holds_through_glare_and_odd_frames():
    seen = ["red"] * 6 + [None] * 10 + ["red", "orange", "red", "green", "red", None]
    assert colours_along(seen) == [[(1, "red")]] * len(seen)


def test_a_colour_that_shows_late_is_taken_and_one_that_is_gone_for_long_is_dropped():
    listed = colours_along([None] * 20 + ["green"] * 6 + [None] * 90)
    assert [listed[number] for number in (19, 25, -1)] == [[(1, None)], [(1, "green")], [(1, None)]]


@pytest.mark.parametrize("seed", range(5))
def test_no_track_turns_from_red_to_green_between_two_frames(seed):
    seen = np.random.default_rng(seed).choice(["red", "green", None], 12).repeat(5).tolist()
    listed = [dict(frame) for frame in colours_along(seen)]
    for before, after in pairwise(listed):
        assert all({before[number], after[number]} != {"red", "green"} for number in before.keys() & after.keys())
