"""Getting the inference libraries to load: what to do when one does not, and keeping their start quiet."""

import os
import platform
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import MODELS_DIR

_ABORTS = "aborts while processor cores are offline"
_CURE_BY_SYMPTOM = {
    "libnvdla_compiler": "sudo apt install nvidia-l4t-dla-compiler, on the Jetson itself and not in its container",
    _ABORTS: "install its version 1.18.1, or 1.32 or later, or switch every core on with nvpmodel",
}
_CURE_BY_MODULE = {
    "ai_edge_litert": "pip install ai-edge-litert",
    "tflite_runtime": "pip install ai-edge-litert",
    "onnx": "pip install onnx onnxruntime",
    "onnxruntime": "pip install onnx onnxruntime",
    "pycuda": "pip install pycuda, with the CUDA toolkit's nvcc on PATH",
    "tensorrt": "it needs an NVIDIA GPU; on a Jetson, apt install nvidia-jetpack and then run deploy/install.sh",
}
_OFFLINE_CORES = Path("/sys/devices/system/cpu/offline")
_TRIAL = """
import os, sys, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
os._exit(0)
"""
_CHATTER = re.compile(
    rb"(?m)^.*(Created TensorFlow Lite XNNPACK|Unknown CPU vendor|GPU device discovery failed"
    rb"|before absl::InitializeLog|oneDNN custom operations are on|fully_quantize: 1).*\n"
)
_STANDARD_ERROR = 2
_diverting = threading.RLock()  # one import may set off another that is kept quiet too


def missing_library(error: ImportError, user: str) -> ShorelineError:
    """One line with the cure. `user` is what needed the library, such as "export"."""
    cause = " ".join(str(error).split())
    cure = _CURE_BY_MODULE.get((error.name or "").partition(".")[0], "reinstall it, or give Docker --runtime nvidia")
    cure = next((special for symptom, special in _CURE_BY_SYMPTOM.items() if symptom in cause), cure)
    return ShorelineError(f"{user} lacks a library ({cause}): {cure}")


def refuse_aborting_onnxruntime() -> None:
    """Raise ImportError where ONNX Runtime would abort the process, which no `except` can catch.

    On an Arm board with cores switched off, as an Orin's low power modes have them, version 1.19 aborts in its first
    session, and 1.20 to 1.23 on import.
    """
    if _has_arm_cores_offline() and _onnxruntime_aborts():
        raise ImportError(f"this version of ONNX Runtime {_ABORTS}", name="onnxruntime")


def _has_arm_cores_offline() -> bool:
    return platform.machine() == "aarch64" and _OFFLINE_CORES.exists() and bool(_OFFLINE_CORES.read_text().strip())


@cache
def _onnxruntime_aborts() -> bool:
    command = [sys.executable, "-c", _TRIAL, str(MODELS_DIR / "model.fp16.onnx")]
    return subprocess.run(command, capture_output=True, env=environment_for_python()).returncode < 0


def environment_for_python() -> dict[str, str]:
    """With this, a new Python process finds the very packages that this one does."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}


@contextmanager
def without_chatter() -> Iterator[None]:
    """Drop the harmless lines that libraries print from C++ as they start. All else is passed on after the block."""
    with _diverting, tempfile.TemporaryFile() as held, os.fdopen(os.dup(_STANDARD_ERROR), "wb") as standard_error:
        os.dup2(held.fileno(), _STANDARD_ERROR)
        try:
            yield
        finally:
            os.dup2(standard_error.fileno(), _STANDARD_ERROR)
            held.seek(0)
            standard_error.write(_CHATTER.sub(b"", held.read()))
