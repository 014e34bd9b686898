"""DINOv2, the frozen encoder, as an ONNX graph that is built from its published weights.

It never learns, so it needs no Keras layers, and training, labelling and the boat all run this one graph.
"""

import math
from typing import Any

import cv2
import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from shorelinenet.core.model_format import INPUT_NAME
from shorelinenet.inference.backends.onnx import open_session
from shorelinenet.inference.large.hub import downloaded_weights

REPO = "facebook/dinov2-base"
FEATURE_COUNT = 768
FEATURES_NAME = "dino_features"
CELL_PX = 24  # of the network's input for each feature vector, which gives DINOv2 448x336 of a 768x576 frame
OPSET = 17  # the first with LayerNormalization, which TensorRT keeps from overflowing in fp16
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255
FLOAT_FRAME_NAME = "rgb_float"

_PATCH_PX = 14
_HEAD_WIDTH = 64
_NORM_EPSILON = 1e-6


class Encoder:
    """Turns frames of the size `input_wh` into features. The first use downloads the weights of `repo`."""

    def __init__(self, input_wh: tuple[int, int], repo: str = REPO) -> None:
        self._session = open_session(encoder_graph(input_wh, repo).SerializeToString(), cv2.getNumberOfCPUs())

    def features(self, rgb: np.ndarray) -> np.ndarray:
        """From uint8 [height, width, 3] to float32 [height / CELL_PX, width / CELL_PX, features]."""
        return self._session.run(None, {INPUT_NAME: rgb[None]})[0][0]


def encoder_graph(input_wh: tuple[int, int], repo: str = REPO) -> ModelProto:
    """A float32 graph from the model format's input, of `input_wh`, to the tensor FEATURES_NAME."""
    columns, rows = (side // CELL_PX for side in input_wh)
    body = _Transformer(downloaded_weights(repo))
    tokens = body.embed(FLOAT_FRAME_NAME, rows, columns)
    for index in range(body.depth):
        tokens = body.block(tokens, f"encoder.layer.{index}")
    patch_tokens = body.add("Slice", body.norm(tokens, "layernorm"), [1], [1 + rows * columns], [1])
    shape = [1, rows, columns, body.width]
    body.add("Reshape", patch_tokens, shape)
    body.nodes[-1].output[0] = FEATURES_NAME

    rgb = helper.make_tensor_value_info(INPUT_NAME, TensorProto.UINT8, (1, input_wh[1], input_wh[0], 3))
    features = helper.make_tensor_value_info(FEATURES_NAME, TensorProto.FLOAT, shape)
    graph = helper.make_graph(body.nodes, "dino", [rgb], [features], body.constants)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])


class _Transformer:
    """Collects the graph's nodes. Each method takes and returns tensors by name."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._weights = weights
        self.width = len(weights["layernorm.weight"])
        self.depth = sum(name.endswith("norm1.weight") for name in weights)
        self.nodes: list[NodeProto] = [helper.make_node("Cast", [INPUT_NAME], [FLOAT_FRAME_NAME], to=TensorProto.FLOAT)]
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray | list[int], **attributes: Any) -> str:
        """Append a node. An input that is no tensor's name becomes a constant."""
        output = f"dino_{operator.lower()}_{len(self.nodes)}"
        names = [value if isinstance(value, str) else f"{output}_in{index}" for index, value in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                array = np.array(value, np.int64 if isinstance(value, list) else np.float32)
                self.constants.append(numpy_helper.from_array(array, name))
        self.nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return output

    def embed(self, rgb: str, rows: int, columns: int) -> str:
        """The class token, then one token for each patch of the shrunk frame, each with its position."""
        planes = self.add("Transpose", rgb, perm=[0, 3, 1, 2])
        shrunk = self.add("Resize", planes, "", "", [1, 3, rows * _PATCH_PX, columns * _PATCH_PX], mode="linear")
        centred = self.add("Sub", shrunk, IMAGENET_MEAN[:, None, None])
        normalised = self.add("Div", centred, IMAGENET_STD[:, None, None])
        kernel, bias = self._layer("embeddings.patch_embeddings.projection")
        patches = self.add("Conv", normalised, kernel, bias, strides=[_PATCH_PX, _PATCH_PX])
        tokens = self.add("Transpose", self.add("Reshape", patches, [1, self.width, -1]), perm=[0, 2, 1])

        positions = self._weights["embeddings.position_embeddings"][0]
        side = math.isqrt(len(positions) - 1)
        grids = positions[1:].T.reshape(self.width, side, side)
        stretched = np.dstack([cv2.resize(grid, (columns, rows), interpolation=cv2.INTER_CUBIC) for grid in grids])
        placed = self.add("Add", tokens, stretched.reshape(1, -1, self.width))
        return self.add("Concat", self._weights["embeddings.cls_token"] + positions[0], placed, axis=1)

    def block(self, tokens: str, name: str) -> str:
        attended = self._attention(self.norm(tokens, f"{name}.norm1"), f"{name}.attention.attention")
        gain = self._weights[f"{name}.layer_scale1.lambda1"]
        tokens = self.add("Add", tokens, self._linear(attended, f"{name}.attention.output.dense", gain))
        hidden = self._gelu(self._linear(self.norm(tokens, f"{name}.norm2"), f"{name}.mlp.fc1"))
        gain = self._weights[f"{name}.layer_scale2.lambda1"]
        return self.add("Add", tokens, self._linear(hidden, f"{name}.mlp.fc2", gain))

    def norm(self, tokens: str, name: str) -> str:
        return self.add("LayerNormalization", tokens, *self._layer(name), epsilon=_NORM_EPSILON)

    def _layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _linear(self, tokens: str, name: str, gain: np.ndarray | float = 1.0) -> str:
        weight, bias = self._layer(name)
        return self.add("Add", self.add("MatMul", tokens, weight.T * gain), bias * gain)

    def _attention(self, tokens: str, name: str) -> str:
        def by_head(part: str, axes: list[int], gain: float = 1.0) -> str:
            split = self.add("Reshape", self._linear(tokens, f"{name}.{part}", gain), [1, 0, -1, _HEAD_WIDTH])
            return self.add("Transpose", split, perm=axes)

        matches = self.add("MatMul", by_head("query", [0, 2, 1, 3], _HEAD_WIDTH**-0.5), by_head("key", [0, 2, 3, 1]))
        mixed = self.add("MatMul", self.add("Softmax", matches, axis=-1), by_head("value", [0, 2, 1, 3]))
        return self.add("Reshape", self.add("Transpose", mixed, perm=[0, 2, 1, 3]), [1, -1, self.width])

    def _gelu(self, x: str) -> str:
        """Spelt out in the order that ONNX Runtime and TensorRT recognise, as this opset has no such operator."""
        gate = self.add("Add", self.add("Erf", self.add("Div", x, np.sqrt(2.0))), np.array(1.0))
        return self.add("Mul", self.add("Mul", x, gate), np.array(0.5))
