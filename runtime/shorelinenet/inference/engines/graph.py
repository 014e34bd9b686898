"""The portable ONNX graph: uint8 in, float32 out, static shapes, and its activation ranges inside it.

The ranges travel in the file that holds the weights, so they cannot meet another model's.
"""

import json
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import INPUT_NAME, OUTPUT_NAME
from shorelinenet.inference.backends.base import check_tensors, unreadable

_METADATA_PREFIX = "shorelinenet."
_WRAPPERS = ("QuantizeLinear", "DequantizeLinear", "Cast")


class Range(NamedTuple):
    """What calibration saw of one activation."""

    low: float
    high: float
    channel_means: list[float]


Ranges = dict[str, Range]


def metadata(model: ModelProto, key: str) -> str:
    return next((entry.value for entry in model.metadata_props if entry.key == _METADATA_PREFIX + key), "")


def set_metadata(model: ModelProto, **values: str) -> None:
    kept = {entry.key: entry.value for entry in model.metadata_props}
    helper.set_model_props(model, kept | {_METADATA_PREFIX + key: value for key, value in values.items()})


def mark_float_only(model: ModelProto) -> None:
    """For the large model: a transformer's outliers do not survive int8, so it has no ranges."""
    set_metadata(model, precision="float only")


def is_float_only(model: ModelProto) -> bool:
    return metadata(model, "precision") == "float only"


def stored_ranges(model: ModelProto) -> Ranges:
    return {name: Range(*fields) for name, fields in json.loads(metadata(model, "ranges") or "{}").items()}


def store_ranges(model: ModelProto, ranges: Ranges) -> None:
    set_metadata(model, ranges=json.dumps(ranges, separators=(",", ":")))


def constants(model: ModelProto) -> dict[str, np.ndarray]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def shapes(model: ModelProto) -> dict[str, list[int]]:
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    tensors = (*graph.input, *graph.value_info, *graph.output)
    return {tensor.name: [side.dim_value for side in tensor.type.tensor_type.shape.dim] for tensor in tensors}


def input_size_wh(model: ModelProto) -> tuple[int, int]:
    _, height, width, _ = model.graph.input[0].type.tensor_type.shape.dim
    return width.dim_value, height.dim_value


def rewritten(model: ModelProto, nodes: list[NodeProto], arrays: dict[str, np.ndarray]) -> ModelProto:
    """The model with another body. Constants that no node reads are dropped."""
    read = {name for node in nodes for name in node.input}
    initializers = [numpy_helper.from_array(array, name) for name, array in arrays.items() if name in read]
    result = deepcopy(model)
    result.graph.CopyFrom(helper.make_graph(nodes, "shorelinenet", model.graph.input, model.graph.output, initializers))
    return result


def load_float_graph(path: Path, size_wh: tuple[int, int] | None = None) -> ModelProto:
    """The float32 graph within a float, fp16 or Q/DQ export."""
    try:
        model = onnx.load_model_from_string(path.read_bytes())
        onnx.checker.check_model(model)
        all_shapes = shapes(model)
    except (DecodeError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise unreadable(path, error) from error
    check_tensors(path, {tensor.name: all_shapes[tensor.name] for tensor in (*model.graph.input, *model.graph.output)})
    if any(array.dtype == np.int8 and array.ndim == 4 for array in constants(model).values()):
        raise ShorelineError(f"{path} holds only int8 weights, for ONNX Runtime: use model.onnx or model.qdq.onnx")
    if is_float_only(model):
        if size_wh not in (None, input_size_wh(model)):
            raise ShorelineError(f"{path} has a fixed size: to change a large model's size, export its .keras file")
        return _unwrapped(model)
    if not stored_ranges(model):
        raise ShorelineError(f"{path} has lost its activation ranges: make it again with shoreline-export")
    return resized(_unwrapped(model), size_wh or input_size_wh(model))


def _unwrapped(model: ModelProto) -> ModelProto:
    """Undo `halved` or `quantise.for_tensorrt`, all but their rounding of the weights."""
    nodes: list[NodeProto] = []
    origins: dict[str, str] = {}
    for node in deepcopy(model).graph.node:
        node.input[:] = [origins.get(name, name) for name in node.input]
        if node.op_type not in _WRAPPERS or node.input[0] == INPUT_NAME:
            nodes.append(node)
        elif node.output[0] == OUTPUT_NAME:
            nodes[-1].output[0] = OUTPUT_NAME
        else:
            origins[node.output[0]] = node.input[0]
    arrays = {name: a.astype(np.float32) if a.dtype == np.float16 else a for name, a in constants(model).items()}
    return rewritten(model, nodes, arrays)


def halved(model: ModelProto) -> ModelProto:
    """The graph in float16, which is how TensorRT 11 is told the precision."""
    cast, *body = deepcopy(model).graph.node
    for node in body:
        node.input[:] = ["rgb_half" if name == cast.output[0] else name for name in node.input]
    body[-1].output[0] = "scores_half"
    # TensorRT converts uint8 to float32 alone, and Resize takes its settings in float32 alone.
    narrow = helper.make_node("Cast", cast.output, ["rgb_half"], to=TensorProto.FLOAT16)
    widen = helper.make_node("Cast", ["scores_half"], [OUTPUT_NAME], to=TensorProto.FLOAT)
    settings = {name for node in body if node.op_type == "Resize" for name in node.input[1:]}
    arrays = {
        name: array.astype(np.float16) if array.dtype == np.float32 and name not in settings else array
        for name, array in constants(model).items()
    }
    return rewritten(model, [cast, narrow, *body, widen], arrays)


def resized(model: ModelProto, size_wh: tuple[int, int]) -> ModelProto:
    """The same weights and ranges at another input size."""
    old_shapes, arrays = shapes(model), constants(model)
    width, height = input_size_wh(model)
    maps = [old_shapes[node.output[0]] for node in model.graph.node if node.op_type == "Conv"]
    step_px = max(width // columns for *_, rows, columns in maps if rows * columns > 1)
    if size_wh[0] % step_px or size_wh[1] % step_px:
        raise ShorelineError(f"this network needs sides that divide by {step_px}, not {size_wh[0]}x{size_wh[1]}")

    def stretched(shape: list[int]) -> list[int]:
        batch, rows, columns, *rest = shape
        return [batch, rows * size_wh[1] // height, columns * size_wh[0] // width, *rest]

    result = deepcopy(model)
    for node in result.graph.node:
        shape = old_shapes[node.output[0]]
        is_vector = max(shape) == np.prod(shape)
        if node.op_type == "Reshape" and not is_vector:  # no other operator spells out a size
            arrays[node.input[1]] = np.array(stretched(shape), np.int64)
    for tensor, kind in ((result.graph.input[0], TensorProto.UINT8), (result.graph.output[0], TensorProto.FLOAT)):
        tensor.CopyFrom(helper.make_tensor_value_info(tensor.name, kind, stretched(old_shapes[tensor.name])))
    return rewritten(result, list(result.graph.node), arrays)
