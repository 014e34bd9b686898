"""The TFLite target: int8 from input to output. Importing this imports TensorFlow."""

from copy import copy
from pathlib import Path
from typing import Any

import flatbuffers
import keras
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from onnx import ModelProto
from tensorflow import int8
from tensorflow.lite.python.convert import mlir_quantize

from shorelinenet.core.model_format import INPUT_NAME, OUTPUT_NAME
from shorelinenet.inference import parity
from shorelinenet.inference.backends.tflite import TFLiteBackend, sealed
from shorelinenet.inference.engines import graph
from shorelinenet.inference.engines.rounding import rounded_weights
from shorelinenet.inference.libraries import without_chatter
from shorelinenet_export import calibration, keras_source
from shorelinenet_export.source_model import SourceModel

_NAME = "model.tflite"
_NORMALISING = schema.BuiltinOperator.MUL, schema.BuiltinOperator.ADD
_AXES_TO_ONNX = {schema.BuiltinOperator.CONV_2D: (0, 3, 1, 2), schema.BuiltinOperator.DEPTHWISE_CONV_2D: (3, 0, 1, 2)}


def export(source: SourceModel) -> dict[str, bytes]:
    """The file by name, which has passed the gate."""
    content = int8_tflite(source.keras_model, source.graph)
    source.gate(_NAME, TFLiteBackend(content, Path(_NAME), threads=1), parity.INT8)
    return {_NAME: content}


def int8_tflite(model: keras.Model, calibrated: ModelProto) -> bytes:
    """Quantise `model` on the ranges of `calibrated`, its ONNX twin, so that all targets round alike."""
    flat = schema.ModelT.InitFromPackedBuf(keras_source.float_tflite(model), 0)
    (body,) = flat.subgraphs
    results = {str(index): index for index in (*body.inputs, *(operator.outputs[0] for operator in body.operators))}
    interpreter = Interpreter(
        model_content=_packed(flat),
        experimental_preserve_all_tensors=True,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(
        body.inputs[0], calibration.probe_input(graph.input_size_wh(calibrated))[None].astype(np.float32)
    )
    interpreter.invoke()
    probed = {name: interpreter.get_tensor(index) for name, index in results.items()}
    ranges = {results[name]: span for name, span in calibration.carried_ranges(calibrated, probed).items()}
    for index, span in ranges.items():
        grid = body.tensors[index].quantization = schema.QuantizationParametersT()
        grid.min, grid.max = [span.low], [span.high]
    for operator in body.operators:
        if axes := _AXES_TO_ONNX.get(flat.operatorCodes[operator.opcodeIndex].builtinCode):
            source, weight, bias = operator.inputs
            rounded, shift = rounded_weights(
                interpreter.get_tensor(weight).transpose(axes), ranges[source].channel_means
            )
            operator.inputs = [
                source,
                _add_constant(body.tensors, flat.buffers, weight, rounded.transpose(np.argsort(axes))),
                _add_constant(body.tensors, flat.buffers, bias, interpreter.get_tensor(bias) + shift),
            ]

    # The converter's own last step, which its public route offers only on minima and maxima that it measured itself.
    with without_chatter():
        quantised = mlir_quantize(_packed(flat), fully_quantize=True, input_data_type=int8, output_data_type=int8)
    flat = schema.ModelT.InitFromPackedBuf(quantised, 0)
    (body,) = flat.subgraphs
    _drop_normalisation(flat)
    names = {body.inputs[0]: INPUT_NAME, body.outputs[0]: OUTPUT_NAME}
    for index, tensor in enumerate(body.tensors):
        tensor.name = names.get(index, f"t{index}")
    return sealed(_packed(flat))


def _drop_normalisation(flat: Any) -> None:
    """Start the graph after its first multiplication and sum, which saves two passes over the frame.

    Their ranges keep every grey level, so in int8 they change the scale and the zero point, but not one byte.
    """
    (body,) = flat.subgraphs
    while flat.operatorCodes[body.operators[0].opcodeIndex].builtinCode in _NORMALISING:
        body.inputs = body.operators.pop(0).outputs
    for signature in flat.signatureDefs or ():
        signature.inputs[0].tensorIndex = body.inputs[0]


def _add_constant(tensors: list[schema.TensorT], buffers: list[schema.BufferT], like: int, values: np.ndarray) -> int:
    """A new tensor's index. The old one stays as it is, since layers with equal constants share them."""
    tensors.append(copy(tensors[like]))
    tensors[-1].buffer = len(buffers)
    buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
    return len(tensors) - 1


def _packed(flat: schema.ModelT) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(flat.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
