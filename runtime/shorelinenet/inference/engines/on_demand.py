"""TensorRT from an ONNX file: built on the first start, cached for the next."""

import hashlib
import logging
from pathlib import Path

from shorelinenet.core.errors import ShorelineError
from shorelinenet.inference import parity
from shorelinenet.inference.backends.tensorrt import TensorRTBackend, platform_name
from shorelinenet.inference.engines import cache

log = logging.getLogger(__name__)

_GATE_FRAMES = 16


def open_engine(onnx_path: Path, size_wh: tuple[int, int] | None = None) -> TensorRTBackend:
    path = cache.path_for(hashlib.sha256(onnx_path.read_bytes()).hexdigest(), size_wh, platform_name(), suffix=".plan")
    if plan := cache.read(path):
        try:
            return TensorRTBackend(plan, path)
        except ShorelineError:
            log.warning("the cached engine %s does not load, so it is built again", path)
    plan = _build(onnx_path, size_wh, path)
    cache.write(path, plan)
    return TensorRTBackend(plan, path)


def _build(onnx_path: Path, size_wh: tuple[int, int] | None, path: Path) -> bytes:
    # A cached engine starts without these, which are slow to import.
    from shorelinenet.inference.backends.onnx import OnnxBackend
    from shorelinenet.inference.engines import builder, graph, quantise

    model = graph.load_float_graph(onnx_path, size_wh)
    inputs = parity.rendered_inputs(_GATE_FRAMES, graph.input_size_wh(model), seed=0)
    reference = parity.Reference(OnnxBackend(model.SerializeToString(), onnx_path, threads=1), inputs)
    return builder.checked_plan(quantise.for_tensorrt(model), reference, parity.INT8, path)
