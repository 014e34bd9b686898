"""The TFLite target: int8 from input to output. Importing this imports TensorFlow."""

from pathlib import Path

import flatbuffers
import keras
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from onnx import ModelProto
from tensorflow import int8
from tensorflow.lite.python.convert import mlir_quantize

from shorelinenet import parity
from shorelinenet.backends.tflite import TFLiteBackend
from shorelinenet.engines import graph
from shorelinenet.model_format import INPUT_NAME, OUTPUT_NAME
from shorelinenet_export import calibration, keras_source
from shorelinenet_export.origin import Origin

_NAME = "model.tflite"


def export(origin: Origin) -> dict[str, bytes]:
    content = int8_tflite(origin.keras_model, origin.graph)
    origin.gate(_NAME, TFLiteBackend(content, Path(_NAME), threads=1), parity.INT8)
    return {_NAME: content}


def int8_tflite(model: keras.Model, calibrated: ModelProto) -> bytes:
    """Quantise `model` on the ranges of `calibrated`, its ONNX twin, so that all targets round alike."""
    flat = schema.ModelT.InitFromPackedBuf(keras_source.float_tflite(model), 0)
    (body,) = flat.subgraphs
    results = {str(index): index for index in (*body.inputs, *(operator.outputs[0] for operator in body.operators))}
    interpreter = Interpreter(model_content=_packed(flat), experimental_preserve_all_tensors=True, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    interpreter.allocate_tensors()
    interpreter.set_tensor(body.inputs[0], calibration.probe_input(graph.input_size_wh(calibrated))[None].astype(np.float32))
    interpreter.invoke()
    probed = {name: interpreter.get_tensor(index) for name, index in results.items()}
    for name, (low, high) in calibration.carried_ranges(calibrated, probed).items():
        grid = body.tensors[results[name]].quantization = schema.QuantizationParametersT()
        grid.min, grid.max = [low], [high]

    # The converter's own last step, which its public route offers only on minima and maxima that it measured itself.
    quantised = mlir_quantize(_packed(flat), fully_quantize=True, input_data_type=int8, output_data_type=int8)
    flat = schema.ModelT.InitFromPackedBuf(quantised, 0)
    (body,) = flat.subgraphs
    names = {body.inputs[0]: INPUT_NAME, body.outputs[0]: OUTPUT_NAME}
    for index, tensor in enumerate(body.tensors):
        tensor.name = names.get(index, f"t{index}")
    return _packed(flat)


def _packed(flat: schema.ModelT) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(flat.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
