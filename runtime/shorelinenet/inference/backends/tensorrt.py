"""TensorRT plans on an NVIDIA GPU, through pycuda."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

import tensorrt as trt  # isort: skip - first, so that a machine with neither is told about this one
import pycuda.driver as cuda

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import INPUT_NAME, OUTPUT_NAME
from shorelinenet.inference.backends.base import Backend, check_tensors

log = logging.getLogger(__name__)


class _Logger(trt.ILogger):
    """TensorRT reports a failure by returning None, and its cause only here."""

    def __init__(self) -> None:
        trt.ILogger.__init__(self)
        self._errors: list[str] = []

    def log(self, severity: "trt.ILogger.Severity", msg: str) -> None:
        if severity in (trt.ILogger.Severity.INTERNAL_ERROR, trt.ILogger.Severity.ERROR):
            self._errors = [*self._errors[-1:], " ".join(msg.split())]
        elif severity == trt.ILogger.Severity.WARNING:
            log.warning("TensorRT: %s", msg)

    def take_errors(self) -> str:
        errors, self._errors = self._errors, []
        return "; ".join(errors) or "no reason given"


# TensorRT keeps the first logger that it is given for the life of the process.
LOGGER = _Logger()


@cache
def _primary_context() -> "cuda.Context":
    """The one that TensorRT and every other CUDA library in the process share."""
    cuda.init()
    return cuda.Device(0).retain_primary_context()


@contextmanager
def on_gpu() -> Iterator[None]:
    """Make the GPU current in this thread."""
    try:
        _primary_context().push()
        try:
            yield
        finally:
            cuda.Context.pop()
    except cuda.Error as error:
        raise ShorelineError(
            f"the GPU cannot be used ({' '.join(str(error).split())}): "
            "join the video and render groups, or start the container with --runtime nvidia"
        ) from error


def platform_name() -> str:
    """All that a plan is tied to."""
    with on_gpu():
        device = cuda.Device(0)
        return "TensorRT {} on {} (compute {}.{})".format(trt.__version__, device.name(), *device.compute_capability())


class TensorRTBackend(Backend):
    name = "tensorrt"

    def __init__(self, plan: bytes, path: Path, precision: str = "") -> None:
        self.detail = platform_name() + (f", in {precision}" if precision else "")
        self._runtime: trt.Runtime = None
        self._engine = self._execution = self._stream = None
        self._host: dict[str, np.ndarray] = {}
        self._device: dict[str, cuda.DeviceAllocation] = {}
        try:
            with on_gpu():
                self._load(plan, path)
        except BaseException:
            self.close()
            raise

    def _load(self, plan: bytes, path: Path) -> None:
        self._runtime = trt.Runtime(LOGGER)
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        if self._engine is None:
            source = path.with_suffix(".qdq.onnx")
            model = f" --model {source}" if source.exists() else ""
            raise ShorelineError(
                f"{path} is damaged or was not built for {platform_name()} ({LOGGER.take_errors()}): "
                f"rebuild it here with `shoreline-export --target tensorrt{model} --out {path.parent}`"
            )
        names = [self._engine.get_tensor_name(index) for index in range(self._engine.num_io_tensors)]
        shapes = {name: tuple(self._engine.get_tensor_shape(name)) for name in names}
        self.input_size_wh = check_tensors(path, shapes)
        self._execution = self._engine.create_execution_context()
        if self._execution is None:
            raise ShorelineError(f"TensorRT cannot start {path} ({LOGGER.take_errors()}): free some GPU memory")
        self._stream = cuda.Stream()
        for name, dtype in ((INPUT_NAME, np.uint8), (OUTPUT_NAME, np.float32)):
            self._host[name] = cuda.pagelocked_empty(shapes[name], dtype)
            self._device[name] = cuda.mem_alloc(self._host[name].nbytes)
            self._execution.set_tensor_address(name, int(self._device[name]))

    def infer(self, rgb: np.ndarray) -> np.ndarray:
        if self._execution is None or self._stream is None:
            raise ShorelineError("this TensorRT backend is closed")
        self._host[INPUT_NAME][0] = rgb
        with on_gpu():
            cuda.memcpy_htod_async(self._device[INPUT_NAME], self._host[INPUT_NAME], self._stream)
            launched = self._execution.execute_async_v3(self._stream.handle)
            cuda.memcpy_dtoh_async(self._host[OUTPUT_NAME], self._device[OUTPUT_NAME], self._stream)
            self._stream.synchronize()
        if not launched:
            raise ShorelineError(f"TensorRT failed to run the model ({LOGGER.take_errors()}): see shoreline-check")
        return self._host[OUTPUT_NAME][0].copy()

    def close(self) -> None:
        with on_gpu():
            # Each must go before the one that made it.
            self._execution = self._engine = self._runtime = None
            while self._device:
                self._device.popitem()[1].free()
            self._host.clear()
            self._stream = None
