"""One connection to a camera, held by a child process that sends raw frames over a socket.

A process, unlike a thread, can be killed when a driver hangs, and takes its leaks and crashes with it.
"""

import os
import select
import socket
import struct
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

_FIRST_FRAME_S = 15.0
_NEXT_FRAME_S = 2.0
_POLL_S = 0.2
_LOG_TAIL_CHARACTERS = 16384


class FeedError(Exception):
    """This connection is over. The message is for the operator."""


class Picture(NamedTuple):
    bgr: np.ndarray | None  # None only if it is damaged
    captured_s: float
    skipped: int = 0  # frames that the child passed over since the last one
    damage: str = ""  # what is wrong with it, for the operator


class Connection(Protocol):
    """What a `Camera` reads from: a `Feed`, or anything like one."""

    def read(self) -> Picture | str: ...

    def close(self) -> None: ...


FeedOpener = Callable[[threading.Event], Connection]  # the event is set when the camera closes


class Feed(ABC):
    def __init__(self, command: Callable[[int], list[str]], env: dict[str, str], closing: threading.Event) -> None:
        """`command` is given the file descriptor that the child must write frames to."""
        self._closing = closing
        self._log = ""
        self._is_running = False
        self._socket, child_end = socket.socketpair()
        with child_end:
            self._child = subprocess.Popen(
                command(child_end.fileno()),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[child_end.fileno()],
                env=os.environ | env,
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        assert self._child.stdout
        self._log_pipe = self._child.stdout
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, int(_POLL_S * 1e6)))

    @abstractmethod
    def read(self) -> Picture | str:
        """The next picture, or why an attempt failed that the child will repeat. Raises FeedError at the end."""

    @abstractmethod
    def _explain(self) -> str:
        """Why the child failed, from its log."""

    def _wait_for_data(self) -> None:
        log_fd, frame_fd = self._log_pipe.fileno(), self._socket.fileno()
        deadline_s = time.monotonic() + (_NEXT_FRAME_S if self._is_running else _FIRST_FRAME_S)
        while not self._closing.is_set() and time.monotonic() < deadline_s:
            ready = select.select([log_fd, frame_fd], [], [], _POLL_S)[0]
            # The log first: it explains what follows on the socket.
            if log_fd in ready and (text := os.read(log_fd, 65536)):
                self._log = (self._log + text.decode(errors="replace"))[-_LOG_TAIL_CHARACTERS:]
            elif frame_fd in ready:
                return
        raise FeedError("camera sends nothing: reconnecting")

    def _read_array(self, *shape: int) -> np.ndarray:
        array = np.empty(shape, np.uint8)
        rest = array.reshape(-1)
        while rest.size:
            self._wait_for_data()
            # One call for a whole frame: each return to Python may have to queue for the interpreter's lock.
            if not (count := self._socket.recv_into(rest.data, 0, socket.MSG_WAITALL)):
                raise FeedError(self._explain())
            rest = rest[count:]
        return array

    def close(self) -> None:
        self._socket.close()
        self._log_pipe.close()
        self._child.terminate()
        try:
            self._child.wait(0.5)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
