"""A camera that publishes to ROS 2, with its CameraInfo for the lens and an IMU for the attitude."""

import logging
import re
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from shorelinenet.config.boat import Boat, load_boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.lens import Lens
from shorelinenet.geometry.motion_log import MotionLog
from shorelinenet.geometry.pose import BoatState
from shorelinenet.links.ros2_messages import camera_lens, compressed_bgr, image_bgr, imu_attitude
from shorelinenet.links.ros2_node import Ros2Node, ros_module, shared_node, stamp_ns
from shorelinenet.sources.camera import Camera
from shorelinenet.sources.feed import FeedError, Picture

log = logging.getLogger(__name__)

_IMU_TOPIC = "imu/data"  # as REP 145 names it
_LOOK_EVERY_S = 0.2
_ABSENT_AFTER_S = 2.0
_CAMERA_INFO_PATIENCE_S = 30.0  # a driver that starts with the computer may be this late
_MAX_CLOCK_ERROR_S = 2.0  # an image is never this old or early; its stamp is on another clock


class Ros2Camera(Camera):
    """Frames from an Image or CompressedImage topic, timed by their own stamps.

    Args:
        topic: The topic's name. The node's namespace and remappings apply.
        silence_s: For how long it may send nothing before it counts as stopped.
    """

    def __init__(self, topic: str, silence_s: float) -> None:
        with ExitStack() as stack:
            self._ros = stack.enter_context(shared_node())
            self._images = _Images(self._ros, topic)
            self._attitudes, self._imu_stamp_s = MotionLog(), 0.0
            _subscribe(self._ros, "Imu", _IMU_TOPIC, self._take_imu)
            self._node_in_use = stack.pop_all()
        super().__init__(f"ros2:{topic}", silence_s=silence_s, open_feed=self._images.opened)

    def load_boat(self, path: str | Path) -> Boat:
        """A boat file that names no lens gets the one in the camera's CameraInfo."""
        stand_in = Lens.from_hfov(90)
        boat = load_boat(path, stand_in)  # the file's own mistakes are told at once
        return load_boat(path, self._published_lens()) if boat.camera.lens is stand_in else boat

    def state_for(self, frame: Frame) -> BoatState:
        angles_deg = self._attitudes.at(self._ros.ros_time_ns(frame.captured_s) / 1e9)
        return BoatState(Attitude(*angles_deg) if angles_deg else None)

    def close(self) -> None:
        super().close()
        self._node_in_use.close()

    def _take_imu(self, imu: Any) -> None:
        stamp_s = stamp_ns(imu.header.stamp) / 1e9
        if stamp_s < self._imu_stamp_s:  # a simulation or a bag has started again
            self._attitudes = MotionLog()
        self._imu_stamp_s = stamp_s
        if attitude := imu_attitude(imu):
            self._attitudes.add(attitude, stamp_s, stamp_s)

    def _published_lens(self) -> Lens:
        folder, _, image_name = self._images.topic.removesuffix("/compressed").rpartition("/")
        topic, arrived = f"{folder}/camera_info", threading.Event()
        infos: list[Any] = []

        def take(info: Any) -> None:
            infos[:] = [info]
            arrived.set()

        log.info("the boat file names no lens: waiting for %s", topic)
        _subscribe(self._ros, "CameraInfo", topic, take)
        if not arrived.wait(_CAMERA_INFO_PATIENCE_S):
            raise ShorelineError(f"nothing comes on {topic}: start the camera's node, or put hfov_deg in the boat file")
        return camera_lens(infos[0], topic, is_rectified=bool(re.search(r"(^|_)rect", image_name)))


def _subscribe(ros: Ros2Node, type_name: str, topic: str, callback: Any) -> None:
    """At best effort, which suits every publisher."""
    kind = getattr(ros_module("sensor_msgs.msg"), type_name)
    ros.node.create_subscription(kind, topic, callback, ros_module("rclpy.qos").qos_profile_sensor_data)


class _Images:
    """The feed of one topic. It subscribes once a publisher shows which of the two types the topic has."""

    def __init__(self, ros: Ros2Node, topic: str) -> None:
        try:
            self.topic: str = ros.node.resolve_topic_name(topic)
        except Exception:  # rclpy's errors have no common base
            raise ShorelineError(f"{topic!r} is no ROS 2 topic: give one such as ros2:/camera/image_raw") from None
        self._ros, self._given_topic = ros, topic
        self._is_subscribed = False
        self._closing = threading.Event()
        self._news = threading.Condition()  # guards the two below
        self._newest: tuple[Any, float, float] | None = None  # the message, its age, and when it arrived
        self._unread_count = 0

    def opened(self, closing: threading.Event) -> "_Images":
        self._closing = closing
        return self

    def read(self) -> Picture | str:
        give_up_s = time.monotonic() + _ABSENT_AFTER_S
        while time.monotonic() < give_up_s:
            if self._closing.is_set():
                raise FeedError("closed")
            self._subscribe_if_published()
            with self._news:
                self._news.wait_for(lambda: self._newest, _LOOK_EVERY_S)
                newest, skipped = self._newest, self._unread_count - 1
                self._newest, self._unread_count = None, 0
            if newest:
                return self._picture(*newest, skipped)
        return f"no Image or CompressedImage comes on {self.topic}: check `ros2 topic list`"

    def close(self) -> None:
        """The subscription outlasts a fault, and ends with the node."""

    def _subscribe_if_published(self) -> None:
        if self._is_subscribed:
            return
        published = {publisher.topic_type for publisher in self._ros.node.get_publishers_info_by_topic(self.topic)}
        for type_name in ("Image", "CompressedImage"):
            if f"sensor_msgs/msg/{type_name}" in published and not self._is_subscribed:
                _subscribe(self._ros, type_name, self._given_topic, self._take)
                self._is_subscribed = True

    def _take(self, image: Any) -> None:
        age_s = self._ros.age_s(image.header.stamp) if stamp_ns(image.header.stamp) else 0.0
        with self._news:
            self._newest = image, age_s, time.monotonic()
            self._unread_count += 1
            self._news.notify()

    def _picture(self, image: Any, age_s: float, arrived_s: float, skipped: int) -> Picture | str:
        if abs(age_s) > _MAX_CLOCK_ERROR_S:
            return "image stamps are off ROS's clock: synchronise the computers, or set use_sim_time"
        captured_s = arrived_s - max(age_s, 0)  # simulated time ticks coarsely, so an image can be ahead of it
        if stamp_ns(image.header.stamp):
            self._ros.note_image(captured_s, image.header.stamp)
        try:
            bgr = image_bgr(image) if hasattr(image, "encoding") else compressed_bgr(image)
        except ShorelineError as error:
            return Picture(None, captured_s, skipped, damage=str(error))
        return Picture(bgr, captured_s, skipped)
