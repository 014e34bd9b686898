"""This program's one ROS 2 node, which the camera source and the output share."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

from shorelinenet.core.errors import ShorelineError

log = logging.getLogger(__name__)

_NANOSECONDS = 10**9
_STAMPS_KEPT = 200  # over two seconds of a fast camera: longer than any result lasts
_SPIN_S = 0.1


def ros_module(name: str) -> ModuleType:
    """Import a module of the user's own ROS 2, such as "sensor_msgs.msg"."""
    try:
        return import_module(name)
    except ImportError as error:
        raise ShorelineError(
            f"ROS 2 is not within reach ({error}): source its setup.bash, "
            "and install this program for the Python that ROS 2 uses"
        ) from None


def stamp_ns(stamp: Any) -> int:
    return stamp.sec * _NANOSECONDS + stamp.nanosec


class Ros2Node:
    """It takes its name, namespace, remappings and `use_sim_time` from the `--ros-args` on the command line.

    Attributes:
        node: The rclpy node. Its callbacks run on a thread of their own.
    """

    def __init__(self) -> None:
        rclpy, signals = ros_module("rclpy"), ros_module("rclpy.signals")
        # A context of its own, without signal handlers, leaves Ctrl-C and any other node in this process alone.
        self._context = rclpy.Context()
        try:
            rclpy.init(context=self._context, signal_handler_options=signals.SignalHandlerOptions.NO)
            self.node = rclpy.create_node("shoreline", context=self._context)
        except Exception as error:  # rclpy's errors have no common base
            cause = str(error).splitlines()[0]
            raise ShorelineError(f"ROS 2 did not start ({cause}): check --ros-args and ROS 2's settings") from None
        self._executor = ros_module("rclpy.executors").SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._image_stamps: deque[tuple[float, int]] = deque(maxlen=_STAMPS_KEPT)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, name="ros2 callbacks", daemon=True)
        self._thread.start()

    def age_s(self, stamp: Any) -> float:
        """How long ago a message's stamp was, by ROS's clock."""
        return (self.node.get_clock().now().nanoseconds - stamp_ns(stamp)) / _NANOSECONDS

    def note_image(self, captured_s: float, stamp: Any) -> None:
        """Tie an image's stamp to its time on the `time.monotonic()` clock, so that its results get that very stamp."""
        self._image_stamps.append((captured_s, stamp_ns(stamp)))

    def ros_time_ns(self, time_s: float) -> int:
        """ROS's time at a moment on the `time.monotonic()` clock."""
        if (exact_ns := dict(self._image_stamps.copy()).get(time_s)) is not None:
            return exact_ns
        return max(self.node.get_clock().now().nanoseconds - round((time.monotonic() - time_s) * _NANOSECONDS), 0)

    def stamped(self, message: Any, time_s: float, frame_id: str) -> Any:
        """Fill in a message's header, for a moment on the `time.monotonic()` clock."""
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(self.ros_time_ns(time_s), _NANOSECONDS)
        message.header.frame_id = frame_id
        return message

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def _spin(self) -> None:
        last_error = ""
        while not self._closing:
            try:
                self._executor.spin_once(_SPIN_S)
            except Exception as error:  # whatever it is, the next message must still be read
                if str(error) != last_error:
                    log.error("ROS 2: %s; trying again", error)
                last_error = str(error)
                time.sleep(_SPIN_S)


_lock = threading.Lock()
_users: list[Ros2Node] = []  # the one node, once for each of its users


@contextmanager
def shared_node() -> Iterator[Ros2Node]:
    """The first user starts the node, and the last one ends it."""
    with _lock:
        node = _users[0] if _users else Ros2Node()
        _users.append(node)
    try:
        yield node
    finally:
        with _lock:
            _users.pop()
            if not _users:
                node.close()
