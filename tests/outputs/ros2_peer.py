"""Run by test_ros2.py on ROS 2's Python: subscribes, starts a publisher in another process, and prints what came."""

import json
import subprocess
import sys
import time

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, LaserScan

from rig.known_sea import BOAT, scene_of, sea
from shorelinenet import Report, Status
from shorelinenet.navigation.navigator import Navigator
from shorelinenet.outputs.ros2 import Ros2Output


def publish():
    """Reports until told to stop, then hangs, as inference might."""
    scene = scene_of(sea([(30, 10)]))
    scan = Navigator(BOAT, track=False).update(scene, 0)[1]
    with Ros2Output(BOAT) as output:
        for number, _ in enumerate(sys.stdin):
            now_s = time.monotonic()
            given = "not a scan" if number == 3 else scan  # one exception must not end the scans
            output.write(Report(0, 0, now_s - 0.2, "", Status.OK, scene=scene, scan=given, expires_s=now_s + 0.25))


def subscribe():
    rclpy.init()
    node, seen = rclpy.create_node("listener"), {}

    def on_scan(scan):
        ranges_m = np.array(scan.ranges)
        age_s = time.time() - scan.header.stamp.sec - scan.header.stamp.nanosec / 1e9
        angles_deg = np.degrees(scan.angle_min + scan.angle_increment * np.arange(len(ranges_m)))
        if np.isfinite(ranges_m).any():
            seen["scan"] = {
                "hit_deg": angles_deg[np.isfinite(ranges_m)].mean(),
                "range_m": float(np.nanmin(ranges_m)),
                "clear": int(np.isposinf(ranges_m).sum()),
                "limits_m": [scan.range_min, scan.range_max],
                "age_s": age_s,
            }
        elif "scan" in seen and np.isnan(ranges_m).all():
            seen["blind_limits_m"] = [scan.range_min, scan.range_max]

    def on_mask(image):
        seen["mask"] = [image.width, image.height, image.encoding, sorted(set(image.data))]

    def on_diagnostics(array):
        seen[array.status[0].message.split(":")[0]] = ord(array.status[0].level)

    node.create_subscription(LaserScan, "/shoreline/scan", on_scan, qos_profile_sensor_data)
    node.create_subscription(Image, "/shoreline/mask", on_mask, 1)
    node.create_subscription(DiagnosticArray, "/diagnostics", on_diagnostics, 10)
    deadline_s = time.monotonic() + 40
    with subprocess.Popen([sys.executable, __file__, "publish"], stdin=subprocess.PIPE, bufsize=0) as publisher:
        while not {"scan", "mask", "ok", "stale", "blind_limits_m"} <= seen.keys() and time.monotonic() < deadline_s:
            if not {"scan", "mask", "ok"} <= seen.keys():
                publisher.stdin.write(b"\n")
                time.sleep(0.01)
            rclpy.spin_once(node, timeout_sec=0.05)
    print(json.dumps(seen | {"exit": publisher.returncode}))


if __name__ == "__main__":
    publish() if sys.argv[1:] else subscribe()
