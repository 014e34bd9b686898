"""The ONNX target: float, and int8 for ONNX Runtime on a CPU."""

from pathlib import Path

from onnx import ModelProto

from shorelinenet.inference import parity
from shorelinenet.inference.backends.onnx import OnnxBackend
from shorelinenet.inference.engines import quantise
from shorelinenet_export.source_model import SourceModel


def export(source: SourceModel) -> dict[str, bytes]:
    """The files by name, each of which has passed the gate."""
    files = checked(source, "model.onnx", source.graph, parity.FLOAT)
    if not source.is_large:
        files |= checked(source, "model.int8.onnx", quantise.for_onnxruntime(source.graph), parity.INT8)
    return files


def checked(source: SourceModel, name: str, model: ModelProto, tolerance: parity.Tolerance) -> dict[str, bytes]:
    """`model` as the file `name`, if under ONNX Runtime it agrees with `source` within `tolerance`."""
    content = model.SerializeToString()
    source.gate(name, OnnxBackend(content, Path(name), threads=1), tolerance)
    return {name: content}
