"""The ONNX target: float, and int8 for ONNX Runtime on a CPU."""

from pathlib import Path

from onnx import ModelProto

from shorelinenet.inference import parity
from shorelinenet.inference.backends.onnx import OnnxBackend
from shorelinenet.inference.engines import quantise
from shorelinenet_export.origin import Origin


def export(origin: Origin) -> dict[str, bytes]:
    return {
        **checked(origin, "model.onnx", origin.graph, parity.FLOAT),
        **checked(origin, "model.int8.onnx", quantise.for_onnxruntime(origin.graph), parity.INT8),
    }


def checked(origin: Origin, name: str, model: ModelProto, tolerance: parity.Tolerance) -> dict[str, bytes]:
    content = model.SerializeToString()
    origin.gate(name, OnnxBackend(content, Path(name), threads=1), tolerance)
    return {name: content}
