"""The peer is a double of ArduPilot Rover, on real sockets and a pseudo-terminal."""

import os
import socket
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from helpers import report_of
from rig.known_sea import BOAT, scene_of, sea
from rig.processes import free_port, wait_for
from rig.rover_double import RoverDouble
from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.pose import BoatState
from shorelinenet.links.autopilot import Autopilot
from shorelinenet.navigation.navigator import Navigator

common = pytest.importorskip("pymavlink.dialects.v20.common", reason="needs the mavlink extra")
BLOCKED = [50] * 72
SCANS = "OBSTACLE_DISTANCE"


@pytest.fixture
def address():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def connect(address, stack):
    def connect(boat=BOAT, **rover_settings):
        rover = stack.enter_context(RoverDouble(f"udpin:{address}", **rover_settings))
        return rover, stack.enter_context(closing(Autopilot(f"udpout:{address}", boat)))

    return connect


@pytest.fixture(scope="module")
def scan():
    return Navigator(BOAT, track=False).update(scene_of(sea([(30, 10)])), 0)[1]


def feeding(autopilot, scan, status="ok", reason=""):
    return lambda: autopilot.tell(report_of(scan, time.monotonic(), status, reason))


def seeing(rover, autopilot, scan):
    return rover.wait(SCANS, lambda message: message.distances != BLOCKED, feeding(autopilot, scan))


def falls_silent(rover, meanwhile=lambda: None):
    """Whether a whole second, from one of our heartbeats to the next, passes without a scan."""

    def last_second_was_silent():
        meanwhile()
        kinds = [message.get_type() for message in rover.heard]
        beats = [number for number, kind in enumerate(kinds) if kind == "HEARTBEAT"]
        return len(beats) >= 2 and SCANS not in kinds[beats[-2] + 2 :]

    return wait_for(last_second_was_silent, 10)


def state_now(autopilot):
    return autopilot.state_at(time.monotonic())


def test_a_buoy_to_starboard_arrives_to_starboard(connect, scan):
    message = seeing(*connect(), scan)
    assert (message.increment, message.increment_f, message.angle_offset, message.frame) == (5, 5, 0, 12)
    assert (message.min_distance, message.max_distance, message.get_srcComponent()) == (50, 3200, 196)
    assert message.distances[6] == pytest.approx(1000, rel=0.05)
    assert message.distances[:6] + message.distances[7:] == [3201] * 8 + [65535] * 55 + [3201] * 8


def test_it_is_blocked_from_the_first_message_and_says_why(connect):
    rover, _ = connect()
    assert rover.wait(SCANS, since=0).distances == BLOCKED
    assert "starting" in rover.wait("STATUSTEXT", since=0).text
    heartbeat = rover.wait("HEARTBEAT", since=0)
    assert (heartbeat.type, heartbeat.autopilot) == (18, 8)
    wait_for(lambda: len(rover.messages(SCANS)) > 10)
    # By the sender's own stamps, and the median, so that a busy machine does not fail it.
    assert np.median(np.diff([message.time_usec for message in rover.messages(SCANS)])) < 100_000


@pytest.mark.parametrize("fault", ["dark", "stale", "stopped"])
def test_every_way_of_going_blind_blocks_and_tells_the_operator(connect, scan, fault):
    rover, autopilot = connect()
    rover.wait("STATUSTEXT", lambda message: "seeing" in message.text, feeding(autopilot, scan))
    since = len(rover.heard)
    if fault == "stopped":
        autopilot.close()
    meanwhile = feeding(autopilot, scan, "dark", "\u00e9" * 80) if fault == "dark" else lambda: None
    rover.wait("STATUSTEXT", lambda message: fault in message.text and message.severity == 2, meanwhile, since)
    assert rover.messages(SCANS)[-1].distances == BLOCKED


def test_a_scan_that_is_stale_on_arrival_is_never_sent(connect, scan):
    rover, autopilot = connect()
    autopilot.tell(report_of(scan, time.monotonic() - 0.5))
    assert all(rover.wait(SCANS).distances == BLOCKED for _ in range(3))


def test_silence_when_blind_is_a_choice(connect, scan):
    rover, autopilot = connect(replace(BOAT, block_when_blind=False))
    assert falls_silent(rover) and not rover.messages(SCANS)
    assert seeing(rover, autopilot, scan)


def test_a_blind_boat_gets_silence_until_it_is_armed(connect):
    rover, _ = connect(armed=False)
    assert falls_silent(rover)
    rover.armed = True
    assert rover.wait(SCANS).distances == BLOCKED


def test_a_blind_boat_is_left_to_loiter_only_while_the_script_says_so(connect):
    rover, _ = connect()
    rover.script_value = 1
    assert falls_silent(rover)
    rover.script_value = None
    assert rover.wait(SCANS).distances == BLOCKED


def test_a_parameter_that_defeats_the_stop_is_named_and_keeps_the_boat_from_arming(connect, scan, caplog):
    rover, autopilot = connect(armed=False)
    seeing(rover, autopilot, scan)
    rover.set_parameter("AVOID_BEHAVE", 0)
    feed = feeding(autopilot, scan)
    rover.wait("STATUSTEXT", lambda message: message.text == "Shoreline: set AVOID_BEHAVE to 1", feed)
    assert falls_silent(rover, feed)
    assert "AVOID_BEHAVE is 0" in caplog.text
    rover.armed = True
    assert seeing(rover, autopilot, scan), "a boat that is under way needs its scans, whatever is wrong"
    assert not rover.messages("PARAM_SET")


