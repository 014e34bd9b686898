"""One connection to a camera, held by a child process that sends raw frames over a socket.

A process, unlike a thread, can be killed when a driver hangs, and takes its leaks and crashes with it. Its
settings go down its standard input, because every user can read a process's arguments. When any more comes down that
pipe, or it closes because we have died, the child ends.
"""

import os
import pickle
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

_FIRST_FRAME_S = 15.0  # time to connect, and for a key frame to come round
_NEXT_FRAME_S = 2.0  # a shorter stall is over sooner than a new connection would be up
_POLL_S = 0.2  # how soon a wait notices that the camera is closing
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
    _patience_s = 0.5  # for the child to end by itself

    def __init__(self, script: str, settings: object, closing: threading.Event) -> None:
        """`script` lies beside this file. Its one argument is the file descriptor that it must write frames to."""
        self._closing = closing
        self._log = ""
        self._is_running = False
        self._socket, child_end = socket.socketpair()
        with child_end:
            self._child = subprocess.Popen(
                [sys.executable, str(Path(__file__).with_name(script)), str(child_end.fileno())],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[child_end.fileno()],
                env=os.environ | {"LC_ALL": "C.UTF-8", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        assert self._child.stdin and self._child.stdout
        self._lifeline, self._log_pipe = self._child.stdin, self._child.stdout
        with suppress(BrokenPipeError):  # `read` tells of that
            self._lifeline.write(pickle.dumps(settings))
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
            has_logged = log_fd in ready and self._read_log()
            if frame_fd in ready and not has_logged:
                return
        raise FeedError("camera sends nothing: reconnecting")

    def _wait_for_log(self) -> None:
        if not (select.select([self._log_pipe], [], [], _NEXT_FRAME_S)[0] and self._read_log()):
            raise FeedError(self._explain())

    def _read_log(self) -> bool:
        """False at its end."""
        text = os.read(self._log_pipe.fileno(), _LOG_TAIL_CHARACTERS // 2)
        self._log = (self._log + text.decode(errors="replace"))[-_LOG_TAIL_CHARACTERS:]
        return bool(text)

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
        with suppress(BrokenPipeError), self._lifeline:
            self._lifeline.write(b".")  # closing is not enough while a fork of ours holds the pipe too
        with self._socket, self._log_pipe:
            self._drain()
        with suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)  # whatever is left of it
        self._child.wait()

    def _drain(self) -> None:
        """Until the child has gone. One that is stuck on a write could not end in good order."""
        open_fds = [self._socket.fileno(), self._log_pipe.fileno()]
        deadline_s = time.monotonic() + self._patience_s
        while open_fds and (left_s := deadline_s - time.monotonic()) > 0:
            for fd in select.select(open_fds, [], [], left_s)[0]:
                if not os.read(fd, 1 << 20):
                    open_fds.remove(fd)
