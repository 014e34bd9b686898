"""OBSTACLE_DISTANCE to an autopilot, and its attitude back.

ArduPilot takes both silence and "unknown" for open water. So a thread sends whatever the frames do,
and reports every direction as blocked unless it holds a fresh scan.
"""

import logging
import math
import threading
import time
from contextlib import closing
from typing import Any

import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.status import Status
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.attitude_log import AttitudeLog
from shorelinenet.geometry.pose import BoatState
from shorelinenet.links.mavlink_transport import Link, link_opener
from shorelinenet.navigation.scan import Scan
from shorelinenet.perception.report import Report

try:
    import serial  # noqa: F401 - the link needs it, and only here can its absence be told to the user
    from pymavlink.dialects.v20 import common as mavlink
except ImportError:
    mavlink = None

log = logging.getLogger(__name__)

SECTOR_COUNT, SECTOR_DEG = 72, 5
UNKNOWN_CM = 65535
_MIN_GAP_S, _MAX_GAP_S = 0.05, 0.075  # between scans; 20 Hz fills two thirds of a 57,600-baud link
_ATTITUDE_INTERVAL_US = 20_000
_RETRY_S = 0.5
_SILENCE_S = 5.0
_REMINDER_S = 10.0


def sector_distances_cm(scan: Scan) -> list[int]:
    """Clockwise from the bow. A sector is clear only if all of it is in view."""
    sectors = np.rint(scan.bearings_deg / SECTOR_DEG).astype(int) % SECTOR_COUNT
    nearest_m = np.full(SECTOR_COUNT, np.nan)
    np.fmin.at(nearest_m, sectors, scan.ranges_m)
    unknown = np.isnan(nearest_m)
    unknown[sectors[np.isnan(scan.ranges_m)]] = True
    min_cm, max_cm = _limits_cm(scan)
    unmet_cm = np.where(unknown, UNKNOWN_CM, max_cm + 1)
    distances_cm = np.where(nearest_m <= scan.max_range_m, np.clip(np.rint(100 * nearest_m), min_cm, max_cm), unmet_cm)
    return distances_cm.astype(int).tolist()


def _limits_cm(limits: Scan | Boat) -> tuple[int, int]:
    return max(round(100 * limits.min_range_m), 1), round(100 * limits.max_range_m)


class Autopilot:
    def __init__(self, url: str, boat: Boat | None) -> None:
        if boat is None:
            raise ShorelineError("--mavlink needs the camera's height and field of view: add --boat FILE")
        self._open_link = link_opener(url)
        if mavlink is None:
            raise ShorelineError("--mavlink needs pymavlink and pyserial: pip install pymavlink pyserial")
        self._url, self._boat = url, boat
        self._report = Report(0, 0.0, time.monotonic(), "", Status.STARTING, "no frame yet")
        self._attitudes = AttitudeLog()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="mavlink", daemon=True)
        self._thread.start()

    def tell(self, report: Report) -> None:
        """Send this report from now on, until the next one comes or it grows old."""
        self._report = report

    def attitude_at(self, captured_s: float) -> Attitude | None:
        """The boat's attitude at a time on the `time.monotonic()` clock; None if the autopilot has not said."""
        return self._attitudes.at(captured_s)

    def state_at(self, time_s: float) -> BoatState:
        return BoatState(self.attitude_at(time_s))

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2.0)

    def _keep_connected(self) -> None:
        last_fault = ""
        while True:
            try:
                with closing(self._open_link()) as link:
                    session = _Session(link, self._url, self._boat, self._attitudes)
                    while not self._closing.is_set():
                        session.listen()
                        session.speak(self._report)
                        last_fault = "" if session.autopilot else last_fault
                    session.take_leave(self._report)
            except Exception as error:  # whatever it is, this thread must live on: the boat's safety rests on it
                if str(error) != last_fault:
                    log.warning("MAVLink %s: %s; trying again. Check the address and the cable", self._url, error)
                last_fault = str(error)
            if self._closing.wait(_RETRY_S):
                return


