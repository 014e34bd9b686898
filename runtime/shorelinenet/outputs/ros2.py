"""LaserScan, the mask and diagnostics, through the user's own ROS 2."""

import array
import logging
import math
import threading
import time
from typing import Any

import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.status import Status
from shorelinenet.navigation.scan import SCAN_BEARINGS_DEG, Scan
from shorelinenet.outputs.base import Output
from shorelinenet.perception.report import Report

log = logging.getLogger(__name__)

_WATCH_PERIOD_S = 0.05
_BLIND_PERIOD_S = 0.1
_DIAGNOSTICS_PERIOD_S = 1.0


def laser_ranges_m(scan: Scan) -> np.ndarray:
    """By whole degrees from -180, counter-clockwise. +inf is clear and NaN is out of view, as in REP 117."""
    ranges_m = np.full(len(SCAN_BEARINGS_DEG), np.nan)
    np.fmin.at(ranges_m, np.rint(180 - scan.bearings_deg).astype(int) % len(ranges_m), scan.ranges_m)
    return ranges_m


class Ros2Output(Output):
    """Without a boat there is no scan to publish."""

    def __init__(self, boat: Boat | None) -> None:
        try:
            import rclpy
            from diagnostic_msgs import msg as diagnostic_msgs
            from rclpy.signals import SignalHandlerOptions
            from sensor_msgs import msg as sensor_msgs
        except ImportError as error:
            raise ShorelineError(
                f"--ros2 needs rclpy, sensor_msgs and diagnostic_msgs ({error}): source ROS 2's setup.bash, "
                "and install this program for the Python that ROS 2 uses"
            ) from None
        self._sensor_msgs, self._diagnostic_msgs = sensor_msgs, diagnostic_msgs
        # A context of its own, without signal handlers, leaves Ctrl-C and any other node in this process alone.
        self._context = rclpy.Context()
        try:
            rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
            self._node = rclpy.create_node("shoreline", context=self._context, start_parameter_services=False)
        except RuntimeError as error:
            raise ShorelineError(f"ROS 2 did not start ({str(error).splitlines()[0]}): check its settings") from None
        self._scans = self._node.create_publisher(sensor_msgs.LaserScan, "~/scan", 5) if boat else None
        self._masks = self._node.create_publisher(sensor_msgs.Image, "~/mask", 1)
        self._diagnostics = self._node.create_publisher(diagnostic_msgs.DiagnosticArray, "/diagnostics", 5)
        if boat is None:
            log.info("ROS 2 gets the mask and diagnostics; for a LaserScan, add --boat FILE")
        self._boat = boat
        self._limits_m = (boat.min_range_m, boat.max_range_m) if boat else (0.0, 0.0)
        self._report = Report(0, 0.0, time.monotonic(), "", Status.STARTING, "no frame yet")
        self._published: Report | None = None
        self._status = ""
        self._blind_s = self._diagnosed_s = -math.inf
        self._closing = False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._publish_until_closed, name="ros2", daemon=True)
        self._thread.start()

    def write(self, report: Report) -> None:
        self._report = report
        self._wake.set()

    def close(self) -> None:
        if not self._closing:
            self._closing = True
            self._wake.set()
            self._thread.join()
            self._node.destroy_node()
            self._context.try_shutdown()

    def _publish_until_closed(self) -> None:
        closing, last_error = False, ""
        while not closing:
            self._wake.wait(_WATCH_PERIOD_S)
            self._wake.clear()
            closing = self._closing
            try:
                self._publish_news()
                if closing:
                    self._publish_scan(None, time.monotonic())
                    self._publish_diagnostics("stopped", "", None)
            except Exception as error:  # whatever it is, the next scan must still go out
                if str(error) != last_error:
                    log.error("ROS 2: %s; trying again", error)
                last_error, self.has_failed = str(error), True

    def _publish_news(self) -> None:
        """The scan goes first, so that a fault in the rest cannot hold it back."""
        newest, now_s = self._report, time.monotonic()
        report = newest.as_of(now_s)
        is_new, self._published = newest is not self._published, newest
        has_changed, self._status = report.status != self._status, report.status
        if report.status == Status.OK:
            if is_new:
                self._publish_scan(report.scan, self._exposed_s(report))
        elif has_changed or now_s - self._blind_s >= _BLIND_PERIOD_S:
            self._blind_s = now_s
            self._publish_scan(None, now_s)
        if has_changed or now_s - self._diagnosed_s >= _DIAGNOSTICS_PERIOD_S:
            self._diagnosed_s = now_s
            self._publish_diagnostics(report.status.value, report.reason, report)
        if is_new:
            self._publish_mask(report)

    def _exposed_s(self, report: Report) -> float:
        return report.captured_s - (self._boat.camera.latency_s if self._boat else 0)

    def _stamped(self, message: Any, time_s: float, frame_id: str) -> Any:
        stamp_ns = self._node.get_clock().now().nanoseconds - round((time.monotonic() - time_s) * 1e9)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(max(stamp_ns, 0), 10**9)
        message.header.frame_id = frame_id
        return message

    def _publish_scan(self, scan: Scan | None, time_s: float) -> None:
        if self._scans is None or self._boat is None:
            return
        if scan:
            self._limits_m = scan.min_range_m, scan.max_range_m
        ranges_m = laser_ranges_m(scan) if scan else np.full(len(SCAN_BEARINGS_DEG), np.nan)
        message = self._sensor_msgs.LaserScan(
            angle_min=-math.pi,
            angle_max=math.radians(179),
            angle_increment=math.radians(1),
            range_min=float(self._limits_m[0]),
            range_max=float(self._limits_m[1]),
            ranges=array.array("f", ranges_m.tolist()),
        )
        self._scans.publish(self._stamped(message, time_s, self._boat.ros2_frame_id))

    def _publish_mask(self, report: Report) -> None:
        if report.scene and self._masks.get_subscription_count():
            width, height = report.scene.size_wh
            data = array.array("B", report.scene.mask.tobytes())
            message = self._sensor_msgs.Image(height=height, width=width, encoding="mono8", step=width, data=data)
            self._masks.publish(self._stamped(message, self._exposed_s(report), "shoreline_camera"))

    def _publish_diagnostics(self, state: str, reason: str, report: Report | None) -> None:
        messages = self._diagnostic_msgs
        values = {"status": state}
        level = messages.DiagnosticStatus.OK if state == Status.OK else messages.DiagnosticStatus.ERROR
        if report:
            values |= {"latency_ms": f"{report.latency_ms:.1f}", "obstacles": str(len(report.obstacles))}
        if report and report.scan:
            values["attitude"] = report.scan.attitude_source
        status = messages.DiagnosticStatus(
            level=level,
            name="shoreline: perception",
            message=": ".join(filter(None, (state, reason))).encode(errors="replace").decode(),
            hardware_id="camera",
            values=[messages.KeyValue(key=key, value=value) for key, value in values.items()],
        )
        self._diagnostics.publish(self._stamped(messages.DiagnosticArray(status=[status]), time.monotonic(), ""))
