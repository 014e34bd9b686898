"""USB cameras and network streams, read by `capture.py` in a child process."""

import json
import logging
import os
import re
import sys
import threading
from pathlib import Path

from shorelinenet.core.limits import check_frame_size
from shorelinenet.sources import capture
from shorelinenet.sources.feed import Feed, FeedError, Picture

log = logging.getLogger(__name__)

_STABLE_NAMES = Path("/dev/v4l/by-id")
# The child's log may quote any part of a password, so it only ever selects one of these.
_CAUSES = {
    r"falls behind": "stream lags: lower the camera's size or rate",
    r"stream ended": "camera went away: reconnecting",
    r"Connection refused": "camera refuses to connect: is it on, at that port?",
    r"(error|failed:) 40[13]": "camera rejects the user name or password",
    r"(error|failed:) 404": "camera has no stream at that path",
    r"resolve hostname|Port missing": "camera's host is unknown: check the URL",
    r"No route|unreachable|timed out|timeout triggered": "camera does not answer: check its cable and address",
    r"busy": "camera is in use by another program",
}


class OpenCVFeed(Feed):
    def __init__(
        self, address: str, size_wh: tuple[int, int] | None, fps: float | None, closing: threading.Event
    ) -> None:
        env = {
            capture.SETTINGS_VARIABLE: json.dumps([address, size_wh, fps]),  # not an argument: `ps` shows those
            "OPENCV_FFMPEG_LOGLEVEL": "24",  # warnings, where it puts HTTP errors
            "OPENCV_LOG_LEVEL": "WARNING",
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        }
        super().__init__(lambda fd: [sys.executable, capture.__file__, str(fd)], env, closing)
        self._asked = size_wh, fps
        # FFmpeg logs nothing when an HTTP camera rejects a password.
        self._suspects = "its URL, user name and password" if "://" in address else "that it is a free V4L2 camera"

    def read(self) -> Picture | str:
        header = self._read_array(capture.HEADER.size).tobytes()
        width, height, skipped, captured_s, fps = capture.HEADER.unpack(header)
        if not width:
            return self._explain()
        check_frame_size(width, height, "the camera's picture")
        if not self._is_running:
            self._is_running = True
            size_wh, asked_fps = self._asked
            if size_wh not in (None, (width, height)) or (asked_fps and abs(fps - asked_fps) > 0.5):
                log.warning("the camera has no such mode, and gives %dx%d at %.3g fps", width, height, fps)
        return Picture(self._read_array(height, width, 3), captured_s, skipped)

    def _explain(self) -> str:
        text, self._log = self._log, ""
        causes = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, text))
        return next(causes, f"camera gives no video: check {self._suspects}")


class DeviceFeeds:
    """Opens one USB camera again and again, under whichever number it comes back."""

    def __init__(self, device: Path, size_wh: tuple[int, int] | None, fps: float | None) -> None:
        self._device, self._size_wh, self._fps = device, size_wh, fps
        self._stable_name: Path | None = None

    def find(self) -> Path:
        device = (self._stable_name if self._stable_name and self._stable_name.exists() else self._device).resolve()
        if not device.exists():
            raise FeedError(f"no camera at {self._device}: plug it in")
        if not os.access(device, os.R_OK | os.W_OK):
            raise FeedError(f"no permission for {device}: add this user to the group 'video'")
        self._stable_name = next((link for link in _STABLE_NAMES.glob("*") if link.resolve() == device), None)
        return device

    def open(self, closing: threading.Event) -> Feed:
        return OpenCVFeed(str(self.find()), self._size_wh, self._fps, closing)
