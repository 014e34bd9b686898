"""What the user sees on standard error: progress, changes of health, and a closing line."""

import logging
import math
import sys
import time
from collections import Counter
from contextlib import ExitStack
from typing import Any

from shorelinenet.core.status import Status
from shorelinenet.outputs.background import BackgroundOutput
from shorelinenet.perception.report import Report
from shorelinenet.sources.base import Source

log = logging.getLogger(__name__)

_REDRAW_S = 0.2
_REPEAT_AFTER_S = 10.0
_SLOW_SHARE, _SLOW_FOR_S = 0.95, 3.0


class RunFigures:
    """A run's figures, in memory that does not grow with it."""

    def __init__(self) -> None:
        self.frames = self.dropped = self._intervals = 0
        self.faults: Counter[str] = Counter()
        self._latencies_ms: Counter[float] = Counter()
        self._running_s = 0.0
        self._last_s: float | None = None

    def add(self, report: Report, now_s: float) -> None:
        if not report.file_stem:
            self._last_s = None  # an outage says nothing of our speed
            return
        self.frames += 1
        self.dropped = report.dropped
        if report.status != Status.OK:
            self.faults[report.status] += 1
        if report.scene:
            self._latencies_ms[float(f"{report.latency_ms:.3g}")] += 1
        if self._last_s is not None:
            self._intervals += 1
            self._running_s += now_s - self._last_s
        self._last_s = now_s

    def _latency_ms(self, share: float) -> float:
        left = share * self._latencies_ms.total()
        return next(ms for ms, count in sorted(self._latencies_ms.items()) if (left := left - count) <= 0)

    def summary(self, target_fps: float | None) -> str:
        line = f"{self.frames} frame{'s' * (self.frames != 1)}"
        if self._running_s:
            fps = self._intervals / self._running_s
            line += f" at {fps:.1f} fps"
            if target_fps and fps < _SLOW_SHARE * target_fps:
                line += f" (short of --fps {target_fps:g})"
        if self._latencies_ms:
            line += f", latency {self._latency_ms(0.5):g} ms (99th percentile {self._latency_ms(0.99):g} ms)"
        counts = {"dropped": self.dropped, **self.faults}
        return line + "".join(f", {count} {what}" for what, count in counts.items() if count)


class Console(BackgroundOutput[tuple[int, str, list[str]]]):
    """A line that redraws itself on a terminal; elsewhere, a plain one every `log_every_s`."""

    def __init__(self, source: Source, target_fps: float | None, is_terminal: bool, log_every_s: float) -> None:
        self.figures = RunFigures()
        self._source, self._target_fps = source, target_fps
        self._every_s = _REDRAW_S if is_terminal else log_every_s
        self._show_at_s = time.monotonic() + min(self._every_s, 10.0)
        self._fast_enough_s = time.monotonic()
        self._logged_s: dict[str, float] = {}
        self._logged_reason = ""
        self._has_told_of_attitude = False
        self._terminal = ExitStack()
        self._bar: Any = None
        self._is_terminal = is_terminal
        super().__init__("the terminal", source.is_live, backlog=100)

    def _prepare(self, report: Report) -> tuple[int, str, list[str]] | None:
        now_s = time.monotonic()
        self.figures.add(report, now_s)
        lines = self._health_news(report, now_s), self._speed_news(report, now_s), self._attitude_news(report)
        news = [line for line in lines if line]
        if now_s < self._show_at_s:
            return (self.figures.frames, "", news) if news else None
        self._show_at_s = now_s + self._every_s
        state = (
            f"ok, {len(report.obstacles)} obstacles"
            if report.status == Status.OK
            else f"NOT OK, {report.status}: {report.reason}"
        )
        dropped = f", {report.dropped} dropped" if self._source.is_live else ""
        return self.figures.frames, f"{report.fps:.1f} fps{dropped}, {state}", news

    def _health_news(self, report: Report, now_s: float) -> str:
        if report.status == Status.UNREADABLE and not report.scene and not self._source.is_numbered:  # names a file
            return report.reason
        if not self._source.is_sequence(self._target_fps):
            return report.reason and f"{report.source}: {report.reason}"
        if report.status == Status.STARTING or report.reason == self._logged_reason:
            return ""
        if report.reason:  # a fault that comes and goes must not flood the log
            self._logged_s = {text: at_s for text, at_s in self._logged_s.items() if now_s - at_s < _REPEAT_AFTER_S}
            if report.reason in self._logged_s:
                return ""
            self._logged_s[report.reason] = now_s
        self._logged_reason = report.reason
        return f"{report.source} at {report.time_s:.1f} s: {report.reason or 'ok again'}"

    def _speed_news(self, report: Report, now_s: float) -> str:
        if not self._target_fps or not report.fps or report.fps >= _SLOW_SHARE * self._target_fps:
            self._fast_enough_s = max(self._fast_enough_s, now_s)
        elif now_s - self._fast_enough_s > _SLOW_FOR_S:
            self._fast_enough_s = math.inf  # once is enough
            return f"cannot reach --fps {self._target_fps:g}: running at {report.fps:.1f} fps"
        return ""

    def _attitude_news(self, report: Report) -> str:
        if self._has_told_of_attitude or not report.scan or report.scan.attitude_source != "assumed":
            return ""
        self._has_told_of_attitude = True
        return "no attitude from an autopilot, and no open horizon in view: until one comes, ranges are rough"

    def _store(self, item: tuple[int, str, list[str]]) -> None:
        frames, state, news = item
        for line in news:
            log.warning(line)
        if state and self._is_terminal:
            self._bar = self._open_bar() if self._bar is None else self._bar
            self._bar.n = frames
            self._bar.set_description_str(state)
        elif state:
            total = f" of {self._source.frame_count}" if self._source.frame_count else ""
            log.info("%d%s frames, %s", frames, total, state)

    def _open_bar(self) -> Any:
        # Imported late: it would add to the time to the first result.
        from tqdm import tqdm
        from tqdm.contrib.logging import logging_redirect_tqdm

        total = self._source.frame_count
        layout = (
            "{percentage:3.0f}% |{bar:20}| {n}/{total}, {remaining} left, {desc}" if total else "{n} frames, {desc}"
        )
        self._terminal.enter_context(logging_redirect_tqdm())
        bar = tqdm(total=total, bar_format=layout, file=sys.stderr, leave=False, dynamic_ncols=True)
        return self._terminal.enter_context(bar)

    def _finish(self) -> None:
        self._terminal.close()
