"""A test double of TensorRT. A plan is the ONNX graph behind a header, and ONNX Runtime computes its real results.

DOUBLE_FAULT makes it misbehave: "build" fails, "wrong" swaps two classes, "power" kills the process mid-build.
"""

import enum
import functools
import os
import signal

import numpy as np
from pycuda import driver

from shorelinenet.inference.backends.onnx import open_session

__version__ = os.environ.get("DOUBLE_VERSION", "10.3.0")
_calls = set()  # class, method and argument types, for test_tensorrt_bindings.py
_builds = []  # the timing cache that each build was given


def _recorded(cls):
    def wrap(name, method):
        @functools.wraps(method)
        def call(self, *arguments):
            kinds = tuple(tuple(base.__name__ for base in type(argument).__mro__) for argument in arguments)
            _calls.add((cls.__name__, name, kinds))
            return method(self, *arguments)

        return call

    for name, method in list(vars(cls).items()):
        if (callable(method) and not name.startswith("_")) or (name == "__init__" and cls.__name__[0] != "I"):
            setattr(cls, name, wrap(name, method))
    return cls


def _header():
    return f"{__version__} {driver.Device(0).name()}\n".encode()


class ILogger:
    Severity = enum.Enum("Severity", "INTERNAL_ERROR ERROR WARNING INFO VERBOSE")


class IProgressMonitor:
    pass


class NetworkDefinitionCreationFlag(enum.IntEnum):
    STRONGLY_TYPED = 1


class MemoryPoolType(enum.Enum):
    WORKSPACE = 0


class INetworkDefinition:
    pass


@_recorded
class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, model):
        self._network._model = model
        return True


@_recorded
class ITimingCache:
    def __init__(self, content):
        self._content = content

    def serialize(self):
        return self._content


@_recorded
class IBuilderConfig:
    progress_monitor = None

    def set_memory_pool_limit(self, pool, size):
        pass

    def create_timing_cache(self, content):
        return ITimingCache(content) if content in (b"", b"timings") else None

    def set_timing_cache(self, cache, ignore_mismatch):
        self._timings = cache
        return True


@_recorded
class Builder:
    def __init__(self, logger):
        driver.need_context()
        self._logger = logger

    def create_network(self, flags):
        assert flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return INetworkDefinition()

    def create_builder_config(self):
        return IBuilderConfig()

    def build_serialized_network(self, network, config):
        _builds.append(config._timings._content)
        config.progress_monitor.phase_start("Building", None, 1)
        assert config.progress_monitor.step_complete("Building", 0)
        if os.environ.get("DOUBLE_FAULT") == "power":
            os.kill(os.getpid(), signal.SIGKILL)
        config.progress_monitor.phase_finish("Building")
        if os.environ.get("DOUBLE_FAULT") == "build":
            return self._logger.log(ILogger.Severity.ERROR, "Could not find any implementation for node")
        config._timings._content = b"timings"
        return _header() + network._model + b"end"


@_recorded
class Runtime:
    def __init__(self, logger):
        self._logger = logger

    def deserialize_cuda_engine(self, plan):
        driver.need_context()
        if plan.startswith(_header()) and plan.endswith(b"end"):
            return ICudaEngine(open_session(plan[len(_header()) : -3], threads=1))
        return self._logger.log(ILogger.Severity.ERROR, "Serialization assertion failed")


@_recorded
class ICudaEngine:
    def __init__(self, session):
        self._session = session
        self._shapes = {tensor.name: tensor.shape for tensor in session.get_inputs() + session.get_outputs()}

    @property
    def num_io_tensors(self):
        return len(self._shapes)

    def get_tensor_name(self, index):
        return list(self._shapes)[index]

    def get_tensor_shape(self, name):
        return self._shapes[name]

    def create_execution_context(self):
        driver.need_context()
        return IExecutionContext(self)


@_recorded
class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._addresses = engine, {}

    def set_tensor_address(self, name, memory):
        self._addresses[name] = memory
        return name in self._engine._shapes

    def execute_async_v3(self, stream_handle):
        driver.need_context()
        (name, shape), (output_name, _) = self._engine._shapes.items()
        source, target = (driver.live["device"][self._addresses[each]].bytes for each in (name, output_name))

        def run():
            (scores,) = self._engine._session.run(None, {name: source.reshape(shape)})
            target.view(np.float32)[:] = (
                scores[..., ::-1] if os.environ.get("DOUBLE_FAULT") == "wrong" else scores
            ).ravel()

        driver.live["streams"][stream_handle].queue.append(run)
        return True
