"""Explicit int8, as Q/DQ pairs, in the two dialects that TensorRT and ONNX Runtime's CPU kernels need."""

from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy

import numpy as np
from onnx import ModelProto, NodeProto, helper

from shorelinenet.core.model_format import OUTPUT_NAME
from shorelinenet.inference.engines.graph import constants, rewritten, store_ranges, stored_ranges
from shorelinenet.inference.engines.rounding import MIN_SCALE, channel_scales, rounded_weights

CONVOLUTIONS = ("Conv", "ConvTranspose")
KEEP_RANGE = ("Resize", "Reshape", "Transpose")

# A symmetric grid leaves a ReLU 127 levels, too few for a picture of calm water or fog. These layers cost a GPU little.
_FLOAT_LAYERS = 4


def for_tensorrt(model: ModelProto) -> ModelProto:
    """Symmetric int8 with float weights and biases, on the inputs of the layers that TensorRT runs in int8."""
    arrays, readers = constants(model), _readers(model)
    producers = {node.output[0]: node.op_type for node in model.graph.node}

    depths: dict[str, int] = {}
    for node in model.graph.node:
        depths[node.output[0]] = max(depths.get(name, 0) for name in node.input) + (node.op_type in CONVOLUTIONS)

    def is_int8(name: str) -> bool:
        # A convolution fuses with the sum that follows it only if nothing lies between them.
        fuses = producers[name] in CONVOLUTIONS and len(readers[name]) == 1
        return any(
            node.op_type in (*CONVOLUTIONS, "GlobalAveragePool")
            or (node.op_type == "Add" and not fuses and arrays.keys().isdisjoint(node.input))
            for node in readers[name]
        )

    ranges = {
        name: span for name, span in stored_ranges(model).items() if depths[name] >= _FLOAT_LAYERS and is_int8(name)
    }
    grids = {name: (max(-low / 127, high / 127, MIN_SCALE), np.int8(0)) for name, (low, high, _) in ranges.items()}
    return _with_pairs(model, grids, integer_weights=False)


def for_onnxruntime(model: ModelProto) -> ModelProto:
    """uint8 activations with zero points, int8 weights and int32 biases, round every layer."""
    arrays, readers = constants(model), _readers(model)
    grids: dict[str, tuple[float, np.integer]] = {}
    for name, (low, high, _) in stored_ranges(model).items():
        rescaled = any(node.op_type in ("Mul", "Add") and arrays.keys() & node.input for node in readers[name])
        if name != OUTPUT_NAME and not rescaled:
            scale = max((high - low) / 255, MIN_SCALE)
            grids[name] = scale, np.uint8(round(-low / scale))
    quantised = _with_pairs(model, grids, integer_weights=True)
    store_ranges(quantised, {})  # nothing more can be made from this file
    return quantised


def activations(model: ModelProto) -> list[str]:
    """The tensors that need a range: every result but those that only feed a ReLU, which fuses."""
    readers = _readers(model)
    return [
        node.output[0]
        for node in model.graph.node
        if [reader.op_type for reader in readers[node.output[0]]] not in (["Relu"], ["Clip"])
    ]


def _readers(model: ModelProto) -> dict[str, list[NodeProto]]:
    readers = defaultdict(list)
    for node in model.graph.node:
        for name in node.input:
            readers[name].append(node)
    return readers


def _with_pairs(model: ModelProto, grids: Mapping[str, tuple[float, np.integer]], integer_weights: bool) -> ModelProto:
    """`grids` holds the scale and zero point of each activation to quantise."""
    arrays, ranges = constants(model), stored_ranges(model)
    nodes: list[NodeProto] = []

    def add_pair(name: str, scale: np.ndarray | float, zero: np.integer, integer: bool = False) -> str:
        scale = arrays[f"{name}_scale"] = np.asarray(scale, np.float32)
        arrays[f"{name}_zero"] = np.full(scale.shape, zero)
        grid, axis = [f"{name}_scale", f"{name}_zero"], 0 if scale.ndim else None
        if integer:
            arrays[f"{name}_q"] = np.round(arrays[name].T / scale).T.astype(zero.dtype)
        else:
            nodes.append(helper.make_node("QuantizeLinear", [name, *grid], [f"{name}_q"], axis=axis))
        nodes.append(helper.make_node("DequantizeLinear", [f"{name}_q", *grid], [f"{name}_dq"], axis=axis))
        return f"{name}_dq"

    for node in deepcopy(model).graph.node:
        if node.op_type in CONVOLUTIONS and node.input[0] in grids:
            source, weight, *bias = node.input
            source_scale = arrays[f"{source}_scale"]
            scale = channel_scales(arrays[weight])
            if node.op_type == "ConvTranspose":
                scale = scale.max()  # scales per channel have given wrong results in TensorRT
            elif bias:
                arrays[weight], shift = rounded_weights(arrays[weight], ranges[source].channel_means)
                arrays[bias[0]] = arrays[bias[0]] + shift
            if node.op_type == "Conv" and bias and integer_weights:
                # A dead channel's tiny scale would overflow its int32 bias.
                scale = np.maximum(scale, np.abs(arrays[bias[0]]) / source_scale / 2**30)
                node.input[2] = add_pair(bias[0], source_scale * scale, np.int32(0), integer=True)
            node.input[1] = add_pair(weight, scale, np.int8(0), integer_weights)
        node.input[:] = [f"{name}_dq" if name in grids else name for name in node.input]
        nodes.append(node)
        if node.output[0] in grids:
            add_pair(node.output[0], *grids[node.output[0]])
    return rewritten(model, nodes, arrays)
