"""The scan, the obstacles, the mask and diagnostics, through the user's own ROS 2.

No scan is published while the camera is blind. Nav2's collision monitor stops a robot whose source falls silent,
and takes a scan of NaN for open water.
"""

import array
import logging
import math
import threading
import time
from contextlib import ExitStack

import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.core.status import Status
from shorelinenet.links.ros2_node import ros_module, shared_node
from shorelinenet.navigation.scan import SCAN_BEARINGS_DEG, Scan
from shorelinenet.outputs.base import Output
from shorelinenet.outputs.ros2_markers import obstacle_markers
from shorelinenet.perception.report import Report

log = logging.getLogger(__name__)

_WATCH_PERIOD_S = 0.05
_DIAGNOSTICS_PERIOD_S = 1.0


def laser_ranges_m(scan: Scan) -> np.ndarray:
    """By whole degrees from -180, counter-clockwise. +inf is clear and NaN is out of view, as in REP 117."""
    ranges_m = np.full(len(SCAN_BEARINGS_DEG), np.nan)
    np.fmin.at(ranges_m, np.rint(180 - scan.bearings_deg).astype(int) % len(ranges_m), scan.ranges_m)
    return ranges_m


class Ros2Output(Output):
    """Without a boat there is no scan to publish."""

    def __init__(self, boat: Boat | None) -> None:
        self._sensor_msgs, self._diagnostic_msgs = ros_module("sensor_msgs.msg"), ros_module("diagnostic_msgs.msg")
        self._node_in_use = ExitStack()
        self._ros = self._node_in_use.enter_context(shared_node())
        publisher = self._ros.node.create_publisher
        self._scans = publisher(self._sensor_msgs.LaserScan, "~/scan", 5) if boat else None
        self._markers = obstacle_markers(self._ros, boat) if boat else None
        self._masks = publisher(self._sensor_msgs.Image, "~/mask", 1)
        self._diagnostics = publisher(self._diagnostic_msgs.DiagnosticArray, "/diagnostics", 5)
        if boat is None:
            log.info("ROS 2 gets the mask and diagnostics; for a LaserScan, add --boat FILE")
        self._boat = boat
        self._report = Report(0, 0.0, time.monotonic(), "", Status.STARTING, "no frame yet")
        self._published: Report | None = None
        self._status = ""
        self._diagnosed_s = -math.inf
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
            self._node_in_use.close()

    def _publish_until_closed(self) -> None:
        closing, last_error = False, ""
        while not closing:
            self._wake.wait(_WATCH_PERIOD_S)
            self._wake.clear()
            closing = self._closing
            try:
                self._publish_news()
                if closing:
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
        if is_new:
            self._publish_scan(report)
        if has_changed or now_s - self._diagnosed_s >= _DIAGNOSTICS_PERIOD_S:
            self._diagnosed_s = now_s
            self._publish_diagnostics(report.status.value, report.reason, report)
        if is_new:
            self._publish_mask(report)
        if self._markers and (is_new or has_changed):
            self._markers.publish(report, self._exposed_s(report))

    def _exposed_s(self, report: Report) -> float:
        return report.captured_s - (self._boat.camera.latency_s if self._boat else 0)

    def _publish_scan(self, report: Report) -> None:
        if self._scans is None or self._boat is None or report.scan is None:
            return
        message = self._sensor_msgs.LaserScan(
            angle_min=-math.pi,
            angle_max=math.radians(179),
            angle_increment=math.radians(1),
            range_min=float(report.scan.min_range_m),
            range_max=float(report.scan.max_range_m),
            ranges=array.array("f", laser_ranges_m(report.scan).tolist()),
        )
        self._scans.publish(self._ros.stamped(message, self._exposed_s(report), self._boat.ros2_frame_id))

    def _publish_mask(self, report: Report) -> None:
        if report.scene and self._masks.get_subscription_count():
            width, height = report.scene.size_wh
            data = array.array("B", report.scene.mask.tobytes())
            message = self._sensor_msgs.Image(height=height, width=width, encoding="mono8", step=width, data=data)
            self._masks.publish(self._ros.stamped(message, self._exposed_s(report), "shoreline_camera"))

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
        self._diagnostics.publish(self._ros.stamped(messages.DiagnosticArray(status=[status]), time.monotonic(), ""))
