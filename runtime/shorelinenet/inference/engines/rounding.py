"""Rounding weights to int8. It costs this network more than rounding activations does, unless done with care."""

from collections.abc import Sequence

import numpy as np

MIN_SCALE = 1e-7


def channel_scales(weight: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(weight).max(axis=(1, 2, 3)) / 127, MIN_SCALE)


def rounded_weights(weight: np.ndarray, input_means: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """A convolution's [out, in, rows, columns] weights, as floats on the int8 grid, and what to add to its bias."""
    outputs, inputs, rows, columns = weight.shape
    scales = channel_scales(weight)[:, None, None]
    exact = weight.reshape(outputs, inputs, rows * columns) / scales
    levels = np.round(exact)
    # Keep each kernel's sum, so that an edge detector stays blind to plain brightness: round its closest calls the
    # other way.
    shortfall = np.round((exact - levels).sum(axis=2, keepdims=True))
    closeness_rank = ((levels - exact) * np.sign(shortfall)).argsort(axis=2).argsort(axis=2)
    levels += np.sign(shortfall) * (closeness_rank < np.abs(shortfall))

    # What error remains shifts each output by a constant, on average, which the bias takes back.
    means = np.reshape(input_means, (-1, inputs)) if input_means else 0  # one row a group: depthwise, or just one
    bias_shift = (((exact - levels) * scales).sum(axis=2) * means).sum(axis=1)
    return (levels * scales).reshape(weight.shape).astype(np.float32), bias_shift.astype(np.float32)
