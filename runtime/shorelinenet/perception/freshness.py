"""Whether a result came in time, and for how long it may be steered by. Times are given, never read."""

from collections import deque
from dataclasses import replace
from statistics import median

from shorelinenet.core.status import Fault, Status
from shorelinenet.perception.report import Report

MIN_STEERING_FPS = 3
_MAX_WORK_S = 1.05 / MIN_STEERING_FPS  # a twentieth to spare, so that a board right at the limit does not flicker
_MAX_WAIT_S = 0.2  # a frame that waited longer than this for its turn comes from a backlog
# A result lasts from its capture until the next one is overdue, within these bounds.
_MIN_LIFE_S = 0.45  # with the wait for the next message, the autopilot hears of a fault within half a second
_MAX_STEERING_LIFE_S = 1.0  # two frames at the lowest rate, and their jitter
_OVERDUE_PERIODS, _JITTER_S = 1.25, 0.05
_USUAL_OF_FRAMES = 5  # their median passes over a hiccup or two
_RATE_OF_FRAMES = 30

_LATE = Fault(Status.STALE, "result came later than --max-age")
_TOO_SLOW = Fault(Status.STALE, f"computer too slow: under {MIN_STEERING_FPS} frames a second")


class Freshness:
    """Times the results of one source.

    Args:
        is_live: Whether a result can come too late. A file's frame waits for as long as it takes.
        max_age_s: The longest time from capture to result. By default, 0.2 s on top of the usual time for a frame.
        fps: The rate that was asked for, if any.
    """

    def __init__(self, is_live: bool, max_age_s: float | None = None, fps: float | None = None) -> None:
        self._is_live, self._max_age_s = is_live, max_age_s
        self._asked_period_s = 1 / fps if fps else 0.0
        self._work_s: deque[float] = deque(maxlen=_USUAL_OF_FRAMES)
        self._periods_s: deque[float] = deque(maxlen=_USUAL_OF_FRAMES)
        self._finished_s: deque[float] = deque(maxlen=_RATE_OF_FRAMES)

    def timed(self, report: Report, started_s: float, finished_s: float) -> Report:
        """`report` with its latency, rate and expiry, and `stale` if it is late. Times are as its `captured_s`."""
        if report.scene is None:
            self._finished_s.clear()  # an outage says nothing of our speed
            return report
        if self._finished_s:
            self._periods_s.append(finished_s - self._finished_s[-1])
        self._finished_s.append(finished_s)
        self._work_s.append(finished_s - started_s)

        age_s = finished_s - report.captured_s
        life_s = self._life_s(age_s, has_ranges=report.boat is not None)
        if self._is_live and report.status == Status.OK and (fault := self._lateness(report, age_s, life_s)):
            report = report.distrusted(fault)
        # A report that is already distrusted keeps its reason until the next one is overdue.
        born_s = report.captured_s if report.status == Status.OK else finished_s
        fps = (len(self._finished_s) - 1) / max(finished_s - self._finished_s[0], 1e-9)
        return replace(report, latency_ms=1000 * age_s, fps=fps, expires_s=born_s + life_s)

    def _life_s(self, age_s: float, has_ranges: bool) -> float:
        period_s = max(median(self._periods_s or self._work_s), self._asked_period_s)
        life_s = max(age_s + _OVERDUE_PERIODS * period_s + _JITTER_S, _MIN_LIFE_S)
        return min(life_s, _MAX_STEERING_LIFE_S) if has_ranges else max(life_s, self._max_age_s or 0)

    def _lateness(self, report: Report, age_s: float, life_s: float) -> Fault | None:
        usual_work_s = median(self._work_s)
        must_keep_pace = report.boat is not None or self._max_age_s is None
        if must_keep_pace and usual_work_s > _MAX_WORK_S:
            return _TOO_SLOW if len(self._work_s) > 2 else _LATE  # the first frames also warm the backend up
        max_age_s = self._max_age_s or _MAX_WAIT_S + usual_work_s
        return _LATE if age_s > min(max_age_s, life_s) else None
