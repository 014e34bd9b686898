"""Which kind of feed a camera's address stands for."""

import re
from pathlib import Path

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.limits import check_frame_size
from shorelinenet.core.redaction import redact
from shorelinenet.geometry.lens import Lens
from shorelinenet.sources.capture_feed import CaptureFeed, DeviceFeeds
from shorelinenet.sources.csi import CsiCamera
from shorelinenet.sources.feed import FeedOpener
from shorelinenet.sources.gstreamer_feed import GStreamerFeed, pipeline_words, require_gstreamer, users_pipeline_words
from shorelinenet.sources.modes import Wishes

_URL = re.compile(r"(rtsps?|https?|rtmps?|srt|udp|tcp)://", re.IGNORECASE)
_CSI = re.compile(r"csi(?::(?://)?(.*))?")
_PIPELINE = re.compile(r"\s*[a-z][\w-]*(\s.*)?!", re.IGNORECASE | re.DOTALL)  # not an address with a ! in its password


def feed_opener(address: str, size_wh: tuple[int, int] | None, fps: float | None, lens: Lens | None) -> FeedOpener:
    """The arguments are `Camera`'s. Raises ShorelineError at once for what no further attempt would mend."""
    if size_wh:
        check_frame_size(*size_wh, "--camera-size")
        size_wh = size_wh[0], size_wh[1]  # a program may give a list
    calibrated_wh = lens.calibrated_wh if lens else None
    wishes = Wishes(size_wh, fps, calibrated_wh, needs_full_width=bool(lens and not calibrated_wh))
    if _URL.match(address):
        if fps:
            raise ShorelineError("a stream's rate is set in the camera: use --fps, not --camera-fps, to take fewer")
        return lambda closing: CaptureFeed(address, wishes, closing)
    if csi := _CSI.fullmatch(address):
        require_gstreamer()
        camera = CsiCamera(csi[1] or "", wishes)
        return lambda closing: GStreamerFeed(pipeline_words(camera.pipeline(), False), None, closing, ends_stream=True)
    if _PIPELINE.match(address):
        require_gstreamer()
        words = users_pipeline_words(address, wishes)
        return lambda closing: GStreamerFeed(words, size_wh, closing)
    device = Path(f"/dev/video{int(address)}" if address.isdecimal() else address)
    if "//" in address or not device.is_absolute() or device.is_file() or device.is_dir():
        raise ShorelineError(
            f"{redact(address)} is not a camera: give 0, /dev/video0, an rtsp:// or http:// URL, csi:0 "
            "or a GStreamer pipeline, and pass files to --input"
        )
    return DeviceFeeds(device, wishes).open
