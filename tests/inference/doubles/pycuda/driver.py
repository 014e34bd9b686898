"""A test double of pycuda.driver. It catches a missing context, a missing wait and memory that is never freed."""

import os
import threading

import numpy as np

allocations = {}  # the GPU's memory, by address
pagelocked_empty = np.zeros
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
        _thread.depth -= 1


class Device:
    def __init__(self, ordinal):
        self.retain_primary_context = Context

    def name(self):
        return os.environ.get("DOUBLE_GPU", "Test Double")

    def compute_capability(self):
        return 8, 7


class Stream:
    """Its handle is its queue. Nothing in that happens before `synchronize`."""

    def __init__(self):
        self.handle = []

    def synchronize(self):
        need_context()
        while self.handle:
            self.handle.pop(0)()


class DeviceAllocation:
    def __int__(self):
        return id(self)

    def free(self):
        need_context()
        del allocations[int(self)]


def mem_alloc(size):
    need_context()
    memory = DeviceAllocation()
    allocations[int(memory)] = np.zeros(size, np.uint8)
    return memory


def memcpy_htod_async(device, host, stream):
    stream.handle.append(lambda: np.copyto(allocations[int(device)], host.reshape(-1).view(np.uint8)))


def memcpy_dtoh_async(host, device, stream):
    stream.handle.append(lambda: np.copyto(host.reshape(-1).view(np.uint8), allocations[int(device)]))
