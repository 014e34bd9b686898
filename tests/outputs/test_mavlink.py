"""The peer is pymavlink, playing the autopilot."""

import importlib
import itertools
import math
import os
import socket
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from helpers import report_of
from rig.known_sea import BOAT, scene_of, sea
from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.attitude_log import AttitudeLog
from shorelinenet.links.autopilot import Autopilot
from shorelinenet.navigation.navigator import Navigator

pytest.importorskip("pymavlink", reason="needs the mavlink extra")
BLOCKED = [50] * 72
PATIENCE_S = 10


class Rover:
    """A test double: a pymavlink connection that sends a Rover's heartbeat."""

    def __init__(self, url, system=1):
        mavutil = importlib.import_module("pymavlink.mavutil")
        self.link = mavutil.mavlink_connection(url, source_system=system, source_component=1, dialect="common")
        self.newest = {}

    def wait(self, kind, condition=lambda _: True, meanwhile=lambda: None):
        deadline_s = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline_s:
            meanwhile()
            self.link.mav.heartbeat_send(11, 3, 0, 0, 4)
            while message := self.link.recv_msg():
                self.newest[message.get_type()] = message
                if message.get_type() == kind and condition(message):
                    return message
            time.sleep(0.02)
        raise AssertionError(f"no such {kind} arrived")

    def close(self):
        self.link.close()


@pytest.fixture(autouse=True)
def mavlink_2(monkeypatch):
    monkeypatch.setenv("MAVLINK20", "1")


@pytest.fixture
def address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def connect(address):
    with ExitStack() as stack:

        def connect(boat=BOAT, system=1):
            autopilot = stack.enter_context(closing(Rover(f"udpin:{address}", system)))
            return autopilot, stack.enter_context(closing(Autopilot(f"udpout:{address}", boat)))

        yield connect


@pytest.fixture(scope="module")
def scan():
    return Navigator(BOAT, track=False).update(scene_of(sea([(30, 10)])), 0)[1]


def seeing(autopilot, output, scan):
    def feed():
        output.tell(report_of(scan, time.monotonic()))

    return autopilot.wait("OBSTACLE_DISTANCE", lambda message: message.distances != BLOCKED, feed)


def test_a_buoy_to_starboard_arrives_to_starboard(connect, scan):
    message = seeing(*connect(), scan)
    assert (message.increment, message.increment_f, message.angle_offset, message.frame) == (5, 5, 0, 12)
    assert (message.min_distance, message.max_distance, message.get_srcComponent()) == (50, 3200, 196)
    assert message.distances[6] == pytest.approx(1000, rel=0.05)
    assert message.distances[:6] + message.distances[7:] == [3201] * 8 + [65535] * 55 + [3201] * 8


def test_it_is_blocked_from_the_first_message_and_says_why(connect):
    autopilot, _ = connect()
    assert autopilot.wait("OBSTACLE_DISTANCE").distances == BLOCKED
    assert "starting" in autopilot.wait("STATUSTEXT").text
    heartbeat = autopilot.wait("HEARTBEAT")
    assert (heartbeat.type, heartbeat.autopilot) == (18, 8)
    # By the sender's own stamps, and the median, so that a busy machine does not fail it.
    times_us = [autopilot.wait("OBSTACLE_DISTANCE").time_usec for _ in range(12)]
    assert np.median(np.diff(times_us)) < 100_000


@pytest.mark.parametrize("fault", ["dark", "stale", "misaimed", "stopped"])
def test_every_way_of_going_blind_blocks_and_tells_the_operator(connect, scan, fault):
    autopilot, output = connect()
    seeing(autopilot, output, scan)
    autopilot.wait("STATUSTEXT", lambda m: "seeing" in m.text, lambda: output.tell(report_of(scan, time.monotonic())))
    status = "ok" if fault == "stopped" else fault
    if fault == "stopped":
        output.close()

    def feed():
        if fault != "stale":
            output.tell(report_of(scan, time.monotonic(), status, "\u00e9" * 80))

    autopilot.wait("STATUSTEXT", lambda message: fault in message.text and message.severity == 2, feed)
    assert autopilot.newest["OBSTACLE_DISTANCE"].distances == BLOCKED


def test_a_scan_that_is_stale_on_arrival_is_never_sent(connect, scan):
    autopilot, output = connect()
    output.tell(report_of(scan, time.monotonic() - 0.5))
    assert all(autopilot.wait("OBSTACLE_DISTANCE").distances == BLOCKED for _ in range(5))


