"""The TensorRT target: a portable ONNX anywhere, and from it a plan where TensorRT runs."""

from pathlib import Path

from onnx import ModelProto

from shorelinenet.inference import parity
from shorelinenet.inference.engines import graph, quantise
from shorelinenet_export import onnx_target
from shorelinenet_export.origin import Origin

_RECIPES = {
    "int8": ("model.qdq.onnx", quantise.for_tensorrt, parity.INT8),
    "fp16": ("model.fp16.onnx", graph.halved, parity.FLOAT),
    "fp32": ("model.onnx", lambda model: model, parity.FLOAT),
}


def portable(origin: Origin, precision: str) -> tuple[str, ModelProto]:
    """The file's name and its graph, which has passed the gate under ONNX Runtime."""
    name, convert, tolerance = _RECIPES[precision]
    model = convert(origin.graph)
    onnx_target.checked(origin, name, model, tolerance)
    return name, model


def export(origin: Origin, model: ModelProto, precision: str) -> dict[str, bytes]:
    """Raises ImportError where there is no TensorRT."""
    from shorelinenet.inference.engines.builder import checked_plan

    return {"model.plan": checked_plan(model, origin.reference, _RECIPES[precision][2], Path("model.plan"))}
