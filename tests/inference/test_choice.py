import logging
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

from inference.gpu import without_tensorrt
from shorelinenet import Detector, ShorelineError
from shorelinenet.core.model_format import INPUT_NAME
from shorelinenet.core.resize import network_input
from shorelinenet.inference.backends.onnx import gpu_providers
from shorelinenet.inference.backends.tflite import sealed
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX, BUNDLED_INT8_ONNX, BUNDLED_TFLITE, open_backend

BUNDLED = [BUNDLED_TFLITE, BUNDLED_INT8_ONNX, BUNDLED_FLOAT_ONNX]


def refusal(*arguments):
    with pytest.raises(ShorelineError) as caught:
        open_backend(*arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@without_tensorrt
def test_a_cpu_gets_tflite_and_is_told_why(caplog):
    with caplog.at_level(logging.INFO, "shorelinenet"):
        assert open_backend().name == "tflite"
    assert "tflite" in caplog.text
    assert "TensorRT is not installed" in caplog.text


@without_tensorrt
def test_the_default_imports_no_other_backend():
    script = "import sys, shorelinenet; shorelinenet.Detector(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"onnx", "onnxruntime", "tensorflow", "keras", "shorelinenet_train", "shorelinenet_export"} & set(
        modules
    )


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.name)
def test_results_are_fresh_and_do_not_depend_on_threads(path, frame_bgr):
    with open_backend(path, threads=1) as one, open_backend(path, threads=2) as two:
        rgb = network_input(frame_bgr, one.input_size_wh)
        scores = one.infer(rgb)
        assert not np.array_equal(one.infer(255 - rgb), scores)
        assert scores.dtype == np.float32
        np.testing.assert_allclose(scores, two.infer(rgb), atol=0.05)


@pytest.mark.skipif(bool(gpu_providers()), reason="ONNX Runtime would run it on the GPU")
def test_int8_onnx_does_not_overflow_on_this_processor(frame_bgr):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    exact = onnxruntime.InferenceSession(BUNDLED_INT8_ONNX, options, ["CPUExecutionProvider"])
    with open_backend(BUNDLED_INT8_ONNX) as backend:
        rgb = network_input(frame_bgr, backend.input_size_wh)
        np.testing.assert_array_equal(backend.infer(rgb), exact.run(None, {INPUT_NAME: rgb[None]})[0][0])


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.name)
@pytest.mark.parametrize("kept_share", [0.00001, 0.01, 0.5, 0.99])
def test_a_truncated_file_is_named(path, kept_share, tmp_path):
    content = path.read_bytes()
    (cut := tmp_path / path.name).write_bytes(content[: int(len(content) * kept_share)])
    assert str(cut) in refusal(cut)


@pytest.mark.parametrize(
    ("name", "content", "backend", "words"),
    [
        ("model.tflite", None, None, "does not exist"),
        ("model.plan", b"", None, "is empty"),
        ("model.tflite", b"<html>404</html>", None, "not a ShorelineNet model"),
        ("model.onnx", b"<html>404</html>", None, "not a model"),
        ("notes.txt", b"hello", None, "not a model"),
        ("model.keras", b"PK", None, "shoreline-export --target tflite"),
        ("model.tflite", b"x", "onnx", "cannot run"),
        ("model.tflite", b"x", "coral", "choose from"),
    ],
)
def test_a_named_file_never_falls_back(name, content, backend, words, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert words in refusal(tmp_path / name, backend)


@pytest.mark.parametrize("path", BUNDLED[:2], ids=lambda path: path.name)
@pytest.mark.parametrize(
    ("prefix", "words"), [(b"someone_elses_1", "not a ShorelineNet"), (b"shorelinenet_v9", "version")]
)
def test_a_foreign_model_is_refused(path, prefix, words, tmp_path):
    content = path.read_bytes().replace(b"shorelinenet_v1", prefix)
    (foreign := tmp_path / path.name).write_bytes(sealed(content[:-4]) if path == BUNDLED_TFLITE else content)
    assert words in refusal(foreign)


def test_a_model_with_a_free_size_is_refused(tmp_path):
    model = onnx.load(BUNDLED_FLOAT_ONNX)
    (rgb,) = (tensor for tensor in model.graph.input if tensor.name == INPUT_NAME)
    rgb.type.tensor_type.shape.dim[1].dim_param = "height"
    onnx.save(model, tmp_path / "model.onnx")
    assert "wrong shape" in refusal(tmp_path / "model.onnx")


@without_tensorrt
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_provider_that_does_not_start_is_not_taken_for_a_gpu(monkeypatch):
    monkeypatch.setattr("shorelinenet.inference.choice._onnxruntime_has_gpu_library", lambda: True)
    monkeypatch.setattr("shorelinenet.inference.backends.onnx.gpu_providers", lambda: ["DmlExecutionProvider"])
    assert open_backend().name == "tflite"
    assert "CPU thread" in open_backend(backend="onnx").detail


@without_tensorrt
def test_a_named_backend_never_falls_back():
    with pytest.raises(ShorelineError, match="nvidia-jetpack"):
        Detector(backend="tensorrt")
