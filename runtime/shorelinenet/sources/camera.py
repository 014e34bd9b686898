"""A live camera that may fail at any time: always its newest frame, or the reason why there is none."""

import math
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from shorelinenet.config.boat import Boat
from shorelinenet.core.frame import Frame
from shorelinenet.core.limits import NOTICE_EVERY_S, SILENCE_S
from shorelinenet.core.redaction import redact
from shorelinenet.core.status import Fault, Status
from shorelinenet.sources.base import Source
from shorelinenet.sources.connecting import feed_opener
from shorelinenet.sources.feed import FeedOpener, Picture
from shorelinenet.sources.pacing import Pacer

_RETRY_AFTER_S = 0.5  # soon enough for a replug, and no load on a camera that is starting
# A picture that came this long before its turn is passed over: the next one, a little late, is fresher.
_MAX_IDLE_AGE_S = 0.05

_STARTING = Fault(Status.STARTING, "waiting for the camera")
_SILENT = Fault(Status.STALE, "camera stopped sending")


class Camera(Source):
    """Reads on a thread of its own, and tries again for ever.

    Args:
        address: An index, a device, a URL, `csi:0` or a GStreamer pipeline.
        size_wh: The size to ask for.
        camera_fps: The rate to ask for.
        silence_s: After this long without a picture, the camera has stopped.
        open_feed: Connects to a camera of another kind. `address` is then only its name.
        boat: The camera is put in a mode for which its lens holds.
    """

    is_live = True

    def __init__(
        self,
        address: str,
        size_wh: tuple[int, int] | None = None,
        camera_fps: float | None = None,
        silence_s: float = SILENCE_S,
        open_feed: FeedOpener | None = None,
        boat: Boat | None = None,
    ) -> None:
        self.name = redact(address)
        self.own_fps = camera_fps
        self.boat = boat
        self._open_feed = open_feed or feed_opener(address, size_wh, camera_fps, boat.camera.lens if boat else None)
        self._silence_s = silence_s
        self._began_s = time.monotonic()
        self._closing = threading.Event()
        self._news = threading.Condition()  # guards all that follows, but for the thread
        self._newest: Frame | None = None
        self._arrived_s = math.inf
        self._fault: Fault | None = _STARTING
        self._received = 0
        self._received_when_taken: int | None = None
        self._told: Fault | None = None
        self._told_s = -math.inf
        self._reader = threading.Thread(target=self._read_for_ever, name="camera", daemon=True)
        self._reader.start()

    def load_boat(self, path: str | Path) -> Boat:
        """The one that chose its mode, if one did."""
        return self.boat or super().load_boat(path)

    def _read_for_ever(self) -> None:
        while not self._closing.is_set():
            with ExitStack() as connection:  # closed only after the failure is told, since that may take seconds
                try:
                    feed = connection.enter_context(closing(self._open_feed(self._closing)))
                    while True:
                        self._receive(feed.read())
                except Exception as error:  # whatever it is, trying again is all that helps
                    self._fail(str(error))
            self._closing.wait(_RETRY_AFTER_S)

    def _receive(self, picture: Picture | str) -> None:
        if isinstance(picture, str):
            self._fail(picture)
            return
        time_s = max(picture.captured_s - self._began_s, 0)
        status = Status.UNREADABLE if picture.damage else Status.OK
        with self._news:
            self._newest = Frame(picture.bgr, time_s, self.name, status, picture.damage, picture.captured_s)
            self._fault, self._arrived_s = None, time.monotonic()
            self._received += 1 + picture.skipped
            self._news.notify()

    def _fail(self, reason: str) -> None:
        with self._news:
            self._newest, self._fault = None, Fault(Status.DISCONNECTED, redact(reason))
            self._news.notify()

    def frames(self, fps: float | None = None) -> Generator[Frame, None, None]:
        pacer, time_s = Pacer(fps), 0.0
        while frame := self._wait_for_next(pacer):
            time_s = max(time_s, frame.time_s)  # a late picture may date from before the notice that preceded it
            yield replace(frame, time_s=time_s)

    def _wait_for_next(self, pacer: Pacer) -> Frame | None:
        """A picture or a notice, whichever falls due first. None once the camera is closed."""
        with self._news:
            while not self._closing.is_set():
                now_s = time.monotonic()
                silent_at_s = self._arrived_s + self._silence_s
                if fault := self._fault or (_SILENT if now_s >= silent_at_s else None):
                    if now_s >= (wake_s := self._notice_due_s(fault)):
                        return self._notice(fault, now_s)
                elif now_s >= (due_s := self._picture_due_s(pacer)):
                    pacer.advance(now_s)
                    return self._take_picture()
                else:
                    wake_s = min(due_s, silent_at_s)
                self._news.wait(wake_s - now_s)
        return None

    def _notice_due_s(self, fault: Fault) -> float:
        """A new fault is told at once, whatever the pace, and then repeated."""
        return self._told_s + NOTICE_EVERY_S if fault == self._told else -math.inf

    def _notice(self, fault: Fault, now_s: float) -> Frame:
        self._told, self._told_s = fault, now_s
        return Frame(None, now_s - self._began_s, self.name, *fault, captured_s=now_s, is_notice=True)

    def _picture_due_s(self, pacer: Pacer) -> float:
        is_fresh = self._newest is not None and self._arrived_s > pacer.due_s - _MAX_IDLE_AGE_S
        return pacer.due_s if is_fresh else math.inf

    def _take_picture(self) -> Frame | None:
        if self._received_when_taken is not None:  # those from before the first were never on offer
            self.dropped += self._received - self._received_when_taken - 1
        self._received_when_taken, self._told = self._received, None
        frame, self._newest = self._newest, None
        return frame

    def close(self) -> None:
        self._closing.set()
        with self._news:
            self._news.notify()
        self._reader.join()
