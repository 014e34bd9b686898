"""The three networks. They hold only stock Keras layers, so a saved model opens without this package.

The large network takes DINOv2's features as a second input, so that its file holds only the weights that learn.
"""

import os
import zipfile
from pathlib import Path

import keras
import numpy as np
from keras import KerasTensor, layers

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import CLASS_COUNT, INPUT_NAME, OUTPUT_NAME
from shorelinenet.inference.backends.base import Backend
from shorelinenet.inference.large import dino
from shorelinenet_train import ONEDNN_SWITCH
from shorelinenet_train.models import mobilenet

DEFAULT_SIZE_WH = {"fast": (512, 384), "large": (768, 576), "paper": (224, 224)}
CONTEXT_SCORES = "context_scores"  # the layer of the large network that holds DINOv2's own opinion
_SIZE_STEP_PX = {"fast": 64, "large": 192, "paper": 32}
_Sides = int | tuple[int, int]


def _inputs(arch: str, size_wh: tuple[int, int]) -> list[KerasTensor]:
    width, height = size_wh
    if width % (step_px := _SIZE_STEP_PX[arch]) or height % step_px:
        raise ShorelineError(f"the {arch} network needs sides that divide by {step_px}, not {width}x{height}")
    rgb = keras.Input((height, width, 3), name=INPUT_NAME)
    if arch != "large":
        return [rgb]
    cells = height // dino.CELL_PX, width // dino.CELL_PX
    return [rgb, keras.Input((*cells, dino.FEATURE_COUNT), name=dino.FEATURES_NAME)]


def build(arch: str, size_wh: tuple[int, int] | None = None, dropout: bool = True) -> keras.Model:
    """An untrained network.

    Args:
        arch: "fast", "large" or "paper".
        size_wh: The input's size in pixels; by default, the network's usual one.
        dropout: Whether the paper's network has its dropout. The others ignore this.
    """
    inputs = _inputs(arch, size_wh or DEFAULT_SIZE_WH[arch])
    x = mobilenet.normalise(inputs[0])
    if arch == "large":
        model = keras.Model(inputs, _large(x, inputs[1]), name=arch)
    else:
        model = keras.Model(inputs[0], _fast(x) if arch == "fast" else _paper(x, dropout), name=arch)
    for layer in mobilenet.encoder_layers(model):
        # The first blocks cost the most to train and are the most general as they are.
        layer.trainable = arch != "paper" and not layer.name.startswith(("stem", "block_0_", "block_1_", "block_2_"))
    return model


def large_from_fast(fast: keras.Model, size_wh: tuple[int, int] | None = None) -> keras.Model:
    """A large network whose detail path is a copy of `fast`. Until it is trained, it answers as `fast` does."""
    large = build("large", size_wh)
    for layer in fast.layers:
        if layer.weights:
            large.get_layer(layer.name).set_weights(layer.get_weights())
    return large


def _paper(x: KerasTensor, dropout: bool) -> KerasTensor:
    taps = mobilenet.encode(x, last_block=16, slim=False)
    x = taps["block_16_project"]
    up = {"kernel_size": 3, "strides": 2, "padding": "same", "kernel_initializer": "glorot_normal"}
    for filters, rate, skip in ((512, 0.5, 13), (256, 0.4, 6), (128, 0.3, 3), (64, 0.2, 1)):
        x = layers.Conv2DTranspose(filters, use_bias=False, **up)(x)
        x = layers.BatchNormalization(momentum=0.9)(x)
        if dropout:
            x = layers.Dropout(rate)(x)
        x = layers.Concatenate()([layers.ReLU()(x), taps[f"block_{skip}_expand_relu"]])
    return layers.Conv2DTranspose(CLASS_COUNT, name=OUTPUT_NAME, **up)(x)


def _conv(x: KerasTensor, channels: int, name: str, size: _Sides = 1, stride: _Sides = 1) -> KerasTensor:
    conv = layers.Conv2D(channels, size, stride, "same", activation="relu6", kernel_initializer="he_normal", name=name)
    return conv(x)


def _silent(x: KerasTensor, channels: int, name: str) -> KerasTensor:
    """A 1x1 convolution that starts at zero."""
    return layers.Conv2D(channels, 1, kernel_initializer="zeros", name=name)(x)


def _separable(x: KerasTensor, channels: int, name: str, size: int = 3) -> KerasTensor:
    spread = keras.initializers.RandomNormal(stddev=1 / size)
    x = layers.DepthwiseConv2D(size, padding="same", depthwise_initializer=spread, name=f"{name}_depthwise")(x)
    return _conv(x, channels, name)


def _doubled(x: KerasTensor) -> KerasTensor:
    return layers.UpSampling2D(interpolation="bilinear")(x)


def _cells_to_scores(y: KerasTensor, parts: int, name: str) -> KerasTensor:
    """Depth to space, from stock layers: each cell scores its own `parts` by `parts` pieces."""
    rows, columns = y.shape[1:3]
    y = layers.Permute((1, 3, 2, 4))(layers.Reshape((rows, columns, parts, parts * CLASS_COUNT))(y))
    return layers.Reshape((rows * parts, columns * parts, CLASS_COUNT), name=name)(y)