def test_silence_when_blind_is_a_choice(connect, scan):
    autopilot, output = connect(replace(BOAT, block_when_blind=False))
    for _ in range(2):
        autopilot.wait("HEARTBEAT")
    assert "OBSTACLE_DISTANCE" not in autopilot.newest
    assert seeing(autopilot, output, scan)


def test_it_asks_its_own_autopilot_for_the_attitude_and_ignores_a_gimbal(connect):
    autopilot, output = connect(system=7)
    request = autopilot.wait("COMMAND_LONG")
    assert (request.command, request.param1, request.target_system, request.get_srcSystem()) == (511, 30, 7, 7)

    def lean():
        for component, roll in ((1, 0.1), (154, -1.0)):
            autopilot.link.mav.srcComponent = component
            autopilot.link.mav.attitude_send(int(time.monotonic() * 1000) % 2**32, roll, -0.05, 2.0, 0, 0, 0)
        autopilot.link.mav.srcComponent = 1

    autopilot.wait("OBSTACLE_DISTANCE", lambda _: output.attitude_at(time.monotonic()), lean)
    assert output.attitude_at(time.monotonic() + 5) is None
    lean()
    time.sleep(0.02)
    assert output.attitude_at(time.monotonic() - 0.02) == pytest.approx(np.degrees([0.1, -0.05]))


@pytest.mark.parametrize(("ours", "theirs"), [("tcp", "tcpin"), ("udpin", "udpout"), ("tcpin", "tcp")])
def test_it_finds_an_autopilot_that_comes_late_and_restarts(address, scan, ours, theirs):
    with closing(Autopilot(f"{ours}:{address}", BOAT)) as output:
        for _ in range(2):
            time.sleep(0.2)
            with closing(Rover(f"{theirs}:{address}")) as autopilot:
                assert seeing(autopilot, output, scan).distances[6] < 1100


def test_a_serial_port_that_is_plugged_in_late_and_replugged(tmp_path, scan):
    from pymavlink.dialects.v20 import common

    device = tmp_path / "ttyACM0"
    with closing(Autopilot(f"{device},115200", BOAT)) as output:
        for _ in range(2):
            time.sleep(0.1)
            autopilot_end, our_end = os.openpty()
            os.set_blocking(autopilot_end, False)
            device.symlink_to(os.ttyname(our_end))
            codec, ranges_cm, deadline_s = common.MAVLink(None), [], time.monotonic() + PATIENCE_S
            with os.fdopen(autopilot_end, "rb", 0) as wire, os.fdopen(our_end, "rb", 0):
                while max(ranges_cm, default=0) <= 50 and time.monotonic() < deadline_s:
                    output.tell(report_of(scan, time.monotonic()))
                    messages = codec.parse_buffer(wire.read(4096) or b"") or []
                    ranges_cm += [m.distances[6] for m in messages if m.get_type() == "OBSTACLE_DISTANCE"]
                    time.sleep(0.02)
            device.unlink()
            assert max(ranges_cm) == pytest.approx(1000, rel=0.05)


@pytest.mark.parametrize(
    ("url", "boat", "named"),
    [
        ("udpout:127.0.0.1:9", None, "--boat"),
        ("udp:14550", BOAT, "not a MAVLink address"),
        ("tcp:127.0.0.1:99999", BOAT, "not a MAVLink address"),
        ("ttyUSB0", BOAT, "not a MAVLink address"),
        ("/nowhere/tty,9600", BOAT, "too slow"),
    ],
)
def test_it_refuses_to_start(url, boat, named):
    with pytest.raises(ShorelineError, match=named):
        Autopilot(url, boat)


def test_attitude_is_interpolated_through_a_bursty_link_and_a_reboot():
    def roll_deg(time_s):
        return 10 * math.sin(2 * time_s)

    log, delays_s = AttitudeLog(), itertools.cycle([0.06, 0.04, 0.02, 0.0])
    for time_s in np.arange(0, 4, 0.02):
        log.add(Attitude(roll_deg(time_s), 0), time_s % 2, 100 + time_s + next(delays_s))
    for time_s in (0.5, 1.013, 3.333, 4.02):
        assert log.at(100 + time_s).roll_deg == pytest.approx(roll_deg(time_s), abs=0.1)
    assert log.at(99) is None and log.at(104.5) is None
