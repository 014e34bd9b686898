"""The moments of a trip that somebody will ask about: stops, and spells of blindness."""

import math
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from shorelinenet.core.status import Status
from shorelinenet.navigation.nearest import Nearest, nearest_in
from shorelinenet.trips.records import Record, ScanRecord

STOP_RANGE_M = 4.0  # a margin of 3 m in the autopilot, and a metre in which it slows down
MAX_GAP_S = 5.0  # a live run reports every second, so a longer gap is a part of the trip that was not kept
_AHEAD_DEG = 45  # either side of the bow; a bank alongside stops no boat
_CALM_S = 2.0  # a cause that comes back sooner than this is the same event
_SPEED_OVER_S = 2.0  # evens out the position's jitter
_UNDER_WAY_M_S, _AT_REST_M_S = 0.5, 0.2


class Cause(Enum):
    NEAR = "near"  # the scan had something ahead, within the stop range
    BLIND = "blind"  # the status was not ok
    HALT = "halt"  # the boat came to rest, by the autopilot's position


@dataclass(eq=False)
class Event:
    cause: Cause
    start_s: float
    end_s: float
    key: Record  # its first record with a picture, or else its very first
    least_range_m: float = math.inf
    reasons: Counter[str] = field(default_factory=Counter)  # of a blind spell, with their numbers of records


def nearest_ahead(scan: ScanRecord | None) -> Nearest | None:
    """The nearest thing off the bow or, for a camera that looks elsewhere, in all that it sees."""
    if scan is None or min(scan.ranges_m, default=scan.max_range_m) >= scan.max_range_m:
        return None
    is_ahead = np.abs(scan.bearings_deg) <= _AHEAD_DEG
    chosen = is_ahead if is_ahead.any() else slice(None)
    bearings_deg, ranges_m = (np.array(values)[chosen].tolist() for values in (scan.bearings_deg, scan.ranges_m))
    return nearest_in(bearings_deg, ranges_m, scan.max_range_m)


class EventFinder:
    """Give it a trip's records in order.

    Args:
        stop_range_m: Anything nearer than this, ahead, counts as a stop.
    """

    def __init__(self, stop_range_m: float = STOP_RANGE_M) -> None:
        self._stop_range_m = stop_range_m
        self._open: dict[Cause, Event] = {}
        self._previous: Record | None = None
        self._last_fix: Record | None = None
        self._is_under_way = False

    def add(self, record: Record) -> list[Event]:
        """The events that begin with this record. Each goes on growing for as long as later records continue it."""
        self._close_finished(record)
        nearest = nearest_ahead(record.scan)
        causes = []
        if nearest and nearest.range_m <= self._stop_range_m:
            causes.append(Cause.NEAR)
        # Every run is blind as it starts, which is no news.
        if record.status != Status.OK and (record.status != Status.STARTING or Cause.BLIND in self._open):
            causes.append(Cause.BLIND)
        if self._has_halted(record):
            causes.append(Cause.HALT)

        begun = [Event(cause, record.time_s, record.time_s, record) for cause in causes if cause not in self._open]
        self._open |= {event.cause: event for event in begun}
        for cause in causes:
            _extend(self._open[cause], record, nearest)
        self._previous = record
        return begun

    def _close_finished(self, record: Record) -> None:
        if self._previous is None or record.time_s - self._previous.time_s > MAX_GAP_S:
            self._open, self._last_fix, self._is_under_way = {}, None, False
            return
        if self._previous.status != Status.OK and Cause.BLIND in self._open:
            self._open[Cause.BLIND].end_s = record.time_s  # it lasts until the next report says otherwise
        self._open = {cause: event for cause, event in self._open.items() if record.time_s - event.end_s <= _CALM_S}

    def _has_halted(self, record: Record) -> bool:
        pose = record.autopilot.state().pose
        if pose is None or (self._last_fix and record.time_s - self._last_fix.time_s < _SPEED_OVER_S):
            return False
        earlier, self._last_fix = self._last_fix, record
        if earlier is None or (earlier_pose := earlier.autopilot.state().pose) is None:
            return False
        speed_m_s = float(np.hypot(*earlier_pose.offset_to(pose))) / (record.time_s - earlier.time_s)
        has_halted = self._is_under_way and speed_m_s < _AT_REST_M_S
        self._is_under_way = speed_m_s > _UNDER_WAY_M_S or (self._is_under_way and not has_halted)
        return has_halted


def _extend(event: Event, record: Record, nearest: Nearest | None) -> None:
    event.end_s = record.time_s
    if event.cause == Cause.BLIND:
        event.reasons[record.reason or record.status.value] += 1
    if event.key.video_ms is None and record.video_ms is not None:
        event.key = record
    if nearest:
        event.least_range_m = min(event.least_range_m, nearest.range_m)