def _large(x: KerasTensor, features: KerasTensor) -> KerasTensor:
    """DINOv2 knows what a region is, and the fast network knows edges and small things. Their scores add up."""
    height, width = x.shape[1:3]
    # Dropping whole features keeps the head from learning the few labelled places by heart.
    context = _conv(layers.SpatialDropout2D(0.2)(features), 128, "context_1")
    context = _conv(context, 96, "context_2", 3)
    hint = layers.Resizing(height // 16, width // 16)(_silent(context, 48, "context_hint"))
    coarse = _cells_to_scores(_silent(context, 9 * CLASS_COUNT, "context_head"), 3, "context_cells")
    regions = layers.Resizing(height // 2, width // 2, name=CONTEXT_SCORES)(coarse)
    return layers.Add(name=OUTPUT_NAME)([_fast(x, hint, "detail_scores"), regions])


def _fast(x: KerasTensor, hint: KerasTensor | None = None, name: str = OUTPUT_NAME) -> KerasTensor:
    """MobileNetV2 reads a half-size frame for context, while a shallow path keeps the few pixels of a far buoy.

    `hint` is what the large network's encoder tells the decoder, at a sixteenth of the frame's size.
    """
    height, width = x.shape[1:3]
    taps = mobilenet.encode(layers.Resizing(height // 2, width // 2)(x), last_block=14, slim=True)

    def skip(block: int, channels: int) -> KerasTensor:
        # The encoder's outputs have a spread of about 4.
        gentle = keras.initializers.VarianceScaling(0.05)
        return layers.Conv2D(channels, 1, kernel_initializer=gentle, name=f"skip_{block}")(taps[f"block_{block}"])

    y = skip(14, 96)
    y = y + _conv(layers.GlobalAveragePooling2D(keepdims=True)(y), 96, "whole_frame")
    for block, channels, size in ((12, 64, 5), (5, 48, 5), (2, 24, 3)):
        y = layers.ReLU()(layers.Add()([_doubled(y), skip(block, y.shape[-1])]))
        y = _separable(y, channels, f"up_{block}", size)
        if block == 5:  # the scale at which a bank is told from its reflection
            y = y if hint is None else layers.Add()([y, hint])
            y = layers.Add()(
                [y, _silent(_separable(_conv(y, 96, "mirror_1"), 48, "mirror_2", 5), channels, "mirror_3")]
            )

    # A 2x2 convolution. int8 kernels work on eight channels at once, so two pixels side by side cost as much as one.
    detail = _conv(layers.Reshape((height, width // 2, 6))(x), 16, "detail_1", (2, 1), (2, 1))
    detail = _conv(detail, 24, "detail_2", 3, 2)
    y = _separable(
        _separable(layers.Add()([layers.Add()([_doubled(y), detail]), skip(0, 24)]), 24, "fuse_1"), 24, "fuse_2"
    )
    return _cells_to_scores(_silent(y, 4 * CLASS_COUNT, "head"), 2, name)


def input_size_wh(model: keras.Model) -> tuple[int, int]:
    """The width and height of the frames that `model` takes."""
    _, height, width, _ = model.inputs[0].shape
    return width, height


def rebuilt(model: keras.Model, size_wh: tuple[int, int] | None = None, dropout: bool = False) -> keras.Model:
    """A view of the same variables at another input size. Dropout goes by default, as converters trip on its state."""
    old_width, old_height = input_size_wh(model)
    inputs = _inputs(model.name, size_wh or (old_width, old_height))
    rgb = inputs[0]

    def scaled(rows: int, columns: int, *rest: int) -> tuple[int, ...]:
        return rows * rgb.shape[1] // old_height, columns * rgb.shape[2] // old_width, *rest

    def adapted(layer: keras.Layer) -> keras.Layer:
        if isinstance(layer, layers.Resizing):
            return layers.Resizing(*scaled(layer.height, layer.width), name=layer.name)
        if isinstance(layer, layers.Reshape):
            return layers.Reshape(scaled(*layer.target_shape), name=layer.name)
        return layers.Identity(name=layer.name) if isinstance(layer, layers.Dropout) and not dropout else layer

    return keras.models.clone_model(model, inputs if model.name == "large" else rgb, adapted)


def load_model(path: Path) -> keras.Model:
    """Open a .keras file that training wrote, or say in one line why it is none."""
    if not path.is_file():
        raise ShorelineError(f"{path} does not exist")
    if not zipfile.is_zipfile(path):
        raise ShorelineError(f"{path} is empty, cut short or not a Keras model")
    try:
        model = keras.saving.load_model(path, compile=False)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise ShorelineError(f"{path} is damaged or not a Keras model: {str(error).splitlines()[0]}") from error
    if not model.layers or model.layers[-1].name != OUTPUT_NAME:
        raise ShorelineError(f"{path} is not a ShorelineNet model: make one with shoreline-train")
    return model


class KerasBackend(Backend):
    """Runs `model` as it stands, so it follows training. A large one gets a new `encoder` unless given one."""

    name = "keras"

    def __init__(self, model: keras.Model, encoder: dino.Encoder | None = None) -> None:
        self._model = keras.Model(model.input, model.output)
        self._model.jit_compile = False
        self._copies = 2 if os.environ[ONEDNN_SWITCH] == "1" else 1
        self.input_size_wh = input_size_wh(model)
        self._encoder = (encoder or dino.Encoder(self.input_size_wh)) if model.name == "large" else None

    def infer(self, rgb: np.ndarray) -> np.ndarray:
        inputs = [rgb, self._encoder.features(rgb)] if self._encoder else [rgb]
        batches = [np.array([array] * self._copies, np.float32) for array in inputs]
        return self._model.predict_on_batch(batches if self._encoder else batches[0])[0]
