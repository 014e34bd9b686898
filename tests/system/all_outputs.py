"""Run by test_one_verdict.py, on ROS 2's Python if given --ros2. It drives every status through `Perception`, the
watchdog and every output, and prints what each output said."""

import json
import logging
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from logging.handlers import BufferingHandler
from pathlib import Path
from queue import SimpleQueue
from urllib.request import urlopen

import numpy as np

from rig.known_sea import BOAT
from rig.pictures import picture
from rig.processes import free_port, records, wait_for
from rig.rover_double import RoverDouble
from shorelinenet import Perception, Report, Status
from shorelinenet.core.frame import Frame
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.pose import BoatState
from shorelinenet.links.autopilot import Autopilot
from shorelinenet.outputs.console import Console
from shorelinenet.outputs.drawing import draw_overlay
from shorelinenet.outputs.jsonl import JsonlOutput
from shorelinenet.outputs.mavlink import MavlinkOutput
from shorelinenet.outputs.preview import PreviewOutput
from shorelinenet.runner.watchdog import Watchdog
from shorelinenet.sources.demo import Demo

SIZE_WH = 512, 288
BLOCKED = [50] * 72
PATIENCE_S = 15


def situations(perception):
    """Reports by the real verdict, each made when it is asked for. The last is good, and soon grows old."""
    clock_s = iter(range(0, 1000, 5))

    def seen(bgr, pitch_deg=-2, time_s=None, status=Status.OK):
        reason = "" if status == Status.OK else f"the source is {status}"
        frame = Frame(bgr, time_s or next(clock_s), "camera", status, reason, time.monotonic(), is_notice=bgr is None)
        return perception.report_on(frame, BoatState(Attitude(0, pitch_deg)))

    for status in (Status.STARTING, Status.DISCONNECTED, Status.UNREADABLE):
        yield seen(None, status=status)
    for level in (0, 255, 120):
        yield seen(np.full((*SIZE_WH[::-1], 3), level, np.uint8))
    yield seen(picture(1, SIZE_WH), pitch_deg=50)
    yield seen(picture(9, SIZE_WH), time_s=30)
    yield seen(picture(9, SIZE_WH), time_s=31)
    good = [seen(picture(20 + number, SIZE_WH), time_s=40 + number) for number in range(4)][-1]
    yield replace(good, expires_s=time.monotonic())


class RosListener:
    def __init__(self):
        import rclpy
        from diagnostic_msgs.msg import DiagnosticArray
        from sensor_msgs.msg import LaserScan

        rclpy.init()
        self._node, self.scans, self._arrays = rclpy.create_node("listener"), [], []
        self._spin = lambda: rclpy.spin_once(self._node, timeout_sec=0.02)
        self._node.create_subscription(LaserScan, "/shoreline/scan", self.scans.append, 5)
        self._node.create_subscription(DiagnosticArray, "/diagnostics", self._arrays.append, 10)
        self.is_connected = lambda: self._node.count_publishers("/shoreline/scan")

    def status(self):
        self._spin()
        return self._arrays[-1].status[0].message.split(":")[0] if self._arrays else None


def settled(read, wanted):
    """What `read` gives once that is `wanted`, or at the end of our patience."""
    deadline_s = time.monotonic() + PATIENCE_S
    while (said := read()) != wanted and time.monotonic() < deadline_s:
        time.sleep(0.02)
    return said


def open_outputs(stack, folder, with_ros):
    """The outputs, and for each a function that says which status it now shows."""
    address, source = f"127.0.0.1:{free_port()}", Demo()
    source.is_live = True
    rover = stack.enter_context(RoverDouble(f"udpin:{address}"))
    preview, log = PreviewOutput("0"), BufferingHandler(1000)
    outputs = [
        MavlinkOutput(Autopilot(f"udpout:{address}", BOAT)),
        JsonlOutput(folder / "out.jsonl", is_live=True),
        preview,
        Console(source, None, is_terminal=False, log_every_s=0),
    ]
    logging.getLogger("shorelinenet.outputs.console").addHandler(log)
    logging.getLogger("shorelinenet.outputs.console").setLevel(logging.INFO)

    def mavlink():
        texts = [m.text for m in rover.messages("STATUSTEXT") if "blind" in m.text or "seeing" in m.text]
        scans = rover.messages("OBSTACLE_DISTANCE")
        if texts and scans and (scans[-1].distances == BLOCKED) == ("blind" in texts[-1]):
            return texts[-1].split(", ")[1].split(":")[0] if "blind" in texts[-1] else "ok"

    def console():
        line = log.buffer[-1].getMessage() if log.buffer else ""
        return line.split("NOT OK, ")[1].split(":")[0] if "NOT OK" in line else "ok" if ", ok, " in line else None

    readers = {
        "json": lambda: (records(folder / "out.jsonl") or [{}])[-1].get("status"),
        "preview": lambda: json.load(urlopen(preview.url + "state.json"))["status"],
        "mavlink": mavlink,
        "console": console,
    }
    if with_ros:
        from shorelinenet.outputs.ros2 import Ros2Output

        listener = RosListener()
        outputs.append(ros := Ros2Output(BOAT))
        wait_for(listener.is_connected)
        ros.write(Report(0, 0, 0, "", Status.OK, scan="not a scan"))  # one exception must not end its thread
        wait_for(lambda: ros.has_failed)
        readers["ros2"] = listener.status
    return [stack.enter_context(output) for output in outputs], readers


def main(with_ros):
    said, results = [], SimpleQueue()
    with ExitStack() as stack:
        outputs, readers = open_outputs(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())), with_ros)
        watchdog = stack.enter_context(closing(Watchdog(Report(0, 0, 0, "", Status.STARTING), None)))
        reports = watchdog.reports(results.get)
        for made in situations(stack.enter_context(Perception(boat=BOAT, threads=1))):
            results.put(made)
            for _ in range(2 if made.expires_s <= time.monotonic() else 1):  # then the watchdog's notice follows
                report = next(reports)
                for output in outputs:
                    output.write(report)
            is_red = draw_overlay(report, SIZE_WH)[144, 0, 2] > 200 > draw_overlay(report, SIZE_WH)[144, 0, 1]
            heard = {name: settled(read, report.status) for name, read in readers.items()}
            said.append(heard | {"verdict": report.status, "overlay is red": bool(is_red)})
    print(json.dumps(said))


if __name__ == "__main__":
    main("--ros2" in sys.argv)
