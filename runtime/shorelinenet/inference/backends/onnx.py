"""ONNX models through ONNX Runtime, on a GPU where its build has a provider for one."""

from pathlib import Path

import cv2
import numpy as np

from shorelinenet.core.model_format import INPUT_NAME
from shorelinenet.inference.backends.base import Backend, check_tensors, unreadable
from shorelinenet.inference.libraries import refuse_aborting_onnxruntime, without_chatter

refuse_aborting_onnxruntime()
with without_chatter():
    import onnxruntime

# Not its TensorRT provider, which would build an engine on every start: the TensorRT backend does that once.
_GPU_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")
_CV_CPU_AVX_512VNNI = 23  # OpenCV's bindings leave its name out


def gpu_providers() -> list[str]:
    return [provider for provider in _GPU_PROVIDERS if provider in onnxruntime.get_available_providers()]


def open_session(model: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # A boat runs on a battery: sleep between frames.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # On x86 without VNNI the fastest int8 kernels overflow. The safe ones take two thirds longer.
    if not cv2.checkHardwareSupport(_CV_CPU_AVX_512VNNI):
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options, [*gpu_providers(), "CPUExecutionProvider"])


class OnnxBackend(Backend):
    name = "onnx"

    def __init__(self, model: bytes, path: Path, threads: int) -> None:
        try:
            self._session = open_session(model, threads)
        except Exception as error:  # its errors share no narrower base
            raise unreadable(path, error) from error
        tensors = self._session.get_inputs() + self._session.get_outputs()
        self.input_size_wh = check_tensors(path, {tensor.name: tensor.shape for tensor in tensors})
        provider = self._session.get_providers()[0]
        self.on_gpu = provider in _GPU_PROVIDERS
        where = provider if self.on_gpu else f"{threads} CPU thread{'s' * (threads > 1)}"
        self.detail = f"ONNX Runtime {onnxruntime.__version__} on {where}"

    def infer(self, rgb: np.ndarray) -> np.ndarray:
        return self._session.run(None, {INPUT_NAME: rgb[None]})[0][0]
