"""Run by test_ros2.py on ROS 2's Python. It plays a boat's camera, IMU and clock for the real `shoreline-run`, covers
the camera after a while, and prints what came back."""

import array
import json
import math
import signal
import sys
import time

import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Quaternion
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, LaserScan
from visualization_msgs.msg import MarkerArray

from rig.autopilot.waters import SIZE_WH, Waters, covered
from rig.pictures import encoded
from rig.processes import shoreline_run

BUOY_M = 8 * math.cos(math.radians(25)), 8 * math.sin(math.radians(25))  # to starboard
ROLL_DEG, PITCH_DEG = 6, 3  # starboard down and bow up
FPS, DELAY_S = 10, 0.05
SIMULATED_START_S = 5000


class Place:
    north_m = east_m = heading_deg = 0
    roll_deg, pitch_deg = ROLL_DEG, PITCH_DEG

    def __init__(self, time_s):
        self.time_s = time_s


class Boat:
    def __init__(self, kind, is_simulated, prefix):
        self._node, self._is_simulated = rclpy.create_node("boat"), is_simulated
        self._offset_s = SIMULATED_START_S - time.time() if is_simulated else 0
        self._waters = Waters(0, buoys=[BUOY_M])
        self._kind, self.stamps = kind, []
        publisher = self._node.create_publisher
        topic = "front/image_raw" if kind is Image else "front/image_raw/compressed"
        self._images = publisher(kind, f"{prefix}/{topic}", qos_profile_sensor_data)
        self._infos = publisher(CameraInfo, f"{prefix}/front/camera_info", 1)
        self._imu, self._clock = publisher(Imu, "/mavros/imu/data", 5), publisher(Clock, "/clock", 1)
        self.scans, self.masks, self.markers, self.diagnostics = [], [], [], []
        self._node.create_subscription(LaserScan, f"{prefix}/scan", self.scans.append, qos_profile_sensor_data)
        self._node.create_subscription(Image, f"{prefix}/shoreline/mask", self.masks.append, 1)
        self._node.create_subscription(MarkerArray, f"{prefix}/shoreline/obstacles", self.markers.append, 5)
        self._node.create_subscription(DiagnosticArray, "/diagnostics", self.diagnostics.append, 10)

    def publish_until(self, condition, spoil=lambda picture: picture):
        deadline_s = time.monotonic() + 40
        while not condition():
            assert time.monotonic() < deadline_s, [array.status[0].message for array in self.diagnostics]
            due_s = time.monotonic() + 1 / FPS
            self._publish(spoil(self._waters.picture(Place(due_s))))
            while (left_s := due_s - time.monotonic()) > 0:
                rclpy.spin_once(self._node, timeout_sec=left_s)

    def _stamp(self, ago_s):
        seconds, nanoseconds = divmod(round((time.time() + self._offset_s - ago_s) * 1e9), 10**9)
        return Time(sec=seconds, nanosec=nanoseconds)

    def _publish(self, bgr):
        if self._is_simulated:
            self._clock.publish(Clock(clock=self._stamp(0)))
        # In ROS's axes, a positive pitch puts the bow down.
        roll, pitch = math.radians(ROLL_DEG) / 2, -math.radians(PITCH_DEG) / 2
        (sr, cr), (sp, cp) = ((math.sin(angle), math.cos(angle)) for angle in (roll, pitch))
        imu = Imu(orientation=Quaternion(x=sr * cp, y=cr * sp, z=-sr * sp, w=cr * cp))
        imu.header.stamp = self._stamp(0)
        self._imu.publish(imu)

        width, height = SIZE_WH
        matrix = [width / 2, 0.0, width / 2 - 0.5, 0.0, width / 2, height / 2 - 0.5, 0.0, 0.0, 1.0]
        self._infos.publish(CameraInfo(width=width, height=height, k=matrix, d=[0.0] * 5, distortion_model="plumb_bob"))
        if self._kind is Image:
            data = array.array("B", bgr[..., ::-1].tobytes())
            image = Image(width=width, height=height, step=3 * width, encoding="rgb8", data=data)
        else:
            image = CompressedImage(format="jpeg", data=array.array("B", encoded(bgr)))
        image.header.stamp = self._stamp(DELAY_S)
        self.stamps.append(image.header.stamp)
        self._images.publish(image)

    def dark_reports(self):
        return [array.status[0] for array in self.diagnostics if array.status[0].message.startswith("dark")]


def describe(boat):
    scan, mask = boat.scans[-1], boat.masks[-1]
    ranges_m = np.array(scan.ranges)
    nearest = np.nanargmin(ranges_m)
    markers = [marker for marker in boat.markers[-1].markers if marker.action == marker.ADD]
    place = min((marker.pose.position for marker in markers), key=lambda place: math.hypot(place.x, place.y))
    return {
        "nearest": [math.degrees(scan.angle_min + nearest * scan.angle_increment), float(ranges_m[nearest])],
        "clear_beams": int(np.isposinf(ranges_m).sum()),
        "limits_m": [scan.range_min, scan.range_max],
        "stamps_are_the_images": all(each.header.stamp in boat.stamps for each in boat.scans),
        "marker_xy": [place.x, place.y],
        "mask": [mask.width, mask.height, mask.encoding, sorted(set(mask.data))],
    }


def main(kind, clock, prefix, *arguments):
    rclpy.init(args=[])
    boat = Boat({"raw": Image, "compressed": CompressedImage}[kind], clock == "simulated", prefix)

    def has_all():
        return len(boat.scans) > 5 and boat.masks and boat.markers and len(boat.markers[-1].markers) > 1

    with shoreline_run(*arguments, stderr=None) as program:
        boat.publish_until(has_all)
        seen = describe(boat)
        boat.publish_until(boat.dark_reports, covered)
        scan_count, told = len(boat.scans), len(boat.diagnostics)
        boat.publish_until(lambda: len(boat.diagnostics) > told, covered)  # they come once a second
        seen["blind"] = {
            "scans": len(boat.scans) - scan_count,
            "level": ord(boat.dark_reports()[0].level),
            "markers": len(boat.markers[-1].markers) - 1,
        }
        seen["any_scan_all_nan"] = any(np.isnan(scan.ranges).all() for scan in boat.scans)
        boat.publish_until(lambda: len(boat.scans) > scan_count)
        program.send_signal(signal.SIGINT)
        seen["exit"] = program.wait(20)
    print(json.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
