import logging
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter

from inference.gpu import tensorrt_double, without_tensorrt
from inference.test_graph import assert_obeys_tensorrt_10
from shorelinenet.inference import parity
from shorelinenet.inference.backends.onnx import OnnxBackend
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX, BUNDLED_TFLITE, open_backend
from shorelinenet.inference.engines import graph, quantise
from shorelinenet.sources.base import silence_opencv
from shorelinenet_export import calibration, command, source_model
from shorelinenet_train import BUNDLED_WEIGHTS

BUILD_PY = Path(__file__).parents[2] / "export" / "build.py"
FROM_ONNX = ("--model", BUNDLED_FLOAT_ONNX)


@pytest.fixture
def export(tmp_path, monkeypatch, caplog, capsys):
    """Runs the command in an empty folder, on few frames, and returns its exit code and all that it said."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "_DEFAULT_FOLDERS", command._DEFAULT_FOLDERS[:1])  # not the developer's own frames
    monkeypatch.setattr(source_model, "_MIN_CALIBRATION_FRAMES", 8)
    monkeypatch.setattr(source_model, "_MIN_CHECK_FRAMES", 4)
    caplog.set_level(logging.INFO, "shorelinenet_export")
    return lambda *arguments: (command.main(list(map(str, arguments))), caplog.text + capsys.readouterr().err)


def listing(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def bundled_ranges():
    return graph.stored_ranges(onnx.load(BUNDLED_FLOAT_ONNX))


def assert_all_on_xnnpack(path):
    interpreter = Interpreter(str(path))
    interpreter.allocate_tensors()
    (delegate,) = (operator for operator in interpreter._get_ops_details() if operator["op_name"] == "DELEGATE")
    assert interpreter.get_input_details()[0]["index"] in delegate["inputs"]
    assert interpreter.get_output_details()[0]["index"] in delegate["outputs"]
    assert {tensor["dtype"] for tensor in interpreter.get_tensor_details()} <= {np.int8, np.int32}


def test_a_fresh_clone_exports_every_target_at_another_size(export, tmp_path):
    with tensorrt_double(tmp_path):
        code, said = export("--target", "all", "--size", "640x384", "--out", "new/folder")
        assert code == 0, said
        assert "stored with the bundled model" in said
        names = ["model.int8.onnx", "model.onnx", "model.plan", "model.qdq.onnx", "model.tflite"]
        assert listing("new/folder") == names
        assert {open_backend(Path("new/folder", name)).input_size_wh for name in names} == {(640, 384)}
    for path in ("new/folder/model.tflite", BUNDLED_TFLITE):
        assert_all_on_xnnpack(path)

    # Without TensorFlow, the bundled graph reaches the same answers at that size.
    reference = parity.Reference(open_backend(Path("new/folder/model.onnx")), parity.rendered_inputs(2, (640, 384), 2))
    resized = graph.load_float_graph(BUNDLED_FLOAT_ONNX, (640, 384))
    reference.gate(OnnxBackend(resized.SerializeToString(), BUNDLED_FLOAT_ONNX, 1), parity.FLOAT, "the resized graph")


def test_fine_tuned_weights_never_get_the_stored_ranges(export):
    from shorelinenet_train.models import networks

    tuned = networks.load_model(BUNDLED_WEIGHTS)
    *weights, bias = tuned.get_weights()
    tuned.set_weights([*weights, bias + 1e-3])
    tuned.save("tuned.keras")
    code, said = export("--target", "onnx", "--model", "tuned.keras")
    assert (code, "rendered frames only" in said) == (0, True), said
    assert graph.stored_ranges(onnx.load("model.onnx")) != bundled_ranges()


def test_images_dropped_in_the_folder_are_used_and_a_bad_one_is_skipped(export, rendered_set):
    shutil.copytree(rendered_set / "images", "calibration_images")
    Path("calibration_images/9.jpg").write_text("not a picture")
    code, said = export("--target", "onnx", *FROM_ONNX)
    assert (code, "7 frames of calibration_images" in said, "9.jpg" in said) == (0, True, True), said
    assert graph.stored_ranges(onnx.load("model.onnx")) != bundled_ranges()


def test_a_dark_video_still_leaves_room_for_daylight(export, rendered_set):
    silence_opencv()  # heeded only before the process's first video
    writer = cv2.VideoWriter("night.avi", cv2.VideoWriter_fourcc(*"MJPG"), 30, (512, 384))
    for path in sorted(rendered_set.glob("images/*"))[:4]:
        writer.write(cv2.imread(str(path)) // 3)
    writer.release()
    code, said = export("--target", "onnx", "--calibration", "night.avi", *FROM_ONNX)
    assert (code, "4 frames of night.avi" in said) == (0, True), said


def test_a_file_that_fails_the_gate_leaves_the_earlier_one(export, rendered_set, monkeypatch):
    calibrate = calibration.calibrate
    monkeypatch.setattr(calibration, "calibrate", lambda model, inputs: calibrate(model, inputs[:1], clipped_share=0.3))
    Path("model.int8.onnx").write_text("earlier")
    code, said = export("--target", "onnx", "--calibration", rendered_set / "images", *FROM_ONNX)
    assert (code, "model.int8.onnx was not kept" in said) == (1, True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"model.int8.onnx": "earlier"}


def test_a_kill_while_writing_leaves_the_earlier_file(tmp_path):
    (tmp_path / "model.onnx").write_text("earlier")
    script = (
        "import os, pathlib; from shorelinenet_export import writing; os.fsync = lambda _: os.kill(os.getpid(), 9);"
        "writing.write_models({'model.onnx': b'new'}, pathlib.Path())"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert (tmp_path / "model.onnx").read_text() == "earlier"


@without_tensorrt
def test_with_neither_tensorflow_nor_tensorrt_it_says_how_to_finish_on_the_device(export, tmp_path):
    hide = "import sys, runpy; sys.modules.update(tensorflow=None, keras=None, tf2onnx=None); sys.argv.pop(0)"
    build_py = [sys.executable, "-c", f"{hide}; runpy.run_path(sys.argv[0], run_name='__main__')", BUILD_PY]
    result = subprocess.run([*build_py, "--target", "tensorrt"], capture_output=True, text=True)
    assert (result.returncode, result.stdout, listing()) == (1, "", ["model.qdq.onnx"]), result.stderr
    program, *arguments = shlex.split(result.stderr.splitlines()[-1].rpartition("run: ")[2])
    with tensorrt_double(tmp_path):
        assert (program, export(*arguments)[0]) == ("shoreline-export", 0)
    assert Path("model.plan").exists()

    result = subprocess.run([*build_py, "--target", "tflite"], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n"), "needs TensorFlow" in result.stderr) == (1, 1, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--target onnx --model gone.keras", "does not exist"),
        ("--target onnx --model junk.keras", "not a Keras model"),
        ("--target onnx --model junk.onnx", "not a model"),
        ("--target tflite --model good.onnx", "name the .keras file"),
        ("--target onnx --model good.onnx --calibration empty", "holds no images"),
        ("--target onnx --model good.onnx --size 500x300", "divide by 64"),
        ("--target onnx --model good.onnx --out junk.onnx", "junk.onnx"),
        ("--target tflite --precision fp16", "--precision goes with"),
        ("--target tflite --model large", "no int8 form"),
    ],
)
def test_a_mistake_is_named(export, arguments, words):
    Path("empty").mkdir()
    for name in ("junk.keras", "junk.onnx"):
        Path(name).write_text("junk")
    shutil.copy(BUNDLED_FLOAT_ONNX, "good.onnx")
    code, said = export(*arguments.split())
    assert (code, words in said.splitlines()[-1]) == (1, True), said


def test_the_papers_network_converts_to_every_target(tmp_path):
    import keras

    from shorelinenet_export import unchecked
    from shorelinenet_train.models import networks

    keras.utils.set_random_seed(0)
    model = networks.build("paper", (64, 64))
    inputs = parity.rendered_inputs(4, (64, 64), seed=1)
    # Untrained batch norms let the signal die out, so give them the statistics of these frames.
    for layer in model.layers:
        layer.trainable, layer.momentum = True, 0.0
    model(np.float32(inputs), training=True)

    reference = parity.Reference(networks.KerasBackend(model), inputs)
    for name, content in unchecked.convert(model).items():
        (tmp_path / name).write_bytes(content)
        result = reference.compare(open_backend(tmp_path / name, threads=1), parity.INT8)
        # Random weights amplify rounding far more than trained ones do.
        assert result.pixel_agreement > (0.999 if name == "model.onnx" else 0.8), name
    assert_all_on_xnnpack(tmp_path / "model.tflite")
    assert_obeys_tensorrt_10(quantise.for_tensorrt(graph.load_float_graph(tmp_path / "model.onnx", (96, 64))))


def test_an_export_loses_neither_an_earlier_model_nor_its_own_source(export):
    shutil.copy(BUNDLED_FLOAT_ONNX, "model.onnx")
    Path("model.int8.onnx").write_text("earlier")
    for _ in range(2):  # the same export again leaves no further copy
        code, said = export("--target", "onnx", "--model", "model.onnx", "--size", "256x192")
        assert code == 0, said
        assert listing() == ["model.int8.earlier-1.onnx", "model.int8.onnx", "model.new-1.onnx", "model.onnx"]
    assert Path("model.onnx").read_bytes() == BUNDLED_FLOAT_ONNX.read_bytes()
    assert Path("model.int8.earlier-1.onnx").read_text() == "earlier"
    assert open_backend(Path("model.new-1.onnx")).input_size_wh == (256, 192)


def test_the_large_model_becomes_an_fp16_plan_through_the_gate(export, tmp_path):
    with tensorrt_double(tmp_path):
        code, said = export("--target", "tensorrt", "--model", "large", "--size", "192x192", "--out", "large")
        assert (code, listing("large")) == (0, ["model.fp16.onnx", "model.plan"]), said
    assert "checking against keras" in said
    assert graph.is_float_only(graph.load_float_graph(Path("large/model.fp16.onnx")))  # as the Jetson reads it
