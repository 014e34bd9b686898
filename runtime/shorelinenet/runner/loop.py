"""From a source to its reports: the one loop behind `watch` and `shoreline-run`."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from shorelinenet.config.boat import Boat
from shorelinenet.core.frame import Frame
from shorelinenet.core.status import Status
from shorelinenet.geometry.pose import BoatState
from shorelinenet.inference.backends.base import Backend
from shorelinenet.inference.choice import open_backend
from shorelinenet.inference.identity import identify
from shorelinenet.perception.freshness import Freshness
from shorelinenet.perception.perception import Perception
from shorelinenet.perception.report import Report
from shorelinenet.runner.overlap import overlapped
from shorelinenet.runner.watchdog import Watchdog
from shorelinenet.scene.extraction import Scene
from shorelinenet.sources.base import Source


@dataclass(frozen=True)
class RunSettings:
    """As the arguments of `watch`."""

    boat: Boat | None = None
    model: str | Path | Backend | None = None
    backend: str | None = None
    threads: int | None = None
    fps: float | None = None
    max_age_s: float | None = None
    state_at: Callable[[float], BoatState] | None = None  # the autopilot's, at a time on the time.monotonic() clock


def reports_from(source: Source, settings: RunSettings) -> Generator[Report, None, None]:
    """A report for each frame. A live source also gives notices, whenever there is no frame to report on."""
    loop = _Loop(source, settings)
    return loop.live_reports() if source.is_live else loop.file_reports()


class _Loop:
    def __init__(self, source: Source, settings: RunSettings) -> None:
        self._source, self._settings = source, settings
        self._freshness = Freshness(source.is_live, settings.max_age_s, settings.fps)

    def file_reports(self) -> Generator[Report, None, None]:
        fps = self._settings.fps
        with self._open_perception() as perception, closing(self._source.frames(fps)) as frames:
            # Overlap holds each result back until the next frame has come, which a paced file cannot afford.
            pairs = ((frame, None) for frame in frames) if fps else overlapped(frames, perception.detector)
            with closing(pairs):
                for frame, scene in pairs:
                    yield self._report_on(perception, frame, scene)

    def live_reports(self) -> Generator[Report, None, None]:
        """The work is done on the watchdog's thread, so that this one can speak while that is held up."""
        with closing(Watchdog(self._starting_notice(), self._settings.max_age_s)) as watchdog:
            perception = yield from watchdog.while_loading(self._open_perception)
            frames = self._source.frames(self._settings.fps)

            def next_report() -> Report | None:
                if (frame := next(frames, None)) is None:
                    return None
                with watchdog.inferring():
                    return self._report_on(perception, frame)

            try:
                yield from watchdog.reports(next_report)
            finally:
                self._source.close()  # ends the wait for a frame
                watchdog.finish_with(perception.close)

    def _open_perception(self) -> Perception:
        settings, model = self._settings, self._settings.model
        if self._source.is_live and not isinstance(model, Backend):  # a camera cannot wait for an engine to be built
            model = open_backend(Path(model) if model else None, settings.backend, settings.threads, may_wait=False)
        return Perception(
            model,
            boat=settings.boat,
            backend=settings.backend,
            threads=settings.threads,
            sequence=self._source.is_sequence(settings.fps),
        )

    def _starting_notice(self) -> Report:
        return Report(
            frame_number=0,
            time_s=0.0,
            captured_s=time.monotonic(),
            source=self._source.name,
            status=Status.STARTING,
            reason="loading the model",
            boat=self._settings.boat,
            model=identify(self._settings.model),
            unix_time_s=time.time(),
        )

    def _state_for(self, frame: Frame) -> BoatState:
        """The autopilot's at the exposure. The source's own goes first in a replay, and stands in for a silent one."""
        own, state_at, boat = self._source.state_for(frame), self._settings.state_at, self._settings.boat
        if state_at is None or boat is None or (own != BoatState() and not self._source.is_live):
            return own
        state = state_at(frame.captured_s - boat.camera.latency_s)
        return state._replace(attitude=state.attitude or own.attitude)

    def _report_on(self, perception: Perception, frame: Frame, scene: Scene | None = None) -> Report:
        started_s = time.monotonic()
        report = perception.report_on(frame, self._state_for(frame), scene)
        if frame.lateness and report.status == Status.OK:
            report = report.distrusted(frame.lateness)
        finished_s = time.monotonic()
        report = self._freshness.timed(report, started_s, finished_s)
        if self._source.is_live:
            unix_time_s = time.time() - (finished_s - frame.captured_s)
            # The starting notice has named the model.
            return replace(report, unix_time_s=unix_time_s, dropped=self._source.dropped, model=None)
        return replace(report, synthetic=True) if self._source.is_synthetic else report
