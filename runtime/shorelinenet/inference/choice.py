"""Which backend runs which file. Each library is imported only once it is chosen."""

import logging
from importlib.util import find_spec
from pathlib import Path

import cv2

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import MODELS_DIR
from shorelinenet.inference.backends.base import Backend
from shorelinenet.inference.engines import BUNDLED_SIZE_WH

log = logging.getLogger(__name__)

BACKEND_NAMES = ("tflite", "onnx", "tensorrt")
BUNDLED_TFLITE = MODELS_DIR / "model.tflite"
BUNDLED_INT8_ONNX = MODELS_DIR / "model.int8.onnx"
BUNDLED_FLOAT_ONNX = MODELS_DIR / "model.fp16.onnx"

_BACKEND_BY_SUFFIX = {
    ".tflite": "tflite",
    ".onnx": "onnx",
    ".plan": "tensorrt",
    ".engine": "tensorrt",
    ".trt": "tensorrt",
}
_CURE_BY_MODULE = {
    "ai_edge_litert": "pip install ai-edge-litert",
    "tflite_runtime": "pip install ai-edge-litert",
    "onnx": "pip install onnx onnxruntime",
    "onnxruntime": "pip install onnx onnxruntime",
    "pycuda": "pip install pycuda, with the CUDA toolkit's nvcc on PATH",
    "tensorrt": "it needs an NVIDIA GPU; on a Jetson, apt install nvidia-jetpack and then run deploy/install.sh",
}


def open_backend(model_path: Path | None = None, backend: str | None = None, threads: int | None = None) -> Backend:
    """Whatever the caller leaves open is chosen by what the machine has. What the caller names never falls back."""
    opened, why = choose(model_path, backend, threads)
    log.info("backend: %s (%s), %s", opened.name, opened.detail, why)
    return opened


def choose(model_path: Path | None, backend: str | None, threads: int | None) -> tuple[Backend, str]:
    """The open backend, and why it is that one."""
    if backend not in (None, *BACKEND_NAMES):
        raise ShorelineError(f"there is no backend {backend!r}: choose from {', '.join(BACKEND_NAMES)}")
    if threads is None:
        # OpenCV's count heeds a container's limits. One core stays free for the camera.
        threads = max(1, min(cv2.getNumberOfCPUs() - 1, 4))
    elif threads < 1:
        raise ShorelineError(f"threads must be 1 or more, not {threads}")
    if model_path is not None:
        return _open(_backend_for(model_path, backend), model_path, threads), f"to run {model_path}"
    return (_open(backend, None, threads), "as asked") if backend else _best(threads)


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
    why = "as TensorRT is not installed"
    if find_spec("tensorrt"):
        try:
            return _open("tensorrt", None, threads), "the fastest on this machine"
        except Exception as error:  # whatever stops the GPU, a slower boat is better than a blind one
            log.error("TENSORRT FAILED, SO THE MODEL RUNS ON THE CPU: %s", error)
            why = "as TensorRT failed"
    elif _onnxruntime_has_gpu_library() and (on_gpu := _onnx_on_gpu(threads)):
        return on_gpu, "as ONNX Runtime has a GPU here and TensorRT is not installed"
    if find_spec("onnxruntime") and not (find_spec("ai_edge_litert") or find_spec("tflite_runtime")):
        return _open("onnx", None, threads), "as LiteRT is not installed"
    return _open("tflite", None, threads), f"the fastest on a CPU, {why}"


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


def _open(backend: str, path: Path | None, threads: int) -> Backend:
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
        from shorelinenet.inference.backends.tensorrt import TensorRTBackend
        from shorelinenet.inference.engines.on_demand import open_engine

        if path is None:
            return open_engine(BUNDLED_FLOAT_ONNX, BUNDLED_SIZE_WH)
        return open_engine(path) if path.suffix.lower() == ".onnx" else TensorRTBackend(path.read_bytes(), path)
    except ImportError as error:
        raise missing_library(error, f"the {backend} backend") from error


def missing_library(error: ImportError, user: str) -> ShorelineError:
    cure = _CURE_BY_MODULE.get((error.name or "").partition(".")[0], "reinstall it, or give Docker --runtime nvidia")
    return ShorelineError(f"{user} lacks a library ({' '.join(str(error).split())}): {cure}")
