import cv2
import numpy as np
import pytest

from shorelinenet import OBSTACLE, SKY, WATER
from shorelinenet.scene.extraction import extract_scene


def coast(land_rows=(60, 80)):
    mask = np.full((192, 256), WATER, np.uint8)
    mask[: land_rows[0]] = SKY
    mask[land_rows[0] : land_rows[1]] = OBSTACLE
    return mask


def scene_of(mask, *boxes, size_wh=None, hull=None):
    mask = mask.copy()
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = OBSTACLE
    return extract_scene(4 * np.eye(3, dtype=np.float32)[mask], size_wh or mask.shape[::-1], hull)


def boxes_of(scene):
    return sorted(obstacle.box_xyxy for obstacle in scene.obstacles)


def test_a_plain_coast_has_a_shoreline_in_frame_pixels_and_no_obstacle():
    scene = scene_of(coast(), size_wh=(1280, 768))
    assert scene.shoreline == pytest.approx(np.array([[0, 320], [1279, 320]]), abs=0.01)
    assert scene.obstacles == []
    assert scene.mask.shape == (768, 1280)
    assert scene.mask[[239, 240, 319, 320], 7].tolist() == [SKY, OBSTACLE, OBSTACLE, WATER]


@pytest.mark.parametrize(
    "box",
    [(100, 120, 103, 123), (0, 120, 20, 140), (236, 120, 256, 140), (90, 170, 120, 192), (20, 120, 230, 150)],
    ids=["buoy", "left edge", "right edge", "bottom edge", "wide barge"],
)
def test_what_floats_is_boxed_exactly(box):
    scene = scene_of(coast(), box)
    assert boxes_of(scene) == [box]
    assert 0.9 < scene.obstacles[0].score < 0.98


@pytest.mark.parametrize(("left", "right"), [(100, 130), (0, 30), (226, 256), (70, 180), (100, 104)])
def test_a_boat_that_overlaps_the_shoreline_is_an_obstacle(left, right):
    [box] = boxes_of(scene_of(coast(), (left, 70, right, 95)))
    assert (box[0], box[2], box[3]) == (left, right, 95)
    assert 70 <= box[1] <= 82


@pytest.mark.parametrize("box", [(100, 60, 130, 84), (100, 70, 130, 80), (0, 40, 30, 100)])
def test_a_boat_against_the_sky_is_boxed_whole(box):
    assert boxes_of(scene_of(coast((80, 80)), box)) == [box]


def test_a_pole_does_not_erase_half_the_water():
    scene = scene_of(coast(), (60, 0, 66, 192), (20, 120, 24, 124), (200, 120, 204, 124))
    assert [box[0] for box in boxes_of(scene)] == [20, 60, 200]
    assert scene.shoreline[[0, -1]] == pytest.approx(np.array([[0, 80], [255, 80]]), abs=0.01)


def test_no_water_means_no_shoreline():
    scene = scene_of(coast((60, 192)))
    assert scene.shoreline.shape == (0, 2)
    assert scene.obstacles == []


def test_a_puddle_in_the_sky_is_not_navigable():
    mask = coast()
    mask[10:30, 100:200] = WATER
    assert scene_of(mask).shoreline[:, 1] == pytest.approx(80, abs=0.01)


def test_sky_in_the_water_is_in_the_way():
    mask = coast()
    mask[120:130, 50:60] = SKY
    assert boxes_of(scene_of(mask)) == [(50, 120, 60, 130)]


def test_river_banks_are_shore_and_not_boxes():
    mask = coast((60, 192))
    cv2.fillConvexPoly(mask, np.array([[110, 80], [140, 80], [255, 150], [255, 191], [0, 191], [0, 170]]), WATER)
    assert boxes_of(scene_of(mask, (120, 130, 125, 135))) == [(120, 130, 125, 135)]


def test_the_own_hull_is_no_obstacle():
    hull = np.zeros((192, 256), bool)
    hull[160:, 100:150] = True
    assert boxes_of(scene_of(coast(), (100, 160, 150, 192), (30, 100, 34, 104), hull=hull)) == [(30, 100, 34, 104)]


def test_a_tie_is_not_water():
    scene = extract_scene(np.zeros((8, 8, 3), np.float32), (16, 16))
    assert (scene.mask == OBSTACLE).all()


@pytest.mark.parametrize("seed", range(25))
def test_buoys_are_found_under_any_roll(seed):
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((192, 256))
    below = rows - 60 - (columns - 128) * np.tan(np.radians(rng.uniform(-15, 15)))
    mask = np.select([below > 0, below > -rng.integers(0, 2) * 15], [WATER, OBSTACLE], SKY).astype(np.uint8)
    buoys = [(x, y, x + 4, y + 3) for x in range(5, 250, 40) for y in rng.integers(105, 185, 1).tolist()]
    assert boxes_of(scene_of(mask, *buoys)) == buoys


@pytest.mark.parametrize("seed", range(25))
def test_any_scores_give_results_inside_the_frame(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(1, 700, 2).tolist()
    scores = cv2.resize(rng.standard_normal((*rng.integers(1, 40, 2), 3), np.float32), (64, 48))
    scene = extract_scene(scores, (width, height), None, rng.integers(0, 256, (height, width, 3), np.uint8))
    assert scene.mask.shape == (height, width)
    assert ((scene.shoreline >= 0) & (scene.shoreline < (width, height))).all()
    assert (np.diff(scene.shoreline[:, 0]) >= 0).all()
    for left, top, right, bottom in boxes_of(scene):
        assert 0 <= left < right <= width
        assert 0 <= top < bottom <= height


def test_a_hazy_strip_on_the_horizon_is_no_obstacle_and_hides_none():
    assert boxes_of(scene_of(coast((80, 80)), (30, 79, 90, 80))) == []
    assert boxes_of(scene_of(coast((78, 80)), (100, 70, 120, 80))) == [(100, 70, 120, 80)]


def test_a_far_boat_half_out_of_the_frame_is_an_obstacle_and_a_headland_is_not():
    assert boxes_of(scene_of(coast((80, 80)), (0, 72, 14, 80), (180, 60, 256, 80))) == [(0, 72, 14, 80)]


def test_pieces_of_one_thing_share_a_box_and_neighbours_do_not():
    pieces = (100, 120, 110, 130), (112, 124, 116, 134), (120, 120, 124, 124)
    assert boxes_of(scene_of(coast(), *pieces)) == [(100, 120, 116, 134), (120, 120, 124, 124)]


def test_a_far_boat_that_only_bumps_the_shoreline_is_an_obstacle():
    [(left, top, right, bottom)] = boxes_of(scene_of(coast(), (100, 80, 105, 81)))
    assert (left, right, bottom) == (100, 105, 81)
    assert 76 <= top < 80


def test_a_pool_that_ends_at_the_own_hull_is_navigable():
    mask, hull = coast(), np.zeros((192, 256), bool)
    hull[170:] = True
    scene = scene_of(mask, (0, 150, 14, 160), (10, 150, 14, 170), hull=hull)
    assert scene.navigable[160:170, :10].all()
    assert not scene_of(mask, (0, 150, 14, 160), (10, 150, 14, 170), (0, 170, 14, 175)).navigable[160:170, :10].any()
