import cv2
import numpy as np
import pytest

from shorelinenet import OBSTACLE, SKY, WATER
from shorelinenet.scene.margins import Margins


def coastal_logits(rng):
    """Sky, hills and water with a few buoys, so that some rows hold an edge and many do not."""
    classes = np.full((192, 256), WATER, np.uint8)
    shore = rng.integers(20, 150)
    classes[:shore] = OBSTACLE
    classes[np.arange(192)[:, None] < shore - 8 + 8 * np.sin(np.arange(256) / 20)] = SKY
    for x, y in rng.integers((0, shore), (256, 192), (3, 2)):
        classes[y : y + rng.integers(1, 6), x : x + 5] = OBSTACLE
    return np.eye(3, dtype=np.float32)[classes] * rng.uniform(0.5, 6, (192, 256, 1)).astype(np.float32)


@pytest.mark.parametrize("size_wh", [(1280, 720), (640, 427), (512, 384), (1920, 1080), (100, 48), (1, 1)])
@pytest.mark.parametrize("seed", range(4))
def test_enlarging_in_bands_gives_the_mask_of_enlarging_everything(seed, size_wh):
    margins = Margins.from_logits(coastal_logits(np.random.default_rng(seed)))
    water, sky = (cv2.resize(levels.astype(np.float32), size_wh) for levels in margins[:2])
    expected = np.select([water > 0, sky > 0], [WATER, SKY], OBSTACLE)
    beyond_rounding = (np.abs(water) > 1.5) & ((np.abs(sky) > 1.5) | (water > 0))
    assert np.array_equal(margins.mask(size_wh)[beyond_rounding], expected[beyond_rounding])


def test_int8_and_float_scores_give_the_same_margins_and_neither_wraps_around():
    levels = np.random.default_rng(0).integers(-128, 128, (24, 32, 3)).astype(np.int8)
    quantised, exact = Margins.from_int8(levels, 1 / 16), Margins.from_logits(levels / np.float32(16))
    assert np.array_equal(quantised.water, exact.water)
    assert np.array_equal(quantised.sky, exact.sky)
    assert np.array_equal(quantised.water > 0, levels[..., WATER] > levels[..., [OBSTACLE, SKY]].max(axis=2))