class _Session:
    """The conversation over one opening of the link."""

    def __init__(self, link: Link, url: str, boat: Boat, attitudes: AttitudeLog) -> None:
        self._link, self._url, self._boat, self._attitudes = link, url, boat, attitudes
        self._codec = mavlink.MAVLink(self, 1, mavlink.MAV_COMP_ID_OBSTACLE_AVOIDANCE)
        self._codec.robust_parsing = True
        self.autopilot: tuple[int, int] | None = None
        self._limits_cm = _limits_cm(boat)
        self._heard_s = time.monotonic()
        self._beat_s = self._scanned_s = self._told_s = self._asked_s = -math.inf
        self._scanned: tuple[Report | None, str] = None, ""
        self._told = ""

    def write(self, packet: bytes) -> None:
        """For the codec, which takes this object for a file."""
        self._link.send(packet)

    def listen(self) -> None:
        data, now_s = self._link.receive(), time.monotonic()
        for message in self._codec.parse_buffer(data) or ():
            self._take(message, now_s)
        if now_s - self._heard_s > _SILENCE_S:
            if self.autopilot:
                raise TimeoutError("the autopilot fell silent")
            log.warning("MAVLink %s: no autopilot heard; check the address, baud rate and SERIALn_PROTOCOL", self._url)
            self._heard_s = math.inf

    def _take(self, message: Any, now_s: float) -> None:
        kind, sender = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
        if kind == "HEARTBEAT" and message.autopilot != mavlink.MAV_AUTOPILOT_INVALID and not self.autopilot:
            log.info("MAVLink %s: autopilot found, system %d", self._url, sender[0])
            self.autopilot, self._codec.srcSystem = sender, sender[0]
            self._beat_s = self._told_s = -math.inf
            self._told = ""
        if sender == self.autopilot:
            self._heard_s = now_s
        # A gimbal, or another boat on the same network, has an attitude too.
        ours = sender == self.autopilot if self.autopilot else sender[1] <= mavlink.MAV_COMP_ID_AUTOPILOT1
        if kind == "ATTITUDE" and ours and math.isfinite(message.roll + message.pitch):
            attitude = Attitude(math.degrees(message.roll), math.degrees(message.pitch))
            self._attitudes.add(attitude, message.time_boot_ms / 1000, now_s)

    def speak(self, report: Report) -> None:
        now_s = time.monotonic()
        if now_s - self._beat_s >= 1:
            self._beat_s = now_s
            kind, state = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_STATE_ACTIVE
            self._codec.heartbeat_send(kind, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, state)
            # Asked for ever, as a restart of the autopilot, or a ground station, sets the rate back.
            if self.autopilot and (now_s - self._asked_s >= _REMINDER_S or not self._attitudes.at(now_s)):
                self._asked_s = now_s
                request = mavlink.MAVLINK_MSG_ID_ATTITUDE, _ATTITUDE_INTERVAL_US, 0, 0, 0, 0, 0
                self._codec.command_long_send(*self.autopilot, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, 0, *request)
        if now_s - self._scanned_s < _MIN_GAP_S:
            return
        current = report.as_of(now_s)
        if (report, current.status) != self._scanned or now_s - self._scanned_s >= _MAX_GAP_S:
            self._scanned, self._scanned_s = (report, current.status), now_s
            self._send_scan(current.scan, current.captured_s if current.scan else now_s)
            self._inform(current, now_s)

    def take_leave(self, report: Report) -> None:
        self._scanned_s = -math.inf
        self.speak(report)
        self._send_scan(None, time.monotonic())
        self._send_text(mavlink.MAV_SEVERITY_CRITICAL, "Shoreline stopped: no obstacle avoidance")

    def _send_scan(self, scan: Scan | None, time_s: float) -> None:
        if scan:
            self._limits_cm = _limits_cm(scan)
        elif not self._boat.block_when_blind:
            return
        self._codec.obstacle_distance_send(
            round(time_s * 1e6),
            mavlink.MAV_DISTANCE_SENSOR_UNKNOWN,
            sector_distances_cm(scan) if scan else [self._limits_cm[0]] * SECTOR_COUNT,
            SECTOR_DEG,
            *self._limits_cm,
            increment_f=SECTOR_DEG,
            angle_offset=0,
            frame=mavlink.MAV_FRAME_BODY_FRD,
        )

    def _inform(self, report: Report, now_s: float) -> None:
        """Tell the operator of each change, and remind them of a fault, without flooding the ground station."""
        scan = report.scan
        state: str
        state, severity, text = Status.OK, mavlink.MAV_SEVERITY_INFO, "Shoreline: seeing"
        if scan is None:
            state, severity = report.status, mavlink.MAV_SEVERITY_CRITICAL
            text = f"Shoreline blind, {report.status}: {report.reason}".rstrip(": ")
        elif scan.attitude_source == "assumed":
            state, severity, text = (
                "rough",
                mavlink.MAV_SEVERITY_WARNING,
                "Shoreline: seeing, but no attitude: rough ranges",
            )
        newly_blind = scan is None and self._told in (Status.OK, "rough")
        wait_s = (
            _MIN_GAP_S if newly_blind else 1 if state != self._told else math.inf if state == Status.OK else _REMINDER_S
        )
        if now_s - self._told_s >= wait_s:
            self._told, self._told_s = state, now_s
            self._send_text(severity, text)

    def _send_text(self, severity: int, text: str) -> None:
        self._codec.statustext_send(severity, text.encode("ascii", "replace")[:50])
