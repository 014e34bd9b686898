"""The bundled fast model stands in for the large one here, which tests/system runs."""

import json
import shutil

import cv2
import numpy as np
import pytest

from shorelinenet import OBSTACLE, WATER
from shorelinenet.commands import run
from shorelinenet.core.images import read_image
from shorelinenet.inference.choice import BUNDLED_TFLITE
from shorelinenet_train.commands import label
from shorelinenet_train.data.datasets import open_data_set
from shorelinenet_train.data.mask_files import read_mask_values, write_mask
from shorelinenet_train.labelling.footage import survey


def label_into(out, *footage, frames=3):
    options = ["--out", out, "--frames", frames, "--model", BUNDLED_TFLITE, "--threads", 1]
    return label.main([*map(str, footage), *map(str, options)])


def write_video(path, frames):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, frames[0].shape[1::-1])
    for frame_bgr in frames:
        video.write(frame_bgr)
    video.release()
    return path


@pytest.fixture
def pictures(rendered_set):
    return [read_image(path) for path in sorted((rendered_set / "images").iterdir())]


def test_a_folder_of_images_becomes_a_data_set_with_a_sheet(rendered_set, tmp_path):
    assert label_into(tmp_path / "set", rendered_set / "images") == 0
    data_set = open_data_set(tmp_path / "set")
    assert (len(data_set.train), data_set.is_model_labelled) == (3, True)
    for sample in data_set.train:
        truth = read_mask_values(rendered_set / "masks" / sample.mask_path.name)
        assert ((sample.read_label() == WATER) == (truth == WATER)).mean() > 0.95
    assert read_image(tmp_path / "set/sheet.jpg").shape[1] == 1920


def test_a_folder_of_trips_and_videos_gives_frames_of_each_but_no_dark_one(pictures, tmp_path):
    footage = tmp_path / "footage"
    footage.mkdir()
    write_video(footage / "é 1.avi", [pictures[0], pictures[0] // 30, pictures[2]])
    outing = write_video(tmp_path / "outing.avi", pictures[4:6])
    assert run.main(["--input", str(outing), "--record", str(footage), "--threads", "1"]) == 0
    assert label_into(tmp_path / "set", footage, frames=9) == 0
    names = sorted(json.loads((tmp_path / "set/model-labelled.json").read_text()))
    assert [name[:5] for name in names[:2]] == ["trip-"] * 2
    assert names[2:] == ["é_1-000000", "é_1-000002"]


def test_a_second_run_adds_frames_and_leaves_corrections_and_deletions_alone(rendered_set, tmp_path):
    out = tmp_path / "set"
    label_into(out, rendered_set / "images")
    corrected, outlined, deleted = open_data_set(out).train
    write_mask(np.where(np.arange(512) < 9, OBSTACLE, corrected.read_label()).astype(np.uint8), corrected.mask_path)
    outlines = outlined.image_path.with_suffix(".json")
    outlines.write_text(outlines.read_text().replace('"sky"', '"not water"'))
    deleted.image_path.unlink()
    files = {path: path.read_bytes() for folder in ("images", "masks") for path in (out / folder).iterdir()}
    assert label_into(out, rendered_set / "images", frames=8) == 0
    assert {path: path.read_bytes() for path in files} == files
    assert len(open_data_set(out).train) == 7
    assert not deleted.image_path.exists()


def test_long_footage_is_surveyed_evenly_in_bounded_memory(pictures, tmp_path):
    video = write_video(tmp_path / "long.avi", [cv2.resize(pictures[0], (128, 96))] * 100)
    assert [round(still.time_s * 10) for still in survey([video], 5)] == list(range(0, 100, 16))


def test_mistakes_get_one_line_and_write_nothing(rendered_set, pictures, tmp_path, capsys):
    by_hand = shutil.copytree(rendered_set, tmp_path / "by hand")
    night = write_video(tmp_path / "night.avi", [pictures[0] // 30])
    for out, footage, message in [
        (by_hand, rendered_set / "images", "choose a new --out"),
        (tmp_path / "set", tmp_path / "gone.mp4", "gone.mp4 does not exist"),
        (tmp_path / "set", night, "too dark"),
    ]:
        assert label_into(out, footage) == 1
        assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "set").exists()
    assert sorted(path.name for path in by_hand.iterdir()) == ["images", "masks"]
