"""The product as a boat gets it: outside the checkout, with no extras."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2
import pytest

from shorelinenet import Detector
from shorelinenet_train.data.datasets import open_data_set
from shorelinenet_train.evaluation.figures import PooledFigures, score_frame
from shorelinenet_train.evaluation.scoring import evaluate

ROOT = Path(__file__).parents[2]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "-q", *arguments], check=True)


def install(requirement, folder):
    uv("venv", "-p", sys.executable, folder)
    uv("pip", "install", "-p", folder, requirement)
    assert not list(folder.glob("lib/*/site-packages/tensorflow*"))
    return folder / "bin"


def run(command, *arguments):
    return subprocess.run([command, *arguments], capture_output=True, text=True, cwd=command.parent)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--wheel", "-o", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def commands(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("installed") / "venv")


def test_the_wheel_is_under_10_mb_even_unpacked(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert sum(entry.file_size for entry in archive.infolist()) < 10_000_000


def test_an_install_from_a_git_url_runs(rendered_set, tmp_path):
    commands = install(f"git+{ROOT.as_uri()}", tmp_path / "venv")
    result = run(commands / "shoreline-run", "--input", rendered_set / "images", "--jsonl", "-")
    assert [json.loads(line)["status"] for line in result.stdout.splitlines()] == ["ok"] * 8


@pytest.mark.parametrize(("name", "extra"), [("shoreline-train", "train"), ("shoreline-eval", "eval")])
def test_a_command_that_needs_an_extra_names_it(commands, rendered_set, tmp_path, name, extra):
    result = run(commands / name, "--data", rendered_set, "--out", tmp_path)
    [line] = result.stderr.splitlines()
    assert (result.returncode, f"'.[{extra}]'" in line) == (1, True)


@pytest.mark.parametrize(("target", "cure"), [("tflite", "'.[export]'"), ("tensorrt", "onnx onnxruntime")])
def test_export_names_the_one_install_that_its_target_needs(commands, tmp_path, target, cure):
    result = run(commands / "shoreline-export", "--target", target, "--out", tmp_path)
    [line] = result.stderr.splitlines()
    assert (result.returncode, f"pip install {cure}" in line) == (1, True)


def test_the_bundled_model_keeps_its_accuracy_on_mastr1325(commands, real_data, tmp_path):
    samples = open_data_set(real_data / "mastr1325").val
    (tmp_path / "frames").mkdir()
    for sample in samples:
        (tmp_path / "frames" / sample.image_path.name).symlink_to(sample.image_path)
    outputs = "--masks", tmp_path / "masks", "--jsonl", "-"
    result = run(commands / "shoreline-run", "--input", tmp_path / "frames", *outputs)
    records = {record["source"]: record for record in map(json.loads, result.stdout.splitlines())}
    pooled = PooledFigures()
    for sample in samples:
        mask = cv2.imread(str(tmp_path / "masks" / f"{sample.image_path.stem}.png"), cv2.IMREAD_UNCHANGED)
        boxes = [obstacle["box_xyxy"] for obstacle in records[sample.image_path.name]["obstacles"]]
        pooled.add(score_frame(sample.read_label(), mask, boxes))
    figures = pooled.figures()
    assert figures["objects"] == 185
    floors = {"miou": 98.1, "obstacle_f1": 76, "found": 148, "boxed": 135}
    assert all(figures[name] >= floor for name, floor in floors.items()), figures
    assert figures["false_per_frame"] <= 0.35
    assert figures["edge_error_px"] <= 1.9


@pytest.mark.parametrize(("name", "floor"), [("usvinland", 98.5), ("dasha-river", 95), ("varied-water", 90)])
def test_the_bundled_model_keeps_its_accuracy_inland(real_data, name, floor):
    with Detector() as detector:
        assert evaluate(detector, open_data_set(real_data / name).val)["water_iou"] >= floor
