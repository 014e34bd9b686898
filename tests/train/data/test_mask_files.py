import cv2
import numpy as np
import pytest
from PIL import Image

from shorelinenet import OBSTACLE, SKY, WATER, ShorelineError
from shorelinenet_train.data.labels import LARS_RGB, MODD_RGB
from shorelinenet_train.data.mask_files import WHITE, read_mask_values, write_mask

VOC_RGB = ((0, 0, 0), (128, 0, 0), (0, 128, 0))


def open_sea_with_a_buoy(seed):
    left, right, x = np.random.default_rng(seed).integers(40, 80, 3).tolist()
    label = np.full((192, 256), WATER, np.uint8)
    cv2.fillPoly(label, [np.array([(0, 0), (256, 0), (256, right), (0, left)])], (SKY,))
    return cv2.circle(label, (x, 140), 6, (OBSTACLE,), cv2.FILLED)


def saved(pixels, path, **options):
    Image.fromarray(pixels).save(path, **options)
    return path


@pytest.mark.parametrize("colours", [MODD_RGB, LARS_RGB, VOC_RGB])
@pytest.mark.parametrize("softness_px", [0.6, 2.5])
def test_a_soft_brush_moves_no_edge_and_puts_no_obstacle_on_the_horizon(tmp_path, colours, softness_px):
    label = open_sea_with_a_buoy(round(softness_px))
    painted = cv2.GaussianBlur(np.uint8(colours)[label], (0, 0), softness_px)
    mask = read_mask_values(saved(painted, tmp_path / "m.png"))
    assert (mask != label).sum() < 40
    assert not (mask[:120] == OBSTACLE).any()
    assert mask[140].min() == OBSTACLE


@pytest.mark.parametrize("name", ["m.png", "m.jpg"])
def test_soft_white_on_black(tmp_path, name):
    water = np.uint8(open_sea_with_a_buoy(1) == WATER) * WHITE
    assert (read_mask_values(saved(cv2.GaussianBlur(water, (0, 0), 1.5), tmp_path / name)) != water).sum() < 40


@pytest.mark.parametrize("hidden_level", [0, 255])
@pytest.mark.parametrize("opacity", [255, 128])
@pytest.mark.parametrize("channels", [1, 3])
def test_white_on_a_clear_layer_is_water_where_it_shows(tmp_path, hidden_level, opacity, channels):
    water = np.uint8(open_sea_with_a_buoy(2) == WATER)
    layer = np.dstack([np.uint8(np.where(water, 255, hidden_level))] * channels + [water * opacity])
    assert np.array_equal(read_mask_values(saved(layer, tmp_path / "m.png")), water * WHITE)


@pytest.mark.parametrize(
    ("colours", "message"),
    [
        ([(0, 0, 255), (255, 0, 0), (0, 255, 0)], r"no known class, \[\(0, 0, 255\)\]"),
        ([128, 255, 0], r"unknown values \[128\]"),
        ([7, 1, 2], r"unknown values \[7\]"),
        ([(0, 0, 0, 0), (0, 0, 0, 255), (0, 0, 0, 0)], "black on a clear layer"),
    ],
)
def test_a_small_patch_of_another_colour_is_no_soft_edge(tmp_path, colours, message):
    with pytest.raises(ShorelineError, match=message):
        read_mask_values(saved(np.uint8(colours)[open_sea_with_a_buoy(3)], tmp_path / "m.png"))


@pytest.mark.parametrize("values", [(0, 1, 2, 3, 4), (1, 4), (1,), (4,), (3,)])
def test_our_own_masks_survive_an_editor_that_saves_them_as_rgb(tmp_path, values):
    label = np.random.default_rng(0).choice(np.uint8(values), (24, 32))
    write_mask(label, tmp_path / "m.png")
    assert np.array_equal(read_mask_values(tmp_path / "m.png"), label)
    if values != (4,):  # all black, which in RGB could be anything
        Image.open(tmp_path / "m.png").convert("RGB").save(tmp_path / "rgb.png")
        assert np.array_equal(read_mask_values(tmp_path / "rgb.png"), label)
