import numpy as np
import pytest

from shorelinenet import OBSTACLE, SKY, WATER
from shorelinenet_train.data.labels import IGNORE, NOT_WATER
from shorelinenet_train.evaluation.figures import PooledFigures, score_frame


def seascape():
    label = np.full((100, 100), WATER, np.uint8)
    label[:30], label[30:40] = SKY, OBSTACLE
    return label


def figures(label, mask, boxes=()):
    pooled = PooledFigures()
    pooled.add(score_frame(label, mask, boxes))
    return pooled.figures()


def test_iou_and_edge_error_when_the_land_reaches_two_rows_too_far():
    mask = seascape()
    mask[40:42] = OBSTACLE
    result = figures(seascape(), mask)
    assert result["miou"] == pytest.approx(100 * (10 / 12 + 58 / 60 + 1) / 3)
    assert result["edge_error_px"] == 2
    assert result["false_per_frame"] == 0  # within the 4-pixel margin


def test_ignored_pixels_cost_nothing_and_take_the_nearest_class():
    label = seascape()
    label[38:42] = IGNORE
    result = figures(label, seascape())
    assert (result["miou"], result["edge_error_px"]) == (100, 0)


def test_found_missed_false_and_boxed():
    label, mask = seascape(), seascape()
    label[50:54, 10:14] = label[50:54, 30:34] = OBSTACLE
    label[10:14, 10:14] = label[90, 90:93] = OBSTACLE  # a bird, and three pixels: neither is an object
    mask[50:52, 10:14] = mask[50, 30:34] = OBSTACLE  # half of one, a quarter of the other
    mask[70:72, 50:52], mask[70, 60:63] = SKY, OBSTACLE  # four false pixels, and three
    result = figures(label, mask, [(0, 40, 24, 64), (20, 40, 45, 64)])  # 576 px is the most for a 4x4 object
    assert [result[key] for key in ("objects", "found", "boxed", "false_per_frame")] == [2, 1, 1, 1]
    assert result["obstacle_f1"] == 50


def test_water_only_labels_give_only_the_figures_of_water():
    label = np.where(seascape() == WATER, WATER, NOT_WATER).astype(np.uint8)
    mask = seascape()
    mask[20:] = WATER
    assert figures(label, mask) == {"frames": 1, "water_iou": 75, "edge_error_px": 20, "false_per_frame": 0}
