"""The MobileNetV2 encoder, and the port of timm's ImageNet weights into it."""

from collections.abc import Iterator, Sequence

import keras
import numpy as np
from keras import KerasTensor, layers

from shorelinenet.inference.large.dino import IMAGENET_MEAN, IMAGENET_STD
from shorelinenet.inference.large.hub import downloaded_weights

IMAGENET_REPO = "timm/mobilenetv2_100.ra_in1k"
# One centre and spread for all channels is far cheaper in int8; the stem's weights make up the difference.
_CENTRE, _SPREAD = 114.0, 58.0
_NORM_EPSILON = 1e-5
_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
# The slim encoder's hidden widths, which are narrower where channels are dead or, on water, nearly redundant.
_SLIM_STEM_WIDTH, _SLIM_WIDTHS = 24, {13: 384, 14: 480}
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

    `slim` folds batch norm into the convolutions, which trains much faster, and drops channels that do little.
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

    x = unit(x, "stem", _SLIM_STEM_WIDTH if slim else 32, 3, 2, relu=True)
    for index, (_, channels, stride) in enumerate(list(_blocks())[: last_block + 1]):
        width = (_SLIM_WIDTHS if slim else {}).get(index, x.shape[-1] * 6)
        y = unit(x, f"block_{index}_expand", width, 1, 1, relu=True) if index else x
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


def _narrow(weights: dict[str, np.ndarray], names: Sequence[tuple[str, str, str]], width: int) -> None:
    """Cut a block's three layers down, in timm's weights, to the hidden channels that its projection reads most."""
    *hidden, (_, projection, last_norm) = names
    kernel = weights[f"{projection}.weight"][:, :, 0, 0]
    # Batch norm says how each hidden channel is spread, with no need for frames.
    gamma, beta = (weights[f"{hidden[1][2]}.{part}"] for part in _NORM_PARTS[:2])
    levels = np.clip(beta + gamma * np.random.default_rng(0).standard_normal((1000, 1)), 0, 6)
    dropped, kept = np.split((np.linalg.norm(kernel, axis=0) * levels.std(axis=0)).argsort(), [-width])
    mean_name = f"{last_norm}.running_mean"
    weights[mean_name] = weights[mean_name] - kernel[:, dropped] @ levels.mean(axis=0)[dropped]
    weights[f"{projection}.weight"] = weights[f"{projection}.weight"][:, kept]
    for _, conv, norm in hidden:
        for name in (f"{conv}.weight", *(f"{norm}.{part}" for part in _NORM_PARTS)):
            weights[name] = weights[name][kept]


def load_imagenet_weights(model: keras.Model) -> None:
    """Fill the model's encoder, whose input must have passed through `normalise`."""
    weights = downloaded_weights(IMAGENET_REPO)
    present = {layer.name: layer for layer in model.layers}
    names = list(_timm_names())
    for first in range(0, len(names), 3):  # the stem serves as the first block's expansion
        name, conv, _ = names[first]
        if name in present and present[name].filters < len(weights[f"{conv}.weight"]):
            _narrow(weights, names[first : first + 3], present[name].filters)
    for name, conv, norm in names:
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
