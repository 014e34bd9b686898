"""What every target is made from, and checked against."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from onnx import ModelProto

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.limits import check_frame_size
from shorelinenet.core.resize import network_input
from shorelinenet.inference import parity
from shorelinenet.inference.backends.base import Backend
from shorelinenet.inference.backends.onnx import OnnxBackend
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX, LARGE, large_model_path
from shorelinenet.inference.engines import graph
from shorelinenet.sources.sampling import sample_input
from shorelinenet_export import NEEDS_TENSORFLOW, calibration
from shorelinenet_train import BUNDLED_WEIGHTS, large_weights

if TYPE_CHECKING:
    import keras

log = logging.getLogger(__name__)

MAX_FRAMES = 160
_CHECKED_ONE_IN = 5
_MIN_CALIBRATION_FRAMES = 32
_MIN_CHECK_FRAMES = 16
_LARGE_IS_FLOAT = "a large model has no int8 form: use --target onnx, or --target tensorrt --precision fp16"


@dataclass(frozen=True)
class SourceModel:
    """The model to export, and its answers on the frames of the parity gate."""

    graph: ModelProto  # float32, with its ranges unless it is a large model
    keras_model: "keras.Model | None"
    reference: parity.Reference

    @property
    def is_large(self) -> bool:
        return graph.is_float_only(self.graph)

    def gate(self, name: str, backend: Backend, tolerance: parity.Tolerance) -> None:
        """Refuse the file `name`, which `backend` runs, if it differs from this model by more than `tolerance`."""
        log.info("%s: %s", name, self.reference.gate(backend, tolerance, name))


def prepare(
    path: Path | None, size_wh: tuple[int, int] | None, frames: Path | None, needs_keras: bool, needs_int8: bool
) -> SourceModel:
    """Load a model and calibrate it.

    Args:
        path: A Keras or ONNX file, LARGE for the bundled large model, or None for the bundled fast one.
        size_wh: The input size to export at; by default, the model's own.
        frames: A folder or a video to calibrate and check on.
        needs_keras: Whether an ONNX file will not do, as for TFLite.
        needs_int8: Whether to refuse a large model.
    """
    has_tensorflow = all(map(find_spec, ("tensorflow", "keras", "tf2onnx")))
    if size_wh:
        check_frame_size(*size_wh, "--size")
    if path == LARGE:
        if needs_int8:
            raise ShorelineError(_LARGE_IS_FLOAT)
        path = large_weights() if size_wh else large_model_path()
    path = path or (BUNDLED_WEIGHTS if has_tensorflow or needs_keras else BUNDLED_FLOAT_ONNX)
    keras_model = None
    if path.suffix.lower() == ".onnx" and not needs_keras:
        model = graph.load_float_graph(path, size_wh)
    elif path.suffix.lower() != ".keras":
        raise ShorelineError(f"{path} cannot be exported: name the .keras file, or for TensorRT and ONNX an .onnx one")
    elif not has_tensorflow:
        raise ShorelineError(NEEDS_TENSORFLOW)
    else:
        from shorelinenet.inference.large.joining import joined
        from shorelinenet_export import keras_source

        keras_model = keras_source.load(path, size_wh)
        model = keras_source.float_onnx(keras_model)
        model = joined(model) if keras_model.name == "large" else model
    if needs_int8 and graph.is_float_only(model):
        raise ShorelineError(_LARGE_IS_FLOAT)
    size = graph.input_size_wh(model)
    log.info("exporting %s at %dx%d", path, *size)
    inputs = sample_input(frames, MAX_FRAMES, lambda frame: network_input(frame, size)) if frames else []
    return calibrated(model, keras_model, inputs, str(frames))


def calibrated(
    model: ModelProto, keras_model: "keras.Model | None", inputs: Sequence[np.ndarray], name: str
) -> SourceModel:
    """Give `model` its ranges. Some of the real frames in `inputs`, if there are any, are held back for the gate."""
    size_wh = graph.input_size_wh(model)
    held_back = list(inputs[_CHECKED_ONE_IN - 1 :: _CHECKED_ONE_IN])
    if graph.is_float_only(model):
        log.info("a large model stays float, and needs no int8 ranges")
    elif inputs:
        real = [rgb for number, rgb in enumerate(inputs, 1) if number % _CHECKED_ONE_IN]
        # A handful of frames would leave every other scene out of range.
        rendered = parity.rendered_inputs(max(_MIN_CALIBRATION_FRAMES - len(real), 0), size_wh, seed=1)
        log.info("int8 ranges: measured on %d frames of %s, with %d rendered ones", len(real), name, len(rendered))
        calibration.calibrate(model, real + rendered)
    elif graph.stored_ranges(model):
        log.info("int8 ranges: those stored in this ONNX file")
    elif bundled := _bundled_twin(model):
        log.info("int8 ranges: those stored with the bundled model, which were measured on real frames")
        graph.store_ranges(model, calibration.carried_ranges(bundled, calibration.probe(model)))
    else:
        log.warning("int8 ranges: measured on rendered frames only. For your own water, pass --calibration DIR")
        calibration.calibrate(model, parity.rendered_inputs(2 * _MIN_CALIBRATION_FRAMES, size_wh, seed=1))

    rendered = parity.rendered_inputs(max(_MIN_CHECK_FRAMES - len(held_back), 0), size_wh, seed=0)
    if keras_model is None:
        original: Backend = OnnxBackend(model.SerializeToString(), Path("the float graph"), threads=1)
    else:
        from shorelinenet_train.models.networks import KerasBackend

        original = KerasBackend(keras_model)
    log.info("checking against %s on %d real and %d rendered frames", original.name, len(held_back), len(rendered))
    return SourceModel(model, keras_model, parity.Reference(original, held_back + rendered))


def _bundled_twin(model: ModelProto) -> ModelProto | None:
    """The bundled graph, if `model` has the very same weights."""
    bundled = graph.load_float_graph(BUNDLED_FLOAT_ONNX)
    same = graph.metadata(bundled, "weights") == graph.metadata(model, "weights")
    return graph.resized(bundled, graph.input_size_wh(model)) if same else None
