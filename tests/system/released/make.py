"""Writes files.zip with the released commit, whose packages must come first on PYTHONPATH. See README.md."""

import json
import os
import tempfile
import zipfile
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import cv2
import keras
import numpy as np
from shorelinenet.backends.choice import open_backend
from shorelinenet.boat import load_boat
from shorelinenet.resize import network_input

from shorelinenet.commands import mount
from shorelinenet.synthetic import sample_frames
from shorelinenet_export.command import main as export
from shorelinenet_train import mobilenet, training
from shorelinenet_train.commands import train

ARCHIVE = Path(__file__).resolve().with_name("files.zip")
SIZE_WH = (192, 128)
TRAINING = ["--data", "lake", "--epochs", "5", "--size", "192x128", "--batch-size", "4", "--learning-rate", "0.001"]
LIVE_LAYERS = ("stem", "block_0_", "skip_0", "detail", "fuse", "head")
MODELS = ("model.tflite", "model.onnx", "model.int8.onnx", "model.qdq.onnx", "model.fp16.onnx")

BOAT = """# M\u00e5ken, tilted 5\u00b0 down
[camera]
height_m = 1.2
hfov_deg = 85
pitch_deg = -5
yaw_deg = 2
latency_s = 0.08
[hull]
mask = "pictures/new hull.png"
[scan]
min_range_m = 0.8
max_range_m = 25
[mavlink]
when_blind = "silence"
[ros2]
frame_id = "bow_camera"
"""
TYPESET = BOAT.replace('= "', "= \u201c").replace('"', "\u201d").replace("-", "\u2212").replace(" =", "\u00a0=")
BOAT_BY_EDITOR = {
    "nano": BOAT.encode(),
    "notepad": BOAT.replace("/", "\\").replace("\n", "\r\n").encode("utf-8-sig"),
    "notepad-ansi": BOAT.replace("\n", "\r\n").encode("cp1252"),
    "powershell": BOAT.replace("\n", "\r\n").encode("utf-16"),
    "word-processor": TYPESET.encode(),
}


def write_frames():
    for folder in ("lake/images", "lake/masks"):
        Path(folder).mkdir(parents=True)
    for index, (frame_bgr, mask) in enumerate(sample_frames(9, (256, 192), seed=5)):
        cv2.imwrite(f"lake/images/{index}.jpg", frame_bgr)
        cv2.imwrite(f"lake/masks/{index}.png", mask)


def silence_deep_layers(model):
    """Stands in for loading ImageNet. Behind a shut ReLU these layers get no gradient, so they stay plain and compress.

    Each has a bias of its own, as export tells tensors apart by their values.
    """
    rng = np.random.default_rng(0)
    for layer in model.layers:
        if layer.weights and not layer.name.startswith(LIVE_LAYERS):
            kernel, bias = layer.get_weights()
            level = -1 if layer.name == "up_2" else rng.uniform(0.1, 1)
            layer.set_weights([np.zeros_like(kernel), np.full_like(bias, level)])
    fit_head(model)


def fit_head(model):
    """By least squares, so that so short a run shows all three classes."""
    head = model.get_layer("head")
    frames, masks = zip(*sample_frames(9, SIZE_WH, seed=5), strict=True)
    features = np.asarray(keras.Model(model.input, head.input)(np.float32(frames)[..., ::-1])).reshape(-1, 24)
    wanted = 4 * np.eye(3)[np.array(masks)[:, ::4, ::4].ravel()]
    ridge = 0.003 * len(features) * np.eye(25)  # keeps the weights small enough for int8
    terms = np.column_stack([features, np.ones(len(features))])
    weights = np.tile(np.linalg.solve(terms.T @ terms + ridge, terms.T @ wanted), 4)
    head.set_weights([weights[None, None, :-1], weights[-1]])


def train_until_interrupted(*arguments):
    whole_stream = training.batches

    def cut_stream(*settings):
        yield from islice(whole_stream(*settings), 9)
        raise KeyboardInterrupt

    with patch.object(training, "batches", cut_stream):
        assert train.main([*TRAINING, *arguments]) == 130


def write_models():
    with patch.object(mobilenet, "load_imagenet_weights", silence_deep_layers):
        train_until_interrupted("--out", "from-imagenet")
    with patch.object(train, "BUNDLED_WEIGHTS", Path("from-imagenet/last.keras")):
        train_until_interrupted("--init", "bundled", "--out", "from-bundled")

    source = ["--model", "from-imagenet/last.keras", "--calibration", "lake/images", "--out", "models"]
    export([*source, "--target", "all"])  # each ends with 1 where there is no TensorRT
    export(["--model", "models/model.onnx", "--out", "models", "--target", "tensorrt", "--precision", "fp16"])
    rgb = network_input(cv2.imread("lake/images/0.jpg"), SIZE_WH)
    scores = {name: open_backend(Path("models", name)).infer(rgb).astype(np.float16) for name in MODELS}
    np.savez("models/answers.npz", rgb=rgb, **scores)


def write_boat_files():
    Path("boats/pictures").mkdir(parents=True)
    cv2.imwrite("boats/pictures/new hull.png", cv2.circle(np.zeros((90, 160), np.uint8), (80, 90), 20, 255, -1))
    for editor, content in BOAT_BY_EDITOR.items():
        Path(f"boats/{editor}.toml").write_bytes(content)
        (measured := Path(f"boats/{editor}-measured.toml")).write_bytes(content)
        mount._write(measured, {"pitch_deg": "-6.25", "roll_deg": "0.5"})
    readings = {}
    for path in sorted(Path("boats").glob("*.toml")):
        boat = load_boat(path)
        camera = asdict(boat.camera) | {"lens": boat.camera.lens.focal_xy}
        readings[path.stem] = vars(boat) | {"camera": camera, "hull": boat.hull.mean()}
    Path("boats/readings.json").write_text(json.dumps(readings, indent=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_frames()
        write_boat_files()
        write_models()
        with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_LZMA) as archive:
            for path in sorted(Path().rglob("*.*")):
                if path.name != "curves.png":
                    archive.write(path)
