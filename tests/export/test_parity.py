"""The bundled files against the Keras model and each other, through `Detector`, on the masks that users get."""

import itertools

import numpy as np
import onnx
import pytest

from inference.gpu import needs_real_tensorrt, tensorrt_double
from shorelinenet import Detector
from shorelinenet.core.images import read_image
from shorelinenet.core.resize import network_input
from shorelinenet.inference import parity
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX, BUNDLED_INT8_ONNX, BUNDLED_TFLITE, open_backend
from shorelinenet.inference.engines import PRECISIONS, graph, quantise
from shorelinenet.synthetic import sample_frames
from shorelinenet_export import command
from shorelinenet_train.data.datasets import open_data_set
from shorelinenet_train.evaluation.figures import class_ious, confusion_matrix

INT8_FILES = ("onnx int8", "tflite int8", "q/dq")


class Frames:
    """Labelled frames, and what each model made of them."""

    def __init__(self, pairs, keras_model):
        from shorelinenet_train.models.networks import KerasBackend

        self.frames_bgr, self.labels = zip(*pairs, strict=True)
        self.keras = KerasBackend(keras_model)
        self.masks = {"keras": self.masks_by(self.keras)}

    def masks_by(self, backend):
        detector = Detector(backend)
        return np.stack([detector.detect(frame_bgr).mask for frame_bgr in self.frames_bgr])

    def miou(self, masks):
        return np.nanmean(class_ious(sum(map(confusion_matrix, self.labels, masks))))

    def assert_parity(self, name, backend, is_int8):
        masks = self.masks[name] = self.masks_by(backend)
        agreement, loss = 100 * (masks == self.masks["keras"]).mean(), self.miou(self.masks["keras"]) - self.miou(masks)
        print(f"\n{name}: {agreement:.3f} % of pixels agree with Keras on {len(masks)} frames; mIoU lost {loss:.3f}")
        assert agreement >= (99.5 if is_int8 else 99.95)
        assert loss <= 0.3


@pytest.fixture(scope="module", params=["rendered", "real"])
def frames(request, keras_model):
    if request.param == "rendered":
        return Frames(sample_frames(32, (512, 384), seed=5), keras_model)
    samples = open_data_set(request.getfixturevalue("real_data") / "mastr1325").val
    return Frames([(read_image(sample.image_path), sample.read_label()) for sample in samples], keras_model)


@pytest.fixture(scope="module")
def files(float_graph, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    onnx.save(float_graph, folder / "float.onnx")
    onnx.save(quantise.for_tensorrt(graph.load_float_graph(BUNDLED_FLOAT_ONNX)), folder / "qdq.onnx")
    return {
        "onnx float": folder / "float.onnx",
        "onnx int8": BUNDLED_INT8_ONNX,
        "tflite int8": BUNDLED_TFLITE,
        "q/dq": folder / "qdq.onnx",
    }


def test_the_bundled_files_come_from_the_bundled_weights(float_graph):
    for path in (BUNDLED_FLOAT_ONNX, BUNDLED_INT8_ONNX):
        assert graph.metadata(onnx.load(path), "weights") == graph.metadata(float_graph, "weights"), "run make bundle"


def test_every_format_agrees_with_keras_and_the_int8_ones_with_each_other(frames, files):
    for name, path in files.items():
        frames.assert_parity(name, open_backend(path, threads=1), name in INT8_FILES)
    for first, second in itertools.combinations(INT8_FILES, 2):
        agreement = 100 * (frames.masks[first] == frames.masks[second]).mean()
        print(f"{first} and {second}: {agreement:.3f} %")
        assert agreement >= 99.5


def test_int8_keeps_the_obstacles_and_the_shoreline(frames, files):
    inputs = [network_input(frame_bgr, frames.keras.input_size_wh) for frame_bgr in frames.frames_bgr[::4]]
    reference = parity.Reference(frames.keras, inputs)
    for name in INT8_FILES:
        result = reference.compare(open_backend(files[name], threads=1), parity.INT8)
        assert result.objects
        assert not result.faults, name


def assert_plan_parity(frames, precision, folder):
    size = "{}x{}".format(*frames.keras.input_size_wh)
    options = ["--precision", precision, "--size", size, "--model", str(BUNDLED_FLOAT_ONNX), "--out", str(folder)]
    assert command.main(["--target", "tensorrt", *options]) == 0
    with open_backend(folder / "model.plan") as backend:
        frames.assert_parity(f"tensorrt {precision}", backend, precision == "int8")


@needs_real_tensorrt
@pytest.mark.parametrize("precision", PRECISIONS)
def test_real_tensorrt_agrees_with_keras(frames, precision, tmp_path):
    assert_plan_parity(frames, precision, tmp_path)


@pytest.mark.parametrize("frames", ["rendered"], indirect=True)
@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_tensorrt_double_agrees_with_keras(frames, precision, tmp_path):
    with tensorrt_double(tmp_path):
        assert_plan_parity(frames, precision, tmp_path)
