"""A live camera that may fail at any time: always its newest frame, or the reason why there is none."""

import math
import re
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.core.limits import NOTICE_EVERY_S, SILENCE_S, check_frame_size
from shorelinenet.core.redaction import redact
from shorelinenet.core.status import Status
from shorelinenet.sources.base import Source
from shorelinenet.sources.feed import Feed
from shorelinenet.sources.gstreamer_feed import GStreamerFeed, launch_arguments
from shorelinenet.sources.opencv_feed import DeviceFeeds, OpenCVFeed
from shorelinenet.sources.pacing import Pacer

_RETRY_AFTER_S = 0.5
_MAX_IDLE_AGE_S = 0.05


class Camera(Source):
    """`address` is an index, a device, a URL, `csi:0` or a GStreamer pipeline. It is retried for ever."""

    is_live = True

    def __init__(
        self,
        address: str,
        size_wh: tuple[int, int] | None = None,
        camera_fps: float | None = None,
        silence_s: float = SILENCE_S,
    ) -> None:
        self.name = redact(address)
        self.own_fps = camera_fps
        self._open_feed = _feed_opener(address, size_wh, camera_fps)
        self._silence_s = silence_s
        self._began_s = time.monotonic()
        self._closing = threading.Event()
        self._news = threading.Condition()  # guards the four below
        self._newest: Frame | None = None
        self._arrived_s = math.inf
        self._received = 0
        self._fault: tuple[Status, str] | None = (Status.STARTING, "waiting for the camera")
        self._reader = threading.Thread(target=self._read_for_ever, name="camera", daemon=True)
        self._reader.start()

    def _read_for_ever(self) -> None:
        while not self._closing.is_set():
            try:
                with closing(self._open_feed(self._closing)) as feed:
                    while True:
                        self._receive(feed)
            except Exception as error:  # whatever it is, trying again is all that helps
                self._fail(str(error))
            self._closing.wait(_RETRY_AFTER_S)

    def _receive(self, feed: Feed) -> None:
        picture = feed.read()
        if isinstance(picture, str):
            self._fail(picture)
            return
        time_s = max(picture.captured_s - self._began_s, 0)
        with self._news:
            self._newest = Frame(picture.bgr, time_s, self.name, captured_s=picture.captured_s)
            self._fault, self._arrived_s = None, time.monotonic()
            self._received += 1 + picture.skipped
            self._news.notify()

    def _fail(self, reason: str) -> None:
        with self._news:
            self._newest, self._fault = None, (Status.DISCONNECTED, redact(reason))
            self._news.notify()

    def frames(self, fps: float | None = None) -> Generator[Frame, None, None]:
        pacer = Pacer(fps)
        told: tuple[Status, str] | None = None
        told_s, last_time_s = -math.inf, 0.0
        accounted: int | None = None
        while True:
            with self._news:
                if self._closing.is_set():
                    return
                now_s = time.monotonic()
                frame, silent_at_s = self._newest, self._arrived_s + self._silence_s
                fault = self._fault or ((Status.STALE, "camera stopped sending") if now_s >= silent_at_s else None)
                if fault:
                    due_s = now_s if fault != told else told_s + NOTICE_EVERY_S
                    frame = Frame(None, now_s - self._began_s, self.name, *fault, captured_s=now_s, is_notice=True)
                else:  # rather the next picture a little late than one that aged while we idled
                    due_s = pacer.due_s if self._arrived_s > pacer.due_s - _MAX_IDLE_AGE_S else math.inf
                if frame is None or now_s < due_s:
                    wake_s = due_s if fault else silent_at_s if frame is None else min(due_s, silent_at_s)
                    self._news.wait(wake_s - now_s)
                    continue
                if not fault:
                    self.dropped += 0 if accounted is None else self._received - accounted - 1
                    accounted, self._newest = self._received, None
                    pacer.advance(now_s)
            told, told_s = (frame.status, frame.reason), now_s
            # A late picture may date from before the notice that preceded it.
            last_time_s = max(last_time_s, frame.time_s)
            yield replace(frame, time_s=last_time_s)

    def close(self) -> None:
        self._closing.set()
        with self._news:
            self._news.notify()
        self._reader.join()


def _feed_opener(
    address: str, size_wh: tuple[int, int] | None, camera_fps: float | None
) -> Callable[[threading.Event], Feed]:
    if size_wh:
        check_frame_size(*size_wh, "--camera-size")
    is_url = re.match(r"(rtsps?|https?|rtmps?|srt|udp|tcp)://", address, re.IGNORECASE)
    if not is_url and ("!" in address or re.match(r"csi(:|$)", address)):
        arguments = launch_arguments(address, size_wh, camera_fps)
        return lambda closing: GStreamerFeed(arguments, closing)
    if is_url:
        if camera_fps:
            raise ShorelineError("a stream's rate is set in the camera: use --fps, not --camera-fps, to take fewer")
        return lambda closing: OpenCVFeed(address, size_wh, None, closing)
    device = Path(f"/dev/video{int(address)}" if address.isdecimal() else address)
    if "://" in address or not device.is_absolute() or device.is_file() or device.is_dir():
        raise ShorelineError(
            f"{redact(address)} is not a camera: give 0, /dev/video0, an rtsp:// or http:// URL, csi:0 "
            "or a GStreamer pipeline, and pass files to --input"
        )
    return DeviceFeeds(device, size_wh, camera_fps).open
