"""OBSTACLE_DISTANCE to an autopilot, and the boat's state back.

ArduPilot takes both silence and "unknown" for open water, and only silence fails its pre-arm check. So a boat that
cannot see gets a blocked scan while it is armed, and no scan while it is disarmed.
"""

import math
import time
from typing import Any

import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.status import Status
from shorelinenet.geometry.pose import BoatState
from shorelinenet.links.mavlink_conversation import Conversation, mavlink
from shorelinenet.links.operator_notices import OperatorNotices
from shorelinenet.navigation.memory import carried_forward
from shorelinenet.navigation.scan import Scan
from shorelinenet.perception.report import Report

SECTOR_COUNT, SECTOR_DEG = 72, 5
UNKNOWN_CM = 65535
_MIN_GAP_S, _MAX_GAP_S = 0.05, 0.075  # between scans; 20 Hz fills two thirds of a 57,600-baud link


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
    """Keeps an autopilot told of the newest report, from a thread that goes on whatever the frames do.

    Args:
        url: As for `--mavlink`. A link that is absent or breaks is tried again until `close`.
        boat: The boat file.
    """

    def __init__(self, url: str, boat: Boat | None) -> None:
        if boat is None:
            raise ShorelineError("--mavlink needs the camera's height and field of view: add --boat FILE")
        self._boat = boat
        self._limits_cm = _limits_cm(boat)
        self._report = Report(0, 0.0, time.monotonic(), "", Status.STARTING, "no frame yet")
        self._sent_report, self._sent_s = self._report, -math.inf
        self._notices = OperatorNotices()
        self._conversation = Conversation(url, boat, self._speak)

    def tell(self, report: Report) -> None:
        """Steer by `report` until it expires or another follows."""
        self._report = report

    def state_at(self, time_s: float) -> BoatState:
        """What the autopilot said about a moment on the `time.monotonic()` clock."""
        return self._conversation.state_at(time_s)

    def close(self) -> None:
        """Send a last, blocked scan, and end. Closing twice is harmless."""
        self._conversation.close()

    def _speak(self, conversation: Conversation, codec: Any) -> None:
        now_s = time.monotonic()
        report = self._report.as_of(now_s)
        if conversation.is_ending:
            self._send(conversation, codec, report, now_s)
            self._send_blocked(conversation, codec, now_s)
            codec.statustext_send(mavlink.MAV_SEVERITY_CRITICAL, b"Shoreline stopped: no obstacle avoidance")
        elif now_s - self._sent_s >= (_MAX_GAP_S if report is self._sent_report else _MIN_GAP_S):
            self._send(conversation, codec, report, now_s)

    def _send(self, conversation: Conversation, codec: Any, report: Report, now_s: float) -> None:
        self._sent_report, self._sent_s = report, now_s
        if report.scan is None or conversation.rivals:
            self._send_blocked(conversation, codec, now_s)
        elif not _must_not_arm(conversation):
            self._limits_cm = _limits_cm(report.scan)
            scan = self._as_it_lies_now(conversation, report.scan, report.captured_s, now_s)
            self._send_distances(codec, sector_distances_cm(scan), report.captured_s)
        if notice := self._notices.due(conversation, report, now_s):
            codec.statustext_send(notice.severity, notice.text.encode("ascii", "replace")[:50])

    def _as_it_lies_now(self, conversation: Conversation, scan: Scan, captured_s: float, now_s: float) -> Scan:
        """ArduPilot takes a scan to be from the moment at which it arrives."""
        then = conversation.state_at(captured_s - self._boat.camera.latency_s).pose
        now = conversation.state_at(now_s).pose
        return carried_forward(scan, then, now) if then and now else scan

    def _send_blocked(self, conversation: Conversation, codec: Any, now_s: float) -> None:
        if self._boat.block_when_blind and not _is_safer_in_silence(conversation, now_s):
            self._send_distances(codec, [self._limits_cm[0]] * SECTOR_COUNT, now_s)

    def _send_distances(self, codec: Any, distances_cm: list[int], time_s: float) -> None:
        codec.obstacle_distance_send(
            round(time_s * 1e6),
            mavlink.MAV_DISTANCE_SENSOR_UNKNOWN,
            distances_cm,
            SECTOR_DEG,
            *self._limits_cm,
            increment_f=SECTOR_DEG,
            angle_offset=0,
            frame=mavlink.MAV_FRAME_BODY_FRD,
        )


def _must_not_arm(conversation: Conversation) -> bool:
    """Whether a disarmed boat has a parameter that defeats the stop, or may have. An armed one needs its scans."""
    vehicle = conversation.vehicle
    if vehicle is None or vehicle.parameters is None or vehicle.telemetry.armed:
        return False
    return not vehicle.parameters.is_read or any(wrong.rule.defeats_stop for wrong in vehicle.parameters.wrong)


def _is_safer_in_silence(conversation: Conversation, now_s: float) -> bool:
    """Silence keeps a disarmed boat from arming, and leaves Loiter free to stem a current."""
    vehicle = conversation.vehicle
    if vehicle is None or conversation.rivals:  # ours may be under way
        return False
    return not vehicle.telemetry.armed or vehicle.telemetry.script_holds_position(now_s)
