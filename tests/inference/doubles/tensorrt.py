"""A test double of TensorRT. A plan is the ONNX graph behind a header, and ONNX Runtime computes its real results.

DOUBLE_FAULT makes a build misbehave: "build" fails, "abort" kills the process, "wrong" swaps two classes, and "hold"
waits until the file DOUBLE_GO exists. With "int8 " before it, only int8 builds do. DOUBLE_LOG is a file that lists
the precision and the process of each build.
"""

import os
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
from pycuda import driver

__version__ = os.environ.get("DOUBLE_VERSION", "10.3.0")

# TensorRT-RTX checks how these are used, in test_tensorrt_bindings.py.
IProgressMonitor = object
NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=1)
MemoryPoolType = SimpleNamespace(WORKSPACE=0)


def _header():
    return f"{__version__} {driver.Device(0).name()}\n".encode()


def _fault(model):
    fault = os.environ.get("DOUBLE_FAULT", "")
    return fault.removeprefix("int8 ") if b"QuantizeLinear" in model else fault


class ILogger:
    Severity = SimpleNamespace(INTERNAL_ERROR=0, ERROR=1, WARNING=2)


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, model):
        self._network.model = model
        return True


class Builder:
    def __init__(self, logger):
        driver.need_context()
        self._logger = logger

    def create_network(self, flags):
        return SimpleNamespace()

    def create_builder_config(self):
        return Mock(create_timing_cache=lambda earlier: SimpleNamespace(serialize=bytes))

    def build_serialized_network(self, network, config):
        precision = "int8" if b"QuantizeLinear" in network.model else "fp16" if b"rgb_half" in network.model else "fp32"
        with Path(os.environ.get("DOUBLE_LOG", os.devnull)).open("a") as log:
            print(precision, os.getpid(), file=log)
        fault = _fault(network.model)
        while fault == "hold" and not Path(os.environ["DOUBLE_GO"]).exists():
            time.sleep(0.05)
        if fault == "abort":
            os.abort()
        if fault == "build":
            return self._logger.log(ILogger.Severity.ERROR, "Could not find any implementation for node")
        return _header() + network.model


class Runtime:
    def __init__(self, logger):
        self._logger = logger

    def deserialize_cuda_engine(self, plan):
        driver.need_context()
        if not plan.startswith(_header()):
            return self._logger.log(ILogger.Severity.ERROR, "Serialization assertion failed")
        return ICudaEngine(plan.removeprefix(_header()))


class ICudaEngine:
    num_io_tensors = 2

    def __init__(self, model):
        from shorelinenet.inference.backends.onnx import open_session

        self._model, self._session = model, open_session(model, threads=1)
        self._shapes = {
            tensor.name: tensor.shape for tensor in self._session.get_inputs() + self._session.get_outputs()
        }

    def get_tensor_name(self, index):
        return list(self._shapes)[index]

    def get_tensor_shape(self, name):
        return self._shapes[name]

    def create_execution_context(self):
        return IExecutionContext(self)


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._memory = engine, {}

    def set_tensor_address(self, name, address):
        self._memory[name] = driver.allocations[address]

    def execute_async_v3(self, stream_handle):
        driver.need_context()
        (name, shape), (output_name, _) = self._engine._shapes.items()

        def run():
            (scores,) = self._engine._session.run(None, {name: self._memory[name].reshape(shape)})
            scores = scores[..., ::-1] if _fault(self._engine._model) == "wrong" else scores
            self._memory[output_name].view(np.float32)[:] = scores.ravel()

        stream_handle.append(run)
        return True
