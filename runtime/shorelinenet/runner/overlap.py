"""Detection for frames that are all there already: the network never waits for the work before or after it."""

import time
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.inference.detector import Detector
from shorelinenet.scene.extraction import Scene
from shorelinenet.scene.margins import Margins

_Started = tuple[Frame, "Future[tuple[Margins, float]] | None"]


def overlapped(frames: Iterable[Frame], detector: Detector) -> Generator[tuple[Frame, Scene | None], None, None]:
    """Each frame with its scene. Its `captured_s` leaves out the time that it stood in line."""

    def timed_scores(rgb: np.ndarray, resizing_s: float) -> tuple[Margins, float]:
        began_s = time.monotonic()
        return detector.scores(rgb), resizing_s + time.monotonic() - began_s

    def start(frame: Frame) -> _Started:
        if frame.bgr is None:
            return frame, None
        began_s = time.monotonic()
        rgb = detector.input_for(frame.bgr)
        return frame, network.submit(timed_scores, rgb, time.monotonic() - began_s)

    with ThreadPoolExecutor(1, "network") as network:
        for frame, future in _one_ahead(map(start, frames)):
            if frame.bgr is None or future is None:
                yield frame, None
                continue
            scores, worked_s = future.result()
            yield replace(frame, captured_s=time.monotonic() - worked_s), detector.scene(scores, frame.bgr)


def _one_ahead(started: Iterator[_Started]) -> Iterator[_Started]:
    held: list[_Started] = []
    try:
        for item in started:
            yield from held
            held = [item]
    except ShorelineError:
        yield from held  # the last frame before a fault is as good as the rest
        raise
    yield from held
