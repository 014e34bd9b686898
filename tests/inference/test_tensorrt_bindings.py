"""Our TensorRT code against NVIDIA's real libraries, as far as they go without a GPU.

Each runs in a child process, since the two sets of bindings register the same classes.
"""

import json
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from inference.gpu import double_environment, tensorrt_double
from shorelinenet import Detector

_LOAD = "import sys, {0}_libs, {0}_bindings as trt\n"

_DOCSTRINGS = """
import json
classes = {name: cls for name, cls in vars(trt).items() if isinstance(cls, type)}
print(json.dumps({name: {m: getattr(cls, m, None).__doc__ for m in dir(cls)} for name, cls in classes.items()}))
"""

_BUILD = """
from pathlib import Path

class Builder(trt.Builder):
    def create_builder_config(self):  # with no GPU to ask, TensorRT-RTX must be told what to build for
        config = super().create_builder_config()
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.SM86, 0)
        return config

trt.Builder, sys.modules["tensorrt"] = Builder, trt
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX
from shorelinenet.inference.engines import BUNDLED_SIZE_WH, builder, graph, quantise

model = graph.load_float_graph(BUNDLED_FLOAT_ONNX, BUNDLED_SIZE_WH)
convert = {"int8": quantise.for_tensorrt, "fp16": graph.halved, "fp32": lambda model: model}
convert["uint8"] = quantise.for_onnxruntime
print(len(builder.build_plan(convert[sys.argv[1]](model), Path(sys.argv[2]))))
"""

_RUNTIME_CLASSES = {"Runtime", "ICudaEngine", "IExecutionContext", "ILogger"}
_ACCEPTED = {"bytes": ("buffer",), "int": ("int", "SupportsInt")}


def with_bindings(package, script, *arguments, **options):
    if not find_spec(f"{package}_bindings"):
        pytest.skip(f"needs the {package} bindings: make tensorrt-bindings")
    command = [sys.executable, "-c", _LOAD.format(package) + script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("precision", ["int8", "fp16", "fp32"])
def test_tensorrt_rtx_builds_the_real_model(precision, tmp_path):
    result = with_bindings("tensorrt_rtx", _BUILD, precision, tmp_path / "timings", env=double_environment(tmp_path))
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 1_000_000  # the weights are in it
    assert (tmp_path / "timings").exists()


def test_tensorrt_rtx_refuses_a_graph_that_breaks_its_rules_and_we_pass_on_why(tmp_path):
    result = with_bindings("tensorrt_rtx", _BUILD, "uint8", tmp_path / "timings", env=double_environment(tmp_path))
    assert re.search(r"ShorelineError: TensorRT .* cannot read the model: .*(?i:zero|int32|type)", result.stderr), (
        result.stderr
    )


def fits(signature, argument_types):
    parameters = re.findall(r"\w+: ([\w.]+)( = )?", signature.rpartition(" -> ")[0])[1:]
    if not sum(not default for _, default in parameters) <= len(argument_types) <= len(parameters):
        return False
    return all(
        kind.rpartition(".")[2].lower() in {name.lower() for base in bases for name in _ACCEPTED.get(base, [base])}
        for (kind, _), bases in zip(parameters, argument_types, strict=False)
    )


@pytest.mark.usefixtures("short_gate")
@pytest.mark.parametrize("package", ["tensorrt_lean", "tensorrt_rtx"])
def test_every_call_on_the_double_fits_the_real_signature(package, tmp_path, frame_bgr):
    real = json.loads(with_bindings(package, _DOCSTRINGS, check=True).stdout)
    with tensorrt_double(tmp_path) as double, Detector(backend="tensorrt") as detector:
        detector.detect(frame_bgr)
    classes = {name for name, value in vars(double).items() if isinstance(value, type)}
    classes &= _RUNTIME_CLASSES if package == "tensorrt_lean" else classes  # the lean runtime has no builder
    for name in classes:
        assert {member for member in vars(getattr(double, name)) if member[0] != "_"} <= real[name].keys()
    calls = [call for call in double._calls if call[0] in classes]
    assert {"deserialize_cuda_engine", "set_tensor_address", "execute_async_v3"} <= {method for _, method, _ in calls}
    for name, method, argument_types in calls:
        signatures = re.findall(rf"{method}\(self.* -> .*", real[name][method])
        assert any(fits(signature, argument_types) for signature in signatures), (signatures, argument_types)
