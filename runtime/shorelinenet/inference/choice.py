"""Which backend runs which file. Each library is imported only once it is chosen."""

import logging
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import MODELS_DIR
from shorelinenet.inference.backends.base import Backend
from shorelinenet.inference.engines import BUNDLED_SIZE_WH
from shorelinenet.inference.engines.changeover import Changeover, log_gpu_failure
from shorelinenet.inference.libraries import missing_library

if TYPE_CHECKING:
    from shorelinenet.inference.engines.on_demand import EngineOnDemand

log = logging.getLogger(__name__)

BACKEND_NAMES = ("tflite", "onnx", "tensorrt")
BUNDLED_TFLITE = MODELS_DIR / "model.tflite"
BUNDLED_INT8_ONNX = MODELS_DIR / "model.int8.onnx"
BUNDLED_FLOAT_ONNX = MODELS_DIR / "model.fp16.onnx"
BUNDLED_LARGE_HEAD = MODELS_DIR / "large.head.onnx"
LARGE = Path("large")  # names the bundled large model wherever a model file is named

_WHILE_BUILDING = "until the TensorRT engine is built"
_BACKEND_BY_SUFFIX = {
    ".tflite": "tflite",
    ".onnx": "onnx",
    ".plan": "tensorrt",
    ".engine": "tensorrt",
    ".trt": "tensorrt",
}


def open_backend(
    model_path: Path | None = None, backend: str | None = None, threads: int | None = None, *, may_wait: bool = True
) -> Backend:
    """Whatever the caller leaves open is chosen by what the machine has. What the caller names never falls back.

    Args:
        model_path: A model file, or `LARGE`; by default, the bundled model.
        backend: One of `BACKEND_NAMES`.
        threads: CPU threads for the network.
        may_wait: False for a live camera, which sees on the CPU while even an engine that it asked for is built.
    """
    opened, why = choose(model_path, backend, threads, may_wait)
    log.info("backend: %s (%s), %s", opened.name, opened.detail, why)
    return opened


def choose(
    model_path: Path | None, backend: str | None, threads: int | None, may_wait: bool = True
) -> tuple[Backend, str]:
    """As `open_backend`, with the reason for the choice."""
    if backend not in (None, *BACKEND_NAMES):
        raise ShorelineError(f"there is no backend {backend!r}: choose from {', '.join(BACKEND_NAMES)}")
    if threads is None:
        # OpenCV's count heeds a container's limits. One core stays free for the camera.
        threads = max(1, min(cv2.getNumberOfCPUs() - 1, 4))
    elif threads < 1:
        raise ShorelineError(f"threads must be 1 or more, not {threads}")
    if model_path is None and backend is None:
        return _best(threads)
    path = large_model_path() if model_path == LARGE else model_path
    opened = _open(_backend_for(path, backend) if path else str(backend), path, threads, may_wait)
    if isinstance(opened, Changeover):
        return opened, _WHILE_BUILDING
    if model_path == LARGE:
        return opened, "to run the large model"
    return opened, f"to run {path}" if path else "as asked"


def large_model_path() -> Path:
    """The bundled large model as an ONNX file. The first call downloads its encoder."""
    try:
        from shorelinenet.inference.large.joining import joined_file
    except ImportError as error:
        raise ShorelineError(f"the large model needs {error.name}: in the clone, run pip install '.[large]'") from error
    return joined_file(BUNDLED_LARGE_HEAD)


def _backend_for(path: Path, backend: str | None) -> str:
    if not path.is_file():
        raise ShorelineError(f"{path} {'is not a file' if path.exists() else 'does not exist'}: name a model file")
    if not path.stat().st_size:
        raise ShorelineError(f"{path} is empty: copy or export it again")
    if path.suffix.lower() == ".keras":
        raise ShorelineError(f"{path} must be exported first: shoreline-export --target tflite --model {path}")
    own = _BACKEND_BY_SUFFIX.get(path.suffix.lower(), backend)
    if own is None:
        raise ShorelineError(f"{path} is not a model: name a .tflite, .onnx or .plan file")
    if backend not in (None, own) and (own, backend) != ("onnx", "tensorrt"):
        raise ShorelineError(f"the {backend} backend cannot run {path}, which is for {own}: leave out --backend")
    return backend or own


def _best(threads: int) -> tuple[Backend, str]:
    if find_spec("tensorrt"):
        try:
            return _tensorrt_without_waiting(threads)
        except Exception as error:  # whatever stops the GPU, a slower boat is better than a blind one
            log_gpu_failure(missing_library(error, "TensorRT") if isinstance(error, ImportError) else error)
            return _on_cpu(threads), "as TensorRT failed"
    if _onnxruntime_has_gpu_library():
        with suppress(ImportError):
            if on_gpu := _onnx_on_gpu(threads):
                return on_gpu, "as ONNX Runtime has a GPU here and TensorRT is not installed"
    return _on_cpu(threads), "the fastest here on a CPU, as TensorRT is not installed"


def _tensorrt_without_waiting(threads: int) -> tuple[Backend, str]:
    engine = _engine_for(None)
    if ready := engine.cached():
        return ready, "the fastest on this machine"
    return Changeover(_on_cpu(threads), engine.build), _WHILE_BUILDING


def _engine_for(onnx_path: Path | None) -> "EngineOnDemand":
    from shorelinenet.inference.engines.on_demand import EngineOnDemand

    return EngineOnDemand(onnx_path) if onnx_path else EngineOnDemand(BUNDLED_FLOAT_ONNX, BUNDLED_SIZE_WH, "int8")


def _on_cpu(threads: int) -> Backend:
    has_litert = find_spec("ai_edge_litert") or find_spec("tflite_runtime")
    return _open("onnx" if find_spec("onnxruntime") and not has_litert else "tflite", None, threads)


def _onnxruntime_has_gpu_library() -> bool:
    """Found without the import, which would slow every start on a CPU."""
    spec = find_spec("onnxruntime")
    libraries = Path(spec.origin).with_name("capi").iterdir() if spec and spec.origin else ()
    return any(mark in library.name for library in libraries for mark in ("_cuda", "_rocm", "DirectML"))


def _onnx_on_gpu(threads: int) -> Backend | None:
    from shorelinenet.inference.backends.onnx import OnnxBackend, gpu_providers

    if not gpu_providers():
        return None
    opened = OnnxBackend(BUNDLED_FLOAT_ONNX.read_bytes(), BUNDLED_FLOAT_ONNX, threads)
    return opened if opened.on_gpu else None


def _open(backend: str, path: Path | None, threads: int, may_wait: bool = True) -> Backend:
    try:
        if backend == "tflite":
            from shorelinenet.inference.backends.tflite import TFLiteBackend

            path = path or BUNDLED_TFLITE
            return TFLiteBackend(path.read_bytes(), path, threads)
        if backend == "onnx":
            from shorelinenet.inference.backends.onnx import OnnxBackend

            if path is None and (on_gpu := _onnx_on_gpu(threads)):
                return on_gpu
            path = path or BUNDLED_INT8_ONNX
            return OnnxBackend(path.read_bytes(), path, threads)
        if path and path.suffix.lower() != ".onnx":
            from shorelinenet.inference.backends.tensorrt import TensorRTBackend

            return TensorRTBackend(path.read_bytes(), path)
        engine = _engine_for(path)
        if ready := engine.cached():
            return ready
        if may_wait:
            return engine.build()
        return Changeover(_open("onnx", path, threads) if path else _on_cpu(threads), engine.build, is_required=True)
    except ImportError as error:
        raise missing_library(error, f"the {backend} backend") from error
