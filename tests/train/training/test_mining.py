from types import SimpleNamespace

import cv2
import numpy as np

from shorelinenet import OBSTACLE, WATER
from shorelinenet_train.augment.views import random_view
from shorelinenet_train.data.labels import OBJECT
from shorelinenet_train.training.mining import Spot, hard_spots
from shorelinenet_train.training.prepare import Prepared


def coast():
    label = np.full((96, 128), WATER, np.uint8)
    label[:30] = OBSTACLE
    return label


def spots_of(label, mask, folder):
    frame = Prepared(folder / "frame.png", folder / "label.png")
    cv2.imwrite(str(frame.image_path), np.zeros((*label.shape, 3), np.uint8))
    cv2.imwrite(str(frame.label_path), label)
    detector_double = SimpleNamespace(detect=lambda _: SimpleNamespace(mask=mask))
    return hard_spots(detector_double, [frame])


def test_misses_false_obstacles_and_holes_in_land_are_hard_spots(tmp_path):
    label, mask = coast(), coast()
    label[50:55, 10:15] = label[50:55, 30:35] = OBJECT
    mask[50:55, 30:35] = mask[70:73, 80:83] = OBSTACLE
    mask[10:15, 60:65] = WATER
    assert spots_of(label, mask, tmp_path) == [[Spot(0, 12, 52)], [Spot(0, 62, 12), Spot(0, 81, 71)]]


def test_a_shoreline_two_pixels_off_is_no_hard_spot(tmp_path):
    mask = coast()
    mask[:32] = OBSTACLE
    assert spots_of(coast(), mask, tmp_path) == []


def test_a_view_of_a_near_object_holds_it_and_often_only_its_top():
    label, rng = coast(), np.random.default_rng(0)
    label[70:86, 60:70] = OBJECT
    pair = np.zeros((96, 128, 3), np.uint8), label
    views = [random_view(pair, (128, 96), (64, 64), rng, np.array([64, 78]))[1] == OBJECT for _ in range(40)]
    assert all(view.any() for view in views)
    assert 15 < sum(view[-1].any() and not view[:-12].any() for view in views) < 35
