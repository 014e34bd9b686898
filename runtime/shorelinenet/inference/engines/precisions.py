"""What each precision of an engine is made from, and how close it must come to the float model."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from shorelinenet.inference import parity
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
    """The precision that an ONNX file was exported in. Raises ShorelineError if no engine can be made from it."""
    graph.load_float_graph(path)
    model = onnx.load_model_from_string(path.read_bytes())
    if any(node.op_type == "QuantizeLinear" for node in model.graph.node):
        return "int8"
    return "fp16" if any(array.dtype == np.float16 for array in graph.constants(model).values()) else "fp32"
