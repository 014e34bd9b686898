"""Train, export and run, through the commands that users type."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from shorelinenet_train.commands.train import main as train
from shorelinenet_train.models.networks import load_model


def command(name, *arguments):
    return [Path(sys.executable).with_name(name), *map(str, arguments)]


def test_a_killed_fine_tuning_resumes_exports_and_runs(rendered_set, tmp_path, capsys):
    data, out = shutil.copytree(rendered_set, tmp_path / "water only"), tmp_path / "run"
    for path in (data / "masks").iterdir():
        cv2.imwrite(str(path), np.uint8(255) * (cv2.imread(str(path), 0) == 1))
    arguments = ["--data", str(data), "--out", str(out), "--init", "bundled", "--epochs", "8", "--batch-size", "2"]
    with subprocess.Popen(command("shoreline-train", *arguments), stderr=subprocess.DEVNULL) as first:
        while not (out / "resume.npz").exists():
            assert first.poll() is None
            time.sleep(0.02)
        first.kill()
    resumed = subprocess.run(command("shoreline-train", *arguments), capture_output=True, text=True, check=True)
    assert "resuming at step" in resumed.stderr
    assert resumed.stdout == ""
    history = json.loads((out / "history.json").read_text())
    assert len(history) == len({entry["step"] for entry in history}) == 11
    assert cv2.imread(str(out / "curves.png")) is not None

    assert train([*arguments, "--seed", "2"]) == 1
    assert "holds another run (seed was 1)" in capsys.readouterr().err

    with np.load(out / "resume.npz") as state:
        np.savez(out / "other.npz", **{**state, "arr_0": np.zeros(1)})
    (out / "other.npz").replace(out / "resume.npz")
    assert train(arguments) == 1
    assert "begun with another network" in capsys.readouterr().err

    export = ["--target", "tflite", "--model", out / "model.keras", "--calibration", data / "images", "--out", out]
    subprocess.run(command("shoreline-export", *export), check=True)
    run = ["--engine", out / "model.tflite", "--input", data / "images", "--masks", out / "masks"]
    subprocess.run(command("shoreline-run", *run), check=True)
    agreement = [cv2.imread(str(out / "masks" / p.name)) == cv2.imread(str(p)) for p in rendered_set.glob("masks/*")]
    assert np.mean(agreement) > 0.95  # on all three classes, though it was tuned on water alone


def test_training_from_imagenet_learns(rendered_set, tmp_path):
    arguments = ["--data", str(rendered_set), "--out", str(tmp_path), "--size", "128x128", "--epochs", "120"]
    assert train(arguments) == 0
    history = json.loads((tmp_path / "history.json").read_text())
    assert history[-1]["loss"] < 0.7 * history[0]["loss"]
    assert load_model(tmp_path / "last.keras").output_shape == (None, 64, 64, 3)


def test_a_large_network_grows_from_the_fast_one_and_keeps_its_encoder_out_of_its_file(rendered_set, tmp_path):
    options = ["--arch", "large", "--size", "192x192", "--epochs", "4", "--batch-size", "2"]
    assert train(["--data", str(rendered_set), "--out", str(tmp_path), *options]) == 0
    model = load_model(tmp_path / "last.keras")
    assert model.get_layer("context_head").get_weights()[0].any()  # it starts at zero
    assert model.count_params() < 2_000_000
