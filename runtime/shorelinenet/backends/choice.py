"""Which backend runs which file."""

import os
from pathlib import Path

from shorelinenet.backends.base import Backend
from shorelinenet.model_format import MODELS_DIR

BACKEND_NAMES = ("tflite", "onnx", "tensorrt")


def open_backend(model_path: Path | None = None, backend: str | None = None, threads: int | None = None) -> Backend:
    threads = threads or min(os.cpu_count() or 1, 4)
    if backend == "onnx" or (model_path and model_path.suffix == ".onnx"):
        from shorelinenet.backends.onnx import OnnxBackend

        return OnnxBackend(model_path or MODELS_DIR / "model.int8.onnx", threads)
    from shorelinenet.backends.tflite import TFLiteBackend

    return TFLiteBackend(model_path or MODELS_DIR / "model.tflite", threads)
