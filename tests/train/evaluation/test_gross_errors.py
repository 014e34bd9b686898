"""Land ahead and false stops."""

import json

import cv2
import numpy as np
import pytest

from shorelinenet import OBSTACLE, SKY, WATER, Detector
from shorelinenet.inference.backends.base import Backend
from shorelinenet.synthetic import sample_frames
from shorelinenet_train.commands.evaluate import main
from shorelinenet_train.data.datasets import open_data_set
from shorelinenet_train.evaluation.false_stops import false_stops
from shorelinenet_train.evaluation.land_ahead import land_ahead, land_window


class FixedMaskDouble(Backend):
    """Answers every frame with sky down to `horizon_row`, then water, with or without a rock close by."""

    name = "double"
    input_size_wh = (512, 384)

    def __init__(self, horizon_row, has_rock=False):
        self.mask = np.full((192, 256), WATER)
        self.mask[:horizon_row] = SKY
        if has_rock:
            self.mask[140:160, 120:140] = OBSTACLE

    def infer(self, rgb):
        return 8 * np.eye(3, dtype=np.float32)[self.mask]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "sea.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (512, 384))
    frame_bgr, _ = next(sample_frames(1, (512, 384), seed=3))
    for shift_px in range(8):
        writer.write(np.roll(frame_bgr, 5 * shift_px, axis=1))
    writer.release()
    return path


def test_the_land_window_is_the_lowest_and_then_the_tallest():
    label = np.full((384, 512), WATER, np.uint8)
    label[:160], label[:300, :160] = OBSTACLE, OBSTACLE
    assert land_window(label) == np.s_[180:300, 0:160]


@pytest.mark.parametrize("land_rows", [95, 384])
def test_too_little_land_or_no_water_gives_no_window(land_rows):
    label = np.full((384, 512), WATER, np.uint8)
    label[:land_rows] = OBSTACLE
    assert land_window(label) is None


@pytest.mark.parametrize(("horizon_row", "percent"), [(150, 100), (157, 0)])
def test_land_ahead_fails_above_a_fifth_of_water(rendered_set, horizon_row, percent):
    figures = land_ahead(Detector(FixedMaskDouble(horizon_row)), open_data_set(rendered_set).train)
    assert figures["land_ahead_percent"] == percent


def test_a_rock_close_by_is_a_stop_and_open_water_is_none(clip):
    assert false_stops(Detector(FixedMaskDouble(96)), clip)["false_stops"] == 0
    assert false_stops(Detector(FixedMaskDouble(96, has_rock=True)), clip)["false_stops"] >= 6


def test_the_command_gives_both_figures(rendered_set, clip, tmp_path):
    assert main(["--data", str(rendered_set), "--data", str(clip), "--out", str(tmp_path)]) == 0
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert figures["rendered"]["land_windows"] > 0
    assert figures["sea.avi"]["frames"] == 8
