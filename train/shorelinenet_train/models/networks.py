"""The two networks. Both hold only stock Keras layers, so a saved model opens without this package."""

import os
import zipfile
from pathlib import Path

import keras
import numpy as np
from keras import KerasTensor, layers

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import CLASS_COUNT, INPUT_NAME, OUTPUT_NAME
from shorelinenet.inference.backends.base import Backend
from shorelinenet_train import ONEDNN_SWITCH
from shorelinenet_train.models import mobilenet

DEFAULT_SIZE_WH = {"fast": (512, 384), "paper": (224, 224)}
_SIZE_STEP_PX = {"fast": 64, "paper": 32}
_Sides = int | tuple[int, int]


def _input(arch: str, size_wh: tuple[int, int]) -> KerasTensor:
    width, height = size_wh
    if width % (step_px := _SIZE_STEP_PX[arch]) or height % step_px:
        raise ShorelineError(f"the {arch} network needs sides that divide by {step_px}, not {width}x{height}")
    return keras.Input((height, width, 3), name=INPUT_NAME)


def build(arch: str, size_wh: tuple[int, int] | None = None, dropout: bool = True) -> keras.Model:
    """An untrained network. `dropout` is the paper's; the fast network has none."""
    rgb = _input(arch, size_wh or DEFAULT_SIZE_WH[arch])
    x = mobilenet.normalise(rgb)
    model = keras.Model(rgb, _fast(x) if arch == "fast" else _paper(x, dropout), name=arch)
    for layer in mobilenet.encoder_layers(model):
        # The first blocks cost the most to train and are the most general as they are.
        layer.trainable = arch == "fast" and not layer.name.startswith(("stem", "block_0_", "block_1_", "block_2_"))
    return model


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


def _fast(x: KerasTensor) -> KerasTensor:
    """MobileNetV2 reads a half-size frame for context, while a shallow path keeps the few pixels of a far buoy."""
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
            y = layers.Add()(
                [y, _silent(_separable(_conv(y, 96, "mirror_1"), 48, "mirror_2", 5), channels, "mirror_3")]
            )

    # A 2x2 convolution. int8 kernels work on eight channels at once, so two pixels side by side cost as much as one.
    detail = _conv(layers.Reshape((height, width // 2, 6))(x), 16, "detail_1", (2, 1), (2, 1))
    detail = _conv(detail, 24, "detail_2", 3, 2)
    y = _separable(
        _separable(layers.Add()([layers.Add()([_doubled(y), detail]), skip(0, 24)]), 24, "fuse_1"), 24, "fuse_2"
    )
    y = _silent(y, 4 * CLASS_COUNT, "head")
    # Depth to space, from stock layers: each cell scores its own four quarters.
    y = layers.Reshape((height // 4, width // 4, 2, 2 * CLASS_COUNT))(y)
    y = layers.Permute((1, 3, 2, 4))(y)
    return layers.Reshape((height // 2, width // 2, CLASS_COUNT), name=OUTPUT_NAME)(y)


def input_size_wh(model: keras.Model) -> tuple[int, int]:
    return model.input_shape[2], model.input_shape[1]


def rebuilt(model: keras.Model, size_wh: tuple[int, int] | None = None, dropout: bool = False) -> keras.Model:
    """A view of the same variables at another input size. Dropout goes by default, as converters trip on its state."""
    old_width, old_height = input_size_wh(model)
    rgb = _input(model.name, size_wh or (old_width, old_height))

    def scaled(rows: int, columns: int, *rest: int) -> tuple[int, ...]:
        return rows * rgb.shape[1] // old_height, columns * rgb.shape[2] // old_width, *rest

    def adapted(layer: keras.Layer) -> keras.Layer:
        if isinstance(layer, layers.Resizing):
            return layers.Resizing(*scaled(layer.height, layer.width), name=layer.name)
        if isinstance(layer, layers.Reshape):
            return layers.Reshape(scaled(*layer.target_shape), name=layer.name)
        return layers.Identity(name=layer.name) if isinstance(layer, layers.Dropout) and not dropout else layer

    return keras.models.clone_model(model, rgb, adapted)


def load_model(path: Path) -> keras.Model:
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
    name = "keras"

    def __init__(self, model: keras.Model) -> None:
        self._model = keras.Model(model.input, model.output)
        self._model.jit_compile = False
        self._copies = 2 if os.environ[ONEDNN_SWITCH] == "1" else 1
        self.input_size_wh = input_size_wh(model)

    def infer(self, rgb: np.ndarray) -> np.ndarray:
        return self._model.predict_on_batch(np.array([rgb] * self._copies, np.float32))[0]
