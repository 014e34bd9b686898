"""Activation ranges: measured once, on the ONNX graph, for all three targets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy

import numpy as np
from onnx import ModelProto, helper
from tqdm import tqdm

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import INPUT_NAME, OUTPUT_NAME
from shorelinenet.inference.backends.onnx import open_session
from shorelinenet.inference.engines import graph, quantise

CLIPPED_SHARE = 1e-4  # of a tensor's values, at each end
_SAME_TENSOR_TOLERANCE = 0.02  # room for weights that were stored as float16


def calibrate(model: ModelProto, inputs: Sequence[np.ndarray], clipped_share: float = CLIPPED_SHARE) -> None:
    """Store in `model` the ranges that it reaches on `inputs`, which are frames as the network takes them."""
    # A float's top 16 bits make a logarithmic histogram that needs no first pass to find its span.
    counts = {name: np.zeros(1 << 16, np.int64) for name in quantise.activations(model)}
    sums = dict.fromkeys(counts, np.zeros(1))
    for tensors in _activations(model, tqdm(inputs, "calibrating", unit="frame", disable=None, leave=False)):
        for name, values in tensors.items():
            counts[name] += np.bincount(values.ravel().view(np.uint16)[1::2], minlength=1 << 16)
            sums[name] = sums[name] + values.reshape(values.shape[1], -1).mean(axis=1)
    bin_values = ((np.arange(1 << 16, dtype=np.uint32) << 16) | 0x8000).view(np.float32)
    order = bin_values.argsort()

    probed, arrays = probe(model), graph.constants(model)
    ranges: graph.Ranges = {}
    before_convolutions = {INPUT_NAME}
    for node in (node for node in model.graph.node if node.output[0] in counts):
        source, name = node.input[0], node.output[0]
        if node.op_type in quantise.KEEP_RANGE:
            ranges[name] = ranges[source]
            continue
        if source in before_convolutions and node.op_type not in quantise.CONVOLUTIONS:
            # Normalisation keeps every grey level, however dark the calibration frames were.
            before_convolutions.add(name)
            low, high, means = probed[name].min(), probed[name].max(), []
        else:
            below = counts[name][order].cumsum()
            clipped = int(clipped_share * below[-1])
            low, high = bin_values[order][below.searchsorted([clipped + 1, below[-1] - clipped])]
            if node.op_type == "Clip":
                high = min(high, arrays[node.input[2]])
            means = np.round(sums[name] / len(inputs), 2).tolist()
        if not np.isfinite([low, high]).all():
            raise ShorelineError("the model computes values that are not finite: its training diverged")
        ranges[name] = graph.Range(min(float(low), 0.0), max(float(high), 0.0), means)
    graph.store_ranges(model, ranges)


def probe_input(size_wh: tuple[int, int]) -> np.ndarray:
    """A fixed frame that holds every grey level."""
    return np.random.default_rng(0).integers(0, 256, (size_wh[1], size_wh[0], 3), np.uint8)


def probe(model: ModelProto) -> dict[str, np.ndarray]:
    return next(_activations(model, [probe_input(graph.input_size_wh(model))]))


def carried_ranges(calibrated: ModelProto, probed: Mapping[str, np.ndarray]) -> graph.Ranges:
    """Ranges for another conversion of the same network, given its tensors on the probe frame.

    Converters rename and reorder tensors at will, so each is recognised by its values.
    """
    ranges = graph.stored_ranges(calibrated)
    known = [(values.size, _signature(values), name) for name, values in probe(calibrated).items()]
    carried = {}
    for name, values in probed.items():
        signature = _signature(values)
        gaps = [(np.abs(signature - other).max(), twin) for size, other, twin in known if size == values.size]
        gap, twin = min(gaps, default=(np.inf, OUTPUT_NAME))
        if not gap <= _SAME_TENSOR_TOLERANCE * np.abs(signature).max() + 1e-6:
            raise ShorelineError(f"the converters disagree on the tensor {name}, so its int8 range is unknown")
        carried[name] = ranges[twin]
    return carried


def _signature(values: np.ndarray) -> np.ndarray:
    return np.array([values.min(), values.max(), values.mean(dtype=float), values.std(dtype=float)])


def _activations(model: ModelProto, inputs: Iterable[np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
    names = quantise.activations(model)
    exposed = deepcopy(model)
    exposed.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names if name != OUTPUT_NAME)
    session = open_session(exposed.SerializeToString(), threads=1)
    for rgb in inputs:
        yield dict(zip(names, session.run(names, {INPUT_NAME: rgb[None]}), strict=True))
