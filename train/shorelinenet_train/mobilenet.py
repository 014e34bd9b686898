"""The MobileNetV2 encoder, and the port of timm's ImageNet weights into it."""

from collections.abc import Iterator

import keras
import numpy as np
from huggingface_hub import hf_hub_download
from keras import KerasTensor, layers
from safetensors.numpy import load_file

IMAGENET_REPO = "timm/mobilenetv2_100.ra_in1k"
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255
# One centre and spread for all channels is far cheaper in int8; the stem's weights make up the difference.
_CENTRE, _SPREAD = 114.0, 58.0
_NORM_EPSILON = 1e-5
_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
_STAGES = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))


def _blocks() -> Iterator[tuple[str, int, int]]:
    """timm's name, the output channels and the stride of each block."""
    for stage, (channels, repeats, stride) in enumerate(_STAGES):
        for repeat in range(repeats):
            yield f"blocks.{stage}.{repeat}", channels, stride if repeat == 0 else 1


def normalise(rgb: KerasTensor) -> KerasTensor:
    return layers.Rescaling(1 / _SPREAD, -_CENTRE / _SPREAD, name="normalise")(rgb)


def encode(x: KerasTensor, last_block: int, slim: bool) -> dict[str, KerasTensor]:
    """Every activation up to `last_block`, by name; `block_N` is a block's output.

    `slim` folds batch norm into the convolutions, which trains much faster, and drops the stem's eight dead channels.
    """
    taps: dict[str, KerasTensor] = {}

    def unit(x: KerasTensor, name: str, channels: int | None, size: int, stride: int, relu: bool) -> KerasTensor:
        options = {"strides": stride, "padding": "same", "use_bias": slim, "name": name}
        conv = layers.Conv2D(channels, size, **options) if channels else layers.DepthwiseConv2D(size, **options)
        x = taps[name] = conv(x)
        if not slim:
            x = layers.BatchNormalization(epsilon=_NORM_EPSILON, name=f"{name}_norm")(x)
        if relu:
            x = taps[f"{name}_relu"] = layers.Activation("relu6", name=f"{name}_relu")(x)
        return x

    x = unit(x, "stem", 24 if slim else 32, 3, 2, relu=True)
    for index, (_, channels, stride) in enumerate(list(_blocks())[: last_block + 1]):
        y = unit(x, f"block_{index}_expand", x.shape[-1] * 6, 1, 1, relu=True) if index else x
        y = unit(y, f"block_{index}_depthwise", None, 3, stride, relu=True)
        y = unit(y, f"block_{index}_project", channels, 1, 1, relu=False)
        residual = stride == 1 and x.shape[-1] == channels
        x = taps[f"block_{index}"] = layers.Add(name=f"block_{index}_add")([x, y]) if residual else y
    return taps


def _timm_names() -> Iterator[tuple[str, str, str]]:
    """Our layer's name, with timm's names for its convolution and batch norm."""
    yield "stem", "conv_stem", "bn1"
    for index, (block, _, _) in enumerate(_blocks()):
        parts = {"expand": "pw", "depthwise": "dw", "project": "pwl"} if index else {"depthwise": "dw", "project": "pw"}
        for position, (ours, theirs) in enumerate(parts.items(), 1):
            yield f"block_{index}_{ours}", f"{block}.conv_{theirs}", f"{block}.bn{position}"


def encoder_layers(model: keras.Model) -> list[keras.Layer]:
    return [layer for layer in model.layers if layer.name.startswith(("stem", "block_"))]


def _drop_dead_channels(weights: dict[str, np.ndarray], kept_count: int) -> None:
    """Cut the stem and the first block down, in timm's weights, to the channels that the next layer reads."""
    projection = weights["blocks.0.0.conv_pw.weight"]
    kept = np.abs(projection).sum(axis=(0, 2, 3)).argsort()[-kept_count:]
    weights["blocks.0.0.conv_pw.weight"] = projection[:, kept]
    for name in ("conv_stem.weight", "blocks.0.0.conv_dw.weight"):
        weights[name] = weights[name][kept]
    for name in (f"{norm}.{part}" for norm in ("bn1", "blocks.0.0.bn1") for part in _NORM_PARTS):
        weights[name] = weights[name][kept]


def load_imagenet_weights(model: keras.Model) -> None:
    """Fill the model's encoder, whose input must have passed through `normalise`."""
    weights = load_file(hf_hub_download(IMAGENET_REPO, "model.safetensors"))
    present = {layer.name: layer for layer in model.layers}
    if present["stem"].filters < len(weights["conv_stem.weight"]):
        _drop_dead_channels(weights, present["stem"].filters)
    for name, conv, norm in _timm_names():
        if name not in present:
            continue
        kernel = weights[f"{conv}.weight"]
        statistics = [weights[f"{norm}.{part}"] for part in _NORM_PARTS]
        if name == "stem":
            kernel = kernel / IMAGENET_STD[:, None, None]
            statistics[2] = statistics[2] - kernel.sum(axis=(2, 3)) @ (_CENTRE - IMAGENET_MEAN)
            kernel = kernel * _SPREAD
        bias = []
        if present[name].use_bias:
            gamma, beta, mean, variance = statistics
            scale = gamma / np.sqrt(variance + _NORM_EPSILON)
            kernel, bias = kernel * scale[:, None, None, None], [beta - mean * scale]
        elif f"{name}_norm" in present:
            present[f"{name}_norm"].set_weights(statistics)
        axes = (2, 3, 0, 1) if name.endswith("depthwise") else (2, 3, 1, 0)
        present[name].set_weights([kernel.transpose(axes), *bias])
