"""What a helmsman would list, on painted frames whose masks are right but join things up as a network's do."""

import numpy as np
import pytest

from rig.buoy_course import rocking_course
from shorelinenet import OBSTACLE, SKY, WATER, Detector
from shorelinenet.scene.extraction import extract_scene
from shorelinenet.synthetic.craft import BLACK, GREEN, ORANGE, RED, WHITE, YELLOW

BLUE, GREY, LEAVES, SEA, HAZE = (190, 90, 20), (120, 120, 120), (40, 90, 70), (110, 95, 80), (225, 215, 205)
FAR_SHORE = (0, 60, 256, 80), LEAVES


def listed(*things, sea=SEA):
    """Boxes and colours, left to right. Things are painted in order, on water whose far edge is row 80."""
    classes, frame = np.full((192, 256), WATER, np.uint8), np.full((192, 256, 3), sea, np.uint8)
    classes[:80], frame[:80] = SKY, HAZE
    for (left, top, right, bottom), paint in things:
        classes[top:bottom, left:right], frame[top:bottom, left:right] = OBSTACLE, paint
    scene = extract_scene(4 * np.eye(3, dtype=np.float32)[classes], (256, 192), None, frame)
    return sorted((obstacle.box_xyxy, obstacle.colour) for obstacle in scene.obstacles)


@pytest.mark.parametrize(("paint", "name"), [(RED, "red"), (GREEN, "green"), (BLACK, "black"), (WHITE, "white")])
@pytest.mark.parametrize(
    "behind",
    [FAR_SHORE, ((60, 66, 170, 80), LEAVES), ((64, 66, 170, 90), GREY)],
    ids=["far shore", "island", "quay"],
)
def test_a_gate_buoy_has_a_box_of_its_own_whatever_it_overlaps(behind, paint, name):
    [((left, top, right, bottom), colour)] = [o for o in listed(behind, ((70, 62, 78, 110), paint)) if o[0][2] < 100]
    assert (left, right, bottom, colour) == (70, 78, 110, name)
    assert top < 72, "the box goes on above the shore's waterline"


def test_a_mark_alongside_a_dock_is_listed_and_a_fender_on_it_is_not():
    dock, fender, mark = (100, 100, 180, 112), (150, 103, 153, 112), (95, 90, 100, 112)
    found = listed(FAR_SHORE, (dock, GREY), (fender, RED), (mark, GREEN))
    assert found == [(mark, "green"), ((95, 90, 180, 112), None)]


def test_a_far_mark_that_makes_no_dent_in_the_shore_is_listed():
    assert listed(FAR_SHORE, ((100, 70, 103, 81), RED))[0][1] == "red"


def test_yachts_moored_just_off_a_shore_are_obstacles_and_a_white_house_on_it_is_not():
    yachts = [((left, 76, left + 24, 81), WHITE) for left in (20, 80, 140)]
    found = listed(FAR_SHORE, *yachts, ((200, 72, 220, 80), WHITE))
    assert [(box[0], box[2], box[3]) for box, _ in found] == [(20, 44, 81), (80, 104, 81), (140, 164, 81)]


def test_boats_moored_one_behind_another_along_a_bank_get_a_box_each():
    found = listed(FAR_SHORE, ((70, 70, 140, 95), GREY), ((0, 60, 100, 140), WHITE))
    assert [(box[2], box[3]) for box, _ in found] == [(100, 140), (140, 95)]


def test_a_far_buoy_within_the_box_of_a_near_jetty_keeps_its_own():
    jetty = ((200, 70, 230, 170), GREY), ((60, 150, 230, 170), GREY)
    assert (100, 106) in [box[::2] for box, _ in listed(FAR_SHORE, *jetty, ((100, 78, 106, 86), BLACK))]


def test_clumps_of_trees_on_a_low_far_shore_are_land_and_a_boat_before_it_is_not():
    shore, clumps = ((0, 78, 256, 80), GREY), [((left, 75, left + 8, 80), GREY) for left in range(10, 200, 24)]
    assert [box[::2] for box, _ in listed(shore, *clumps, ((220, 75, 228, 80), BLACK))] == [(220, 228)]


def test_a_ship_wider_than_half_the_frame_is_an_obstacle():
    assert [box for box, _ in listed(((40, 45, 210, 80), GREY))] == [(40, 45, 210, 80)]


def test_a_tree_line_that_the_mask_breaks_up_is_land():
    assert listed(*(((left, 72, left + 27, 80), LEAVES) for left in range(5, 240, 30))) == []


def test_bushes_that_reach_into_the_water_are_land():
    assert listed(FAR_SHORE, *(((left, 78, left + 8, 84), LEAVES) for left in range(10, 240, 30))) == []


@pytest.mark.parametrize("light", [0.75, 1.0])
def test_each_paint_has_its_name(light):
    paints = {"red": RED, "green": GREEN, "yellow": YELLOW, "orange": ORANGE, "blue": BLUE}
    paints |= {"white": WHITE, "black": BLACK, None: GREY}
    buoys = [((10 + 30 * n, 120, 16 + 30 * n, 126), np.multiply(p, light)) for n, p in enumerate(paints.values())]
    assert [colour for _, colour in listed(*buoys)] == list(paints)


def test_a_buoy_of_both_sides_colours_has_none():
    assert listed(((100, 120, 112, 124), RED), ((100, 124, 112, 130), GREEN)) == [((100, 120, 112, 130), None)]


def test_green_water_in_a_loose_mask_does_not_make_a_buoy_green():
    lagoon = (130, 160, 50)
    [(_, colour)] = listed(((100, 120, 110, 130), lagoon), ((103, 123, 107, 127), GREY), sea=lagoon)
    assert colour is None


def test_rendered_buoys_get_their_colours_through_the_network():
    named = []
    with Detector(threads=1) as detector:
        for frame, _, _, placed in rocking_course(3):
            obstacles = sorted(detector.detect(frame).obstacles, key=lambda obstacle: obstacle.box_xyxy)
            colours = [obstacle.colour for obstacle in obstacles if obstacle.colour in ("red", "green")]
            (red_deg, _), (green_deg, _) = placed[:2]
            named.append(colours == (["red", "green"] if red_deg < green_deg else ["green", "red"]))
    assert all(named)
