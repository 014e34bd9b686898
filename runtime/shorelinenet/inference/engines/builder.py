"""Building a plan. The precision comes from the graph alone, the one route that TensorRT 10 and 11 share."""

import logging
from pathlib import Path

import tensorrt as trt
from onnx import ModelProto
from tqdm import tqdm

from shorelinenet.core.errors import ShorelineError
from shorelinenet.inference import parity
from shorelinenet.inference.backends.tensorrt import LOGGER, TensorRTBackend, on_gpu, platform_name
from shorelinenet.inference.engines import cache

log = logging.getLogger(__name__)

_WORKSPACE_BYTES = 512 << 20  # a Jetson's GPU shares its memory with everything else


class _Progress(trt.IProgressMonitor):
    def __init__(self) -> None:
        trt.IProgressMonitor.__init__(self)
        self.bar = tqdm(desc="building the engine", unit=" steps", mininterval=2, leave=False)
        self.interrupted = False

    def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
        self.bar.set_postfix_str(phase_name, refresh=False)

    def step_complete(self, phase_name: str, step: int) -> bool:
        try:
            self.bar.update()
        except KeyboardInterrupt:  # an exception cannot cross TensorRT, but False cancels the build
            self.interrupted = True
        return not self.interrupted

    def phase_finish(self, phase_name: str) -> None:
        pass


def build_plan(portable: ModelProto, timing_cache_path: Path) -> bytes:
    builder = trt.Builder(LOGGER)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, LOGGER)
    model = portable.SerializeToString()  # the parser borrows its weights until the build ends
    if not parser.parse(model):
        raise ShorelineError(f"TensorRT {trt.__version__} cannot read the model: {LOGGER.take_errors()}")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    for earlier in (cache.read(timing_cache_path), b""):
        timings = config.create_timing_cache(earlier)
        if timings is not None and config.set_timing_cache(timings, False):
            break
    config.progress_monitor = progress = _Progress()
    with progress.bar:
        plan = builder.build_serialized_network(network, config)
    if progress.interrupted:
        raise KeyboardInterrupt
    if plan is None:
        raise ShorelineError(f"TensorRT {trt.__version__} could not build the engine: {LOGGER.take_errors()}")
    cache.write(timing_cache_path, bytes(timings.serialize()))
    return bytes(plan)


def gated_plan(
    portable: ModelProto, reference: parity.Reference, tolerance: parity.Tolerance
) -> tuple[bytes, parity.Parity]:
    """A plan that has passed the parity gate on this GPU, and how well it agreed."""
    log.info("building an engine for %s; the first one takes some minutes", platform_name())
    with on_gpu():
        plan = build_plan(portable, cache.path_for(platform_name(), suffix=".timings"))
    with TensorRTBackend(plan, Path("the new engine")) as backend:
        return plan, reference.gate(backend, tolerance, "the engine")
