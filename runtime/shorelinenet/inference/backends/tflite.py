"""TFLite models on the CPU, through LiteRT or its predecessor, tflite-runtime."""

import zlib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.inference.backends.base import Backend, check_tensors, unreadable
from shorelinenet.inference.libraries import without_chatter
from shorelinenet.scene.margins import Margins


def sealed(flatbuffer: bytes) -> bytes:
    """With a checksum after it, which interpreters ignore. tflite-runtime crashes on a file that is cut short."""
    return flatbuffer + zlib.crc32(flatbuffer).to_bytes(4, "little")


class TFLiteBackend(Backend):
    name = "tflite"

    def __init__(self, model: bytes, path: Path, threads: int, accelerated: bool = True) -> None:
        if sealed(model[:-4]) != model:
            raise ShorelineError(f"{path} is cut short, damaged or not a ShorelineNet model: copy or export it again")
        package = (
            "tflite_runtime" if find_spec("tflite_runtime") and not find_spec("ai_edge_litert") else "ai_edge_litert"
        )
        lite = import_module(f"{package}.interpreter")
        kernels = lite.OpResolverType.AUTO if accelerated else lite.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        try:
            self._interpreter = lite.Interpreter(
                model_content=model, num_threads=threads, experimental_op_resolver_type=kernels
            )
            inputs, outputs = self._interpreter.get_input_details(), self._interpreter.get_output_details()
            self.input_size_wh = check_tensors(path, {t["name"]: t["shape"] for t in inputs + outputs})
            with without_chatter():
                self._interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise unreadable(path, error) from error
        if (inputs[0]["dtype"], outputs[0]["dtype"]) != (np.int8, np.int8):
            raise ShorelineError(f"{path} is not int8 from input to output: make it again with shoreline-export")
        # Each gives a view of the interpreter's own memory, which must be let go before it runs.
        self._input, self._output = (self._interpreter.tensor(tensor["index"]) for tensor in inputs + outputs)
        self._logits_per_level, self._zero_level = outputs[0]["quantization"]
        self.detail = f"{package} on {threads} CPU thread{'s' * (threads > 1)}"

    def infer(self, rgb: np.ndarray) -> np.ndarray:
        return (self._levels(rgb) - np.float32(self._zero_level)) * np.float32(self._logits_per_level)

    def margins(self, rgb: np.ndarray) -> Margins:
        return Margins.from_int8(self._levels(rgb), self._logits_per_level)

    def _levels(self, rgb: np.ndarray) -> np.ndarray:
        # Export gives each grey level one step of the input, so quantising a byte only flips its top bit.
        np.bitwise_xor(rgb, 0x80, out=self._input()[0].view(np.uint8))
        self._interpreter.invoke()
        return self._output()[0]
