"""What the ground station is told, and how often."""

import logging
import math
from collections.abc import Iterator
from typing import NamedTuple

from shorelinenet.links.mavlink_conversation import Conversation, Vehicle
from shorelinenet.perception.report import Report

log = logging.getLogger(__name__)

_CRITICAL, _WARNING, _INFO = 2, 4, 6  # MAV_SEVERITY
_MIN_GAP_S = 1.0  # ground stations read messages aloud
_REMINDER_S = {_CRITICAL: 10.0, _WARNING: 120.0, _INFO: math.inf}
_SCRIPT_PATIENCE_S = 10.0  # ArduPilot starts its scripts last


class Notice(NamedTuple):
    subject: str  # notices on one subject are repeats of each other
    severity: int
    text: str  # STATUSTEXT carries its first 50 characters
    logged: str = ""  # the longer wording for this computer's log, where no other part logs it


class OperatorNotices:
    """Tells each change once, and reminds of what is still wrong, at most once a second."""

    def __init__(self) -> None:
        self._vehicle: Vehicle | None = None
        self._told_s: dict[str, float] = {}  # by subject, for those that still hold
        self._last_s = -math.inf
        self._was_seeing = False

    def due(self, conversation: Conversation, report: Report, now_s: float) -> Notice | None:
        """The notice to send now, if any."""
        if conversation.vehicle is not self._vehicle:
            self._vehicle, self._told_s = conversation.vehicle, {}
        newly_blind = self._was_seeing and report.scan is None  # that alone does not wait for its turn
        if now_s - self._last_s < _MIN_GAP_S and not newly_blind:
            return None

        notices = list(_notices(conversation, report, now_s))
        self._told_s = {notice.subject: self._told_s.get(notice.subject, -math.inf) for notice in notices}
        overdue = [notice for notice in notices if now_s - self._told_s[notice.subject] >= _REMINDER_S[notice.severity]]
        if not overdue:
            return None
        notice = min(overdue, key=lambda notice: self._told_s[notice.subject])
        if notice.logged and self._told_s[notice.subject] == -math.inf:
            log.warning("%s", notice.logged)
        if notice is notices[0]:
            self._was_seeing = report.scan is not None
        self._told_s[notice.subject] = self._last_s = now_s
        return notice


def _notices(conversation: Conversation, report: Report, now_s: float) -> Iterator[Notice]:
    """All that holds now. The first is about the view."""
    if conversation.rivals:
        yield Notice("rivals", _CRITICAL, "Shoreline: 2 vehicles, set [mavlink] system")
        return
    if report.scan is None:
        yield Notice(report.status, _CRITICAL, f"Shoreline blind, {report.status}: {report.reason}".rstrip(": "))
    elif report.scan.attitude_source == "assumed":
        yield Notice("rough", _WARNING, "Shoreline: seeing, but no attitude: rough ranges")
    else:
        yield Notice("seeing", _INFO, "Shoreline: seeing")
    if conversation.vehicle:
        yield from _setup_notices(conversation.vehicle, now_s)


def _setup_notices(vehicle: Vehicle, now_s: float) -> Iterator[Notice]:
    if vehicle.parameters is None:
        return
    for wrong in vehicle.parameters.wrong:
        severity = _CRITICAL if wrong.rule.defeats_stop else _WARNING
        text = f"Shoreline: set {wrong.name} to {wrong.rule.right_value:g}"
        yield Notice(wrong.name, severity, text, f"the autopilot's {wrong}")
    if vehicle.parameters.is_read and (unread := vehicle.parameters.unread):
        logged = f"the autopilot does not answer for {', '.join(unread)}: compare it with deploy/ardurover.param"
        yield Notice("unread", _WARNING, f"Shoreline: cannot read {unread[0]}", logged)
    if now_s - max(vehicle.found_s, vehicle.telemetry.script_heard_s) > _SCRIPT_PATIENCE_S:
        logged = "the autopilot does not run deploy/shoreline.lua: copy it to APM/scripts on its card, and reboot it"
        yield Notice("script", _WARNING, "Shoreline: shoreline.lua is not running", logged)
