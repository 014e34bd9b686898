"""TensorRT for tests: the double in this process or a child, or the real one where there is one."""

import importlib
import os
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

DOUBLES = Path(__file__).parent / "doubles"
_BOUND_TO_TENSORRT = (
    "tensorrt",
    "pycuda",
    "shorelinenet.inference.backends.tensorrt",
    "shorelinenet.inference.engines.builder",
    "shorelinenet.inference.engines.on_demand",
)

needs_real_tensorrt = pytest.mark.skipif(not find_spec("tensorrt"), reason="needs TensorRT and an NVIDIA GPU")
without_tensorrt = pytest.mark.skipif(bool(find_spec("tensorrt")), reason="is about machines without TensorRT")


def _unload():
    unloaded = {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith(_BOUND_TO_TENSORRT)}
    for name in unloaded:
        package, _, child = name.rpartition(".")
        if package in sys.modules:
            vars(sys.modules[package]).pop(child, None)
    return unloaded


@contextmanager
def tensorrt_double(cache_home):
    """Yields the double of `tensorrt`, freshly imported, as after a restart."""
    real = _unload()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(DOUBLES)
        patch.setenv("XDG_CACHE_HOME", str(cache_home))
        patch.setenv("DOUBLE_LOG", str(cache_home / "builds.txt"))
        patch.setattr("shorelinenet.inference.engines.build_process._GATE_FRAMES", 1)
        try:
            yield importlib.import_module("tensorrt")
        finally:
            _unload()
            sys.modules.update(real)


def builds(cache_home):
    """The precision and the process of each build that the double has begun."""
    log = cache_home / "builds.txt"
    return [tuple(line.split()) for line in log.read_text().splitlines()] if log.exists() else []


def double_environment(cache_home, **switches):
    paths = os.pathsep.join([str(DOUBLES), os.environ.get("PYTHONPATH", "")])
    places = {"PYTHONPATH": paths, "XDG_CACHE_HOME": str(cache_home), "DOUBLE_LOG": str(cache_home / "builds.txt")}
    return os.environ | places | switches
