"""From a Keras model to the two converters' float graphs. Importing this imports TensorFlow."""

import hashlib
import tempfile
from pathlib import Path

from shorelinenet_train.models import networks  # isort: skip - first, as its package configures TensorFlow

import keras
import onnx
import onnxruntime
import tensorflow as tf
import tf2onnx
from onnx import TensorProto, helper
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from shorelinenet.core.model_format import INPUT_NAME, OUTPUT_NAME
from shorelinenet.inference.engines import graph
from shorelinenet.inference.large.dino import FEATURES_NAME, FLOAT_FRAME_NAME

_OPSET = 17


def load(path: Path, size_wh: tuple[int, int] | None = None) -> keras.Model:
    """The model in the .keras file `path`, ready to convert at its own input size or at `size_wh`."""
    return networks.rebuilt(networks.load_model(path), size_wh)


def float_onnx(model: keras.Model) -> onnx.ModelProto:
    """The portable graph of `model`, not yet calibrated. A large one's is its head, still without the encoder."""
    function = _traced(model)
    converted = _simplified(tf2onnx.convert.from_function(function, function.input_signature, opset=_OPSET)[0])
    del converted.opset_import[:]
    converted.opset_import.append(helper.make_opsetid("", _OPSET))

    (rgb, *_), (scores,) = converted.graph.input, converted.graph.output
    names = {node.output[0]: f"{node.op_type.lower()}_{index}" for index, node in enumerate(converted.graph.node)}
    names |= {INPUT_NAME: FLOAT_FRAME_NAME, FEATURES_NAME: FEATURES_NAME, scores.name: OUTPUT_NAME, "": ""}
    nodes = [helper.make_node("Cast", [INPUT_NAME], [FLOAT_FRAME_NAME], to=TensorProto.FLOAT)]
    arrays, old_arrays = {}, graph.constants(converted)
    for node in converted.graph.node:
        node.name = node.output[0] = names[node.output[0]]
        for position, name in enumerate(node.input):
            # Equal constants are shared so far, but each layer quantises its own.
            node.input[position] = names.get(name, f"{node.name}_in{position}")
            if name in old_arrays:
                arrays[node.input[position]] = old_arrays[name]
        nodes.append(node)
    rgb.type.tensor_type.elem_type = TensorProto.UINT8
    scores.CopyFrom(helper.make_tensor_value_info(OUTPUT_NAME, TensorProto.FLOAT, (1, *model.output_shape[1:])))
    graph.set_metadata(
        converted, weights=hashlib.sha256(b"".join(a.tobytes() for a in model.get_weights())).hexdigest()
    )
    return graph.rewritten(converted, nodes, arrays)


def float_tflite(model: keras.Model) -> bytes:
    """The contents of a float TFLite file of `model`."""
    function = _traced(model)
    frozen = convert_variables_to_constants_v2(function.get_concrete_function())
    return tf.lite.TFLiteConverter.from_concrete_functions([frozen], function).convert()


def _traced(model: keras.Model) -> "tf.types.experimental.PolymorphicFunction":
    view = networks.rebuilt(model)
    shapes = dict(zip((INPUT_NAME, FEATURES_NAME), (tensor.shape[1:] for tensor in model.inputs), strict=False))
    # Traced with a batch of one, Keras turns a broadcast sum into a bias, which derails tf2onnx.
    any_batch = tf.function(
        lambda *inputs: view(list(inputs) if len(inputs) > 1 else inputs[0]),
        input_signature=[tf.TensorSpec((None, *shape)) for shape in shapes.values()],
    )
    signature = [tf.TensorSpec((1, *shape), name=name) for name, shape in shapes.items()]
    return tf.function(lambda *inputs: any_batch(*inputs), input_signature=signature)


def _simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """With the batch norms that tf2onnx leaves folded away, still in standard operators."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "model.onnx")
        # graph.resized needs each Reshape's axes left in Keras' order.
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], disabled_optimizers={"TransposeOptimizer"}
        )
        return onnx.load(options.optimized_model_filepath)
