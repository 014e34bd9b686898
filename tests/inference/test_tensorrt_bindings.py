"""Our TensorRT code against NVIDIA's real libraries, as far as they go without a GPU.

Each runs in a child process, since the two sets of bindings register the same classes.
"""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from inference.gpu import double_environment, tensorrt_double
from shorelinenet.inference.engines import cache

_LOAD = "import sys, {0}_libs, {0}_bindings as trt\n"

_RUNTIME_MEMBERS = "print(*dir(trt.Runtime), *dir(trt.ICudaEngine), *dir(trt.IExecutionContext))"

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


def with_bindings(package, script, *arguments, **options):
    if not find_spec(f"{package}_bindings"):
        pytest.skip(f"needs the {package} bindings: make tensorrt-bindings")
    command = [sys.executable, "-c", _LOAD.format(package) + script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("precision", ["int8", "fp16", "fp32"])
def test_tensorrt_rtx_builds_the_real_model(precision, tmp_path):
    cache.write(tmp_path / "timings", b"of another version")
    result = with_bindings("tensorrt_rtx", _BUILD, precision, tmp_path / "timings", env=double_environment(tmp_path))
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 1_000_000  # the weights are in it
    assert cache.read(tmp_path / "timings") not in (b"", b"of another version")


def test_tensorrt_rtx_refuses_a_graph_that_breaks_its_rules_and_we_pass_on_why(tmp_path):
    result = with_bindings("tensorrt_rtx", _BUILD, "uint8", tmp_path / "timings", env=double_environment(tmp_path))
    assert re.search(r"ShorelineError: TensorRT .* cannot read the model: .*(?i:zero|int32|type)", result.stderr), (
        result.stderr
    )


def test_the_double_offers_nothing_that_the_real_runtime_lacks(tmp_path):
    real = with_bindings("tensorrt_lean", _RUNTIME_MEMBERS, check=True).stdout.split()
    with tensorrt_double(tmp_path) as double:
        members = [*vars(double.Runtime), *vars(double.ICudaEngine), *vars(double.IExecutionContext)]
    assert {member for member in members if not member.startswith("_")} <= set(real)
