"""What users stored with the release still opens whole. released/README.md says how the files were made."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import pytest

from inference.gpu import tensorrt_double
from shorelinenet import Detector
from shorelinenet.config.boat import load_boat
from shorelinenet.inference.choice import open_backend
from shorelinenet_train import BUNDLED_WEIGHTS

EDITORS = ["nano", "notepad", "notepad-ansi", "powershell", "word-processor"]
TRAINING = "--data lake --epochs 5 --size 192x128 --batch-size 4 --learning-rate 0.001"


@pytest.fixture(autouse=True)
def in_the_users_folder(tmp_path, monkeypatch):
    with zipfile.ZipFile(Path(__file__).parent / "released/files.zip") as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def assert_answers_as_released(backend, name, tolerance):
    """`tolerance` is a share of the scores' spread."""
    with np.load("models/answers.npz") as answers:
        released = answers[name].astype(np.float32)
        assert np.abs(backend.infer(answers["rgb"]) - released).mean() < tolerance * released.std()


@pytest.mark.parametrize("name", ["model.tflite", "model.onnx", "model.int8.onnx", "model.qdq.onnx", "model.fp16.onnx"])
def test_an_exported_model_gives_the_same_scores_and_a_mask_that_follows_them(name):
    with Detector(Path("models", name), threads=1) as detector, np.load("models/answers.npz") as answers:
        assert_answers_as_released(detector.backend, name, 0.02)  # int8 kernels differ a little between processors
        rows, columns, _ = answers[name].shape
        mask = cv2.resize(detector.detect(cv2.imread("lake/images/0.jpg")).mask, (columns, rows), interpolation=0)
        assert (mask == answers[name].argmax(axis=2)).mean() > 0.9


def test_a_portable_graph_still_becomes_an_engine(tmp_path):
    with tensorrt_double(tmp_path), open_backend(Path("models/model.qdq.onnx"), "tensorrt") as backend:
        assert_answers_as_released(backend, "model.qdq.onnx", 0.02)


def test_a_checkpoint_gives_the_same_scores():
    from shorelinenet_train.models import networks

    backend = networks.KerasBackend(networks.load_model(Path("from-imagenet/last.keras")))
    assert_answers_as_released(backend, "model.onnx", 0.001)


@pytest.mark.parametrize("stage", ["", "-measured"], ids=["as typed", "after shoreline-mount"])
@pytest.mark.parametrize("editor", EDITORS)
def test_a_boat_file_means_what_it_meant(editor, stage):
    released = json.loads(Path("boats/readings.json").read_text())[editor + stage]
    boat = load_boat(f"boats/{editor}{stage}.toml")
    camera = released.pop("camera")
    assert boat.camera.lens.focal_xy == pytest.approx(camera.pop("lens"))
    assert camera.items() <= asdict(boat.camera).items()
    assert boat.hull.mean() == pytest.approx(released.pop("hull"))
    assert {key: getattr(boat, key) for key in released} == released


def saved_state(run):
    with np.load(run / "resume.npz") as state:
        return dict(state)


def as_if_installed_here(run):
    """A run names the bundled weights by their path, which an upgrade in place leaves as it was."""
    state = saved_state(run)
    state["identity"] = json.dumps(json.loads(str(state["identity"])) | {"init": str(BUNDLED_WEIGHTS)})
    np.savez(run / "resume.npz", **state)


@pytest.mark.parametrize(("folder", "options"), [("from-imagenet", ""), ("from-bundled", "--init bundled")])
def test_an_interrupted_run_resumes_with_the_same_command(folder, options):
    from shorelinenet_train.commands import train
    from shorelinenet_train.models import networks

    run = Path(folder)
    if "bundled" in options:
        as_if_installed_here(run)
    earlier_record = json.loads((run / "history.json").read_text())
    earlier_weights = networks.load_model(run / "last.keras").get_weights()

    assert train.main(f"{TRAINING} {options} --out {folder}".split()) == 0

    *kept, last = json.loads((run / "history.json").read_text())
    assert (kept, last["step"]) == (earlier_record, 10)
    weights = networks.load_model(run / "last.keras").get_weights()
    changes = [np.abs(new - old).max() for new, old in zip(weights, earlier_weights, strict=True)]
    assert 0 < max(changes) < 0.05  # one last step from where it stopped, not a new start
