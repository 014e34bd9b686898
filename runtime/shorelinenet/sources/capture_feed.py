"""USB cameras and network streams, read by `capture.py` in a child process."""

import logging
import os
import re
import struct
import threading
from pathlib import Path

from shorelinenet.sources.feed import Feed, FeedError, Picture
from shorelinenet.sources.modes import Wishes

log = logging.getLogger(__name__)

# Before each frame: its width and height, the frames passed over, captured_s, and whether it is damaged.
# A damaged frame may have no pixels. Any other without them stands for a failed attempt to connect.
HEADER = struct.Struct("=IIId?")
# Only lines of the child's log that begin with these are shown. The rest may quote a password.
CAUSE_TAG, WARNING_TAG = "shoreline cause: ", "shoreline warning: "

_STABLE_NAMES = Path("/dev/v4l/by-id")
_DAMAGE = "camera's picture arrives damaged: check its cable or link"


class CaptureFeed(Feed):
    def __init__(self, address: str, wishes: Wishes, closing: threading.Event) -> None:
        super().__init__("capture.py", (address, wishes), closing)

    def read(self) -> Picture | str:
        width, height, skipped, captured_s, is_damaged = HEADER.unpack(self._read_array(HEADER.size).tobytes())
        if not width and not is_damaged:
            return self._explain()
        if not self._is_running:
            self._is_running = True
            for warning in self._take_lines(WARNING_TAG):
                log.warning("%s", warning)
        bgr = self._read_array(height, width, 3) if width else None
        return Picture(bgr, captured_s, skipped, _DAMAGE if is_damaged else "")

    def _explain(self) -> str:
        causes = self._take_lines(CAUSE_TAG)
        return causes[-1] if causes else "camera's reader ended: reconnecting"

    def _take_lines(self, tag: str) -> list[str]:
        line = re.compile(f"^{tag}(.*)", re.MULTILINE)
        found, self._log = line.findall(self._log), line.sub("", self._log)
        return found


class DeviceFeeds:
    """Opens one USB camera again and again, under whichever number it comes back."""

    def __init__(self, device: Path, wishes: Wishes) -> None:
        self._device, self._wishes = device, wishes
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
        return CaptureFeed(str(self.find()), self._wishes, closing)
