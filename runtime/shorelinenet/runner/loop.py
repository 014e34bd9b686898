"""From a source's frames to every output: detect, track and range, report."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.core.limits import NOTICE_EVERY_S, SILENCE_S
from shorelinenet.core.status import OK, STALE, STARTING, UNREADABLE
from shorelinenet.inference.detector import Detector
from shorelinenet.navigation.navigator import Navigator
from shorelinenet.outputs.base import Output
from shorelinenet.perception.report import Report
from shorelinenet.runner.overlap import overlapped
from shorelinenet.scene.extraction import Scene
from shorelinenet.sources.base import Source

MAX_AGE_S = 0.2
_WATCH_EVERY_S = 0.05
_RATE_FRAMES = 30


class Reporter:
    """Hands reports to the outputs, and speaks for the loop while that is held up."""

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._outputs = outputs
        self._sending = threading.RLock()
        self._notice: Report | None = None
        self._notice_due_s = math.inf
        self._closing = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, name="watchdog", daemon=True)
        self._watchdog.start()

    def send(self, report: Report) -> None:
        with self._sending:
            for output in self._outputs:
                output.write(report)

    @contextmanager
    def sending_if_late(self, notice: Report, due_s: float) -> Iterator[None]:
        """Send `notice` if the block is still running at `due_s`, and again every second."""
        with self._sending:
            self._notice, self._notice_due_s = notice, due_s
        try:
            yield
        finally:
            with self._sending:
                self._notice = None

    def _watch(self) -> None:
        while not self._closing.wait(_WATCH_EVERY_S):
            with self._sending:
                if self._notice and (now_s := time.monotonic()) >= self._notice_due_s:
                    self._notice_due_s = now_s + NOTICE_EVERY_S
                    self.send(replace(self._notice, captured_s=now_s))

    def close(self) -> None:
        self._closing.set()
        self._watchdog.join()


def run_loop(
    source: Source,
    open_detector: Callable[[], Detector],
    navigator: Navigator,
    outputs: Sequence[Output],
    *,
    fps: float | None = None,
    max_age_s: float = MAX_AGE_S,
    is_done: Callable[[int], bool] = lambda frames: False,
) -> None:
    """Until the source ends, or `is_done` says so, given the number of frames so far."""
    with closing(Reporter(outputs)) as reporter:
        began_s = time.monotonic()
        starting = Report(0, 0.0, began_s, source.name, STARTING, "loading the model", synthetic=source.is_synthetic)
        reporter.send(starting)
        with reporter.sending_if_late(starting, began_s + NOTICE_EVERY_S):
            detector = open_detector()
        with detector, closing(_frames_and_scenes(source, detector, fps)) as pairs:
            perception = _Perception(source, detector, navigator, reporter, max_age_s if source.is_live else math.inf)
            for frame, scene in pairs:
                reporter.send(perception.report_on(frame, scene))
                if is_done(perception.frame_count):
                    break


def _frames_and_scenes(
    source: Source, detector: Detector, fps: float | None
) -> Generator[tuple[Frame, Scene | None], None, None]:
    """Overlap holds each result back until the next frame has come, which only an unpaced file can afford."""
    with closing(source.frames(fps)) as frames:
        yield from ((frame, None) for frame in frames) if source.is_live or fps else overlapped(frames, detector)


class _Perception:
    def __init__(
        self, source: Source, detector: Detector, navigator: Navigator, reporter: Reporter, max_age_s: float
    ) -> None:
        self._source, self._detector, self._navigator, self._reporter = source, detector, navigator, reporter
        self._max_age_s = max_age_s
        self._recent_s: deque[float] = deque(maxlen=_RATE_FRAMES)
        self._has_navigated = False
        self.frame_count = 0

    def report_on(self, frame: Frame, scene: Scene | None) -> Report:
        """Detects the scene, unless it is given."""
        report = Report(
            self.frame_count,
            frame.time_s,
            frame.captured_s,
            frame.name,
            frame.status,
            frame.reason,
            backend=self._detector.backend.name,
            dropped=self._source.dropped,
            synthetic=self._source.is_synthetic,
        )
        if frame.bgr is None and self._source.is_live:
            self._recent_s.clear()
            return report
        file_stem = frame.file_stem or f"{self.frame_count:06d}"
        self.frame_count += 1
        if frame.bgr is None:
            return replace(report, file_stem=file_stem)

        if scene is None:
            hung = replace(report, status=STALE, reason="inference is not answering")
            with self._reporter.sending_if_late(hung, time.monotonic() + max(SILENCE_S, self._max_age_s)):
                scene = self._detector.detect(frame.bgr)
        status, reason, obstacles, scan = frame.status, frame.reason, scene.obstacles, None
        if status == OK:
            try:
                obstacles, scan = self._navigator.update(scene, frame.time_s, frame.captured_s)
                self._has_navigated = True
            except ShorelineError as error:
                if not self._has_navigated:
                    raise
                status, reason = UNREADABLE, str(error)  # once under way, saying so beats falling silent

        self._recent_s.append(now_s := time.monotonic())
        if status == OK and now_s - frame.captured_s > self._max_age_s:
            status, reason, scan = STALE, "result came later than --max-age", None
        return replace(
            report,
            status=status,
            reason=reason,
            latency_ms=1000 * (now_s - frame.captured_s),
            frame_bgr=frame.bgr,
            scene=scene,
            obstacles=obstacles,
            scan=scan,
            file_stem=file_stem,
            fps=(len(self._recent_s) - 1) / max(now_s - self._recent_s[0], 1e-9),
        )