@pytest.mark.parametrize(("loop_hz", "asked_hz"), [(50, [40]), (25, [40, 25, 20])])
def test_it_steps_down_to_an_attitude_rate_that_is_granted(connect, loop_hz, asked_hz):
    rover, autopilot = connect(system=7, loop_hz=loop_hz)
    rover.roll_deg, rover.pitch_deg, rover.heading_deg = 6, -3, -90
    wait_for(lambda: len(rover.rates_hz) == 3 and state_now(autopilot).pose)
    requests = [message for message in rover.messages("COMMAND_LONG") if message.param1 == 30]
    assert [1e6 / request.param2 for request in requests][: len(asked_hz)] == asked_hz
    assert rover.rates_hz[30] == asked_hz[-1]
    assert (requests[0].target_system, requests[0].get_srcSystem()) == (7, 7)

    wait_for(lambda: (pose := state_now(autopilot).pose) and pose == pytest.approx((52, 4, 270, 0.8)))
    state = wait_for(lambda: (state := state_now(autopilot)).attitude and state)
    assert (state.attitude, state.mode, state.armed) == (pytest.approx((6, -3)), "AUTO", True)
    assert autopilot.state_at(time.monotonic() + 5).attitude is None
    rover.has_fix = False
    wait_for(lambda: (state := state_now(autopilot)).attitude and not state.pose)


def test_a_scan_is_turned_by_what_the_boat_has_turned_since_the_exposure(connect, scan):
    rover, autopilot = connect(replace(BOAT, camera=replace(BOAT.camera, latency_s=0.2)))
    wait_for(lambda: autopilot.state_at(time.monotonic() - 0.1).pose)
    captured_s, rover.heading_deg = time.monotonic() + 0.1, 20
    autopilot.tell(replace(report_of(scan, captured_s), expires_s=captured_s + 60))
    assert rover.wait(SCANS, lambda message: 900 < message.distances[2] < 1100).distances[6] > 3200


def test_a_gimbal_and_a_ground_station_are_not_taken_for_the_boat(address, stack):
    autopilot = stack.enter_context(closing(Autopilot(f"udpin:{address}", BOAT)))
    stack.enter_context(RoverDouble(f"udpout:{address}"))
    others = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    others.connect(("127.0.0.1", int(address.split(":")[1])))
    wait_for(lambda: state_now(autopilot).attitude)
    for system, component in [(1, 154), (255, 190)] * 5:
        codec = common.MAVLink(None, system, component)
        others.send(codec.heartbeat_encode(26, common.MAV_AUTOPILOT_INVALID, 0, 0, 4).pack(codec))
        others.send(codec.attitude_encode(0, -1, 0.5, 0, 0, 0, 0).pack(codec))
        time.sleep(0.01)
        assert wait_for(lambda: state_now(autopilot).attitude) == (0, 0)


@pytest.fixture
def two_boats(address, stack):
    def two_boats(boat):
        autopilot = stack.enter_context(closing(Autopilot(f"udpin:{address}", boat)))
        other = stack.enter_context(RoverDouble(f"udpout:{address}", system=2))
        other.pitch_deg = 15
        other.wait("HEARTBEAT", since=0)
        return stack.enter_context(RoverDouble(f"udpout:{address}", system=3)), other, autopilot

    return two_boats


def test_two_vehicles_on_one_link_are_refused(two_boats, scan, caplog):
    ours, other, autopilot = two_boats(BOAT)
    feed = feeding(autopilot, scan)
    ours.wait("STATUSTEXT", lambda message: "2 vehicles" in message.text, feed, since=0)
    other.close()
    assert ours.wait(SCANS, meanwhile=feed).distances == BLOCKED
    assert state_now(autopilot) == BoatState()
    assert "vehicles 2 and 3" in caplog.text and "[mavlink]" in caplog.text


def test_the_boat_file_picks_one_of_two_vehicles(two_boats, scan):
    ours, other, autopilot = two_boats(replace(BOAT, mavlink_system=3))
    assert seeing(ours, autopilot, scan)
    assert wait_for(lambda: state_now(autopilot).attitude) == (0, 0)
    assert other.rates_hz == {30: 1}


@pytest.mark.parametrize(("ours", "theirs"), [("tcp", "tcpin"), ("udpin", "udpout"), ("tcpin", "tcp")])
def test_it_finds_an_autopilot_that_comes_late_and_restarts(address, scan, ours, theirs):
    with closing(Autopilot(f"{ours}:{address}", BOAT)) as autopilot:
        for _ in range(2):
            time.sleep(0.2)
            with RoverDouble(f"{theirs}:{address}") as rover:
                assert seeing(rover, autopilot, scan).distances[6] < 1100


def test_a_serial_port_that_is_plugged_in_late_and_replugged(tmp_path, scan):
    device = tmp_path / "ttyACM0"
    with closing(Autopilot(f"{device},115200", BOAT)) as autopilot:
        for _ in range(2):
            time.sleep(0.1)
            rover_end, our_end = os.openpty()
            os.set_blocking(rover_end, False)
            device.symlink_to(os.ttyname(our_end))
            codec, ranges_cm, deadline_s = common.MAVLink(None), [], time.monotonic() + 10
            with os.fdopen(rover_end, "rb", 0) as wire, os.fdopen(our_end, "rb", 0):
                while max(ranges_cm, default=0) <= 50 and time.monotonic() < deadline_s:
                    feeding(autopilot, scan)()
                    messages = codec.parse_buffer(wire.read(4096) or b"") or []
                    ranges_cm += [message.distances[6] for message in messages if message.get_type() == SCANS]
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
