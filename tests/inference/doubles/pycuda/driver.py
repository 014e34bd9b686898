"""A test double of pycuda.driver. Memory is the host's, but contexts and streams are as strict as CUDA's."""

import os
import threading
import weakref

import numpy as np

live = {
    "device": weakref.WeakValueDictionary(),
    "pinned": weakref.WeakValueDictionary(),
    "streams": weakref.WeakValueDictionary(),
}
allocations = 0
_thread = threading.local()


class Error(Exception):
    pass


def context_depth():
    return getattr(_thread, "depth", 0)


def need_context():
    if not context_depth():
        raise Error("invalid device context - no currently active context?")


def init():
    if os.environ.get("DOUBLE_GPU") == "none":
        raise Error("cuInit failed: no CUDA-capable device is detected")


class Context:
    def push(self):
        _thread.depth = context_depth() + 1

    @staticmethod
    def pop():
        need_context()
        _thread.depth -= 1


class Device:
    def __init__(self, ordinal):
        assert ordinal == 0

    def name(self):
        return os.environ.get("DOUBLE_GPU", "Test Double")

    def compute_capability(self):
        return 8, 7

    def retain_primary_context(self):
        return Context()


class Stream:
    """Nothing queued happens before `synchronize`, so a missing wait reads stale results."""

    def __init__(self):
        need_context()
        self.handle, self.queue = id(self), []
        live["streams"][self.handle] = self

    def synchronize(self):
        need_context()
        while self.queue:
            self.queue.pop(0)()


class DeviceAllocation:
    def __init__(self, size):
        self.bytes = np.zeros(size, np.uint8)

    def __int__(self):
        return id(self)

    def free(self):
        need_context()
        del live["device"][id(self)]


def _allocated(kind, memory):
    global allocations
    need_context()
    allocations += 1
    live[kind][id(memory)] = memory
    return memory


def mem_alloc(size):
    return _allocated("device", DeviceAllocation(size))


def pagelocked_empty(shape, dtype):
    return _allocated("pinned", np.zeros(shape, dtype))


def _pinned_bytes(array):
    need_context()
    assert id(array) in live["pinned"], "an asynchronous copy needs pinned memory"
    return array.reshape(-1).view(np.uint8)


def memcpy_htod_async(dest, src, stream):
    host = _pinned_bytes(src)
    stream.queue.append(lambda: np.copyto(dest.bytes, host))


def memcpy_dtoh_async(dest, src, stream):
    host = _pinned_bytes(dest)
    stream.queue.append(lambda: np.copyto(host, src.bytes))
