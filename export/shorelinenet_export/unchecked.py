"""Conversion without the gate, to time a network whose answers do not matter."""

import keras

from shorelinenet.inference import parity
from shorelinenet.inference.engines import graph, quantise
from shorelinenet_export import calibration, keras_source, tflite_target


def convert(keras_model: keras.Model) -> dict[str, bytes]:
    """The contents of model.tflite, model.onnx and model.int8.onnx, by name."""
    model = keras_source.float_onnx(keras_model)
    calibration.calibrate(model, parity.rendered_inputs(4, graph.input_size_wh(model), seed=1))
    return {
        "model.tflite": tflite_target.int8_tflite(keras_model, model),
        "model.onnx": model.SerializeToString(),
        "model.int8.onnx": quantise.for_onnxruntime(model).SerializeToString(),
    }
