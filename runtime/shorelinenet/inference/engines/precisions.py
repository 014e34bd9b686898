"""What each precision of an engine is made from, and how close it must come to the float model."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import onnx
from google.protobuf.message import DecodeError

from shorelinenet.inference import parity
from shorelinenet.inference.backends.base import unreadable
from shorelinenet.inference.engines import graph, quantise


class Recipe(NamedTuple):
    file_name: str  # of the portable graph, as export writes it
    convert: Callable[[onnx.ModelProto], onnx.ModelProto]  # from the float32 graph
    tolerance: parity.Tolerance


RECIPES = {
    "int8": Recipe("model.qdq.onnx", quantise.for_tensorrt, parity.INT8),
    "fp16": Recipe("model.fp16.onnx", graph.halved, parity.FLOAT),
    "fp32": Recipe("model.onnx", lambda model: model, parity.FLOAT),
}


def stored_precision(path: Path) -> str:
    """The precision that an ONNX file was exported in."""
    try:
        body = onnx.load_model_from_string(path.read_bytes()).graph
    except DecodeError as error:
        raise unreadable(path, error) from error
    if any(node.op_type == "QuantizeLinear" for node in body.node):
        return "int8"
    return "fp16" if any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in body.initializer) else "fp32"
