"""The obstacles as a MarkerArray, which RViz draws."""

import logging
import math
from typing import Any

from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.links.ros2_node import Ros2Node, ros_module
from shorelinenet.perception.report import Report
from shorelinenet.scene.extraction import Obstacle

log = logging.getLogger(__name__)

_RGB = {
    "red": (0.9, 0.1, 0.1),
    "green": (0.1, 0.7, 0.2),
    "yellow": (1.0, 0.9, 0.1),
    "orange": (1.0, 0.5, 0.1),
    "blue": (0.1, 0.3, 0.9),
    "white": (1.0, 1.0, 1.0),
    "black": (0.1, 0.1, 0.1),
}
_UNSURE_RGB = 0.6, 0.6, 0.6
_LIFETIME_S = 1  # RViz drops them by itself if this program dies


class ObstacleMarkers:
    """One upright cylinder for each obstacle that has a range, under the obstacle's id."""

    def __init__(self, ros: Ros2Node, boat: Boat) -> None:
        self._ros, self._boat = ros, boat
        self._messages = ros_module("visualization_msgs.msg")
        self._publisher = ros.node.create_publisher(self._messages.MarkerArray, "~/obstacles", 5)

    def publish(self, report: Report, exposed_s: float) -> None:
        """Replace the last report's markers. A report without a scan has none."""
        if not self._publisher.get_subscription_count():
            return
        markers = [self._messages.Marker(action=self._messages.Marker.DELETEALL)]
        if report.scan and report.scene:
            frame_width_px = report.scene.size_wh[0]
            for number, obstacle in enumerate(report.obstacles):
                if obstacle.range_m is not None and obstacle.bearing_deg is not None:
                    marker = self._cylinder(obstacle, obstacle.range_m, obstacle.bearing_deg, frame_width_px)
                    marker.id = number if obstacle.id is None else obstacle.id
                    markers.append(marker)
        for marker in markers:
            self._ros.stamped(marker, exposed_s, self._boat.ros2_frame_id)
        self._publisher.publish(self._messages.MarkerArray(markers=markers))

    def _cylinder(self, obstacle: Obstacle, range_m: float, bearing_deg: float, frame_width_px: int) -> Any:
        """It is about as wide and tall as the obstacle's box, and its near side is at the obstacle's range."""
        left, top, right, bottom = obstacle.box_xyxy
        metres_per_px = range_m / (self._boat.camera.lens.focal_xy[0] * frame_width_px)
        width_m, height_m = float((right - left) * metres_per_px), float((bottom - top) * metres_per_px)
        middle_m, bearing_rad = range_m + width_m / 2, math.radians(bearing_deg)

        marker = self._messages.Marker(ns="obstacles", type=self._messages.Marker.CYLINDER)
        place = marker.pose.position
        place.x, place.y = middle_m * math.cos(bearing_rad), -middle_m * math.sin(bearing_rad)  # y is to port
        place.z = height_m / 2 - self._boat.camera.height_m
        marker.scale.x, marker.scale.y, marker.scale.z = width_m, width_m, height_m
        marker.color.r, marker.color.g, marker.color.b = _RGB.get(obstacle.colour or "", _UNSURE_RGB)
        marker.color.a = 1.0
        marker.lifetime.sec = _LIFETIME_S
        return marker


def obstacle_markers(ros: Ros2Node, boat: Boat) -> ObstacleMarkers | None:
    """None where ROS 2 lacks the message, since the scan matters more than a picture."""
    try:
        return ObstacleMarkers(ros, boat)
    except ShorelineError:
        log.warning("ROS 2 lacks visualization_msgs: install it to see the obstacles in RViz")
        return None
