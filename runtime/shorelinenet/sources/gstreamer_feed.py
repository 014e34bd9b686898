"""CSI cameras and users' own pipelines, run by `gstreamer_child.py`: pip's libraries have no GStreamer."""

import re
import shlex
import shutil
import threading
import time
from fractions import Fraction

import cv2

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.limits import check_frame_size
from shorelinenet.core.redaction import redact
from shorelinenet.sources.feed import Feed, FeedError, Picture
from shorelinenet.sources.gstreamer_child import GENTLE_END_S, LAUNCHER
from shorelinenet.sources.modes import Wishes
from shorelinenet.sources.shape import at_true_shape

_SINK_FORMAT = re.compile(r'GstFdSink:shoreline\.GstPad:sink: caps = "?video.*\n')


def require_gstreamer() -> None:
    if not shutil.which(LAUNCHER):
        raise ShorelineError(f"this camera needs {LAUNCHER}: apt install gstreamer1.0-tools gstreamer1.0-plugins-base")


def rate_caps(fps: float) -> str:
    rate = Fraction(fps).limit_denominator(1001)
    return f"framerate={rate.numerator}/{rate.denominator}"


def users_pipeline_words(address: str, wishes: Wishes) -> list[str]:
    """As `pipeline_words`, thinned and scaled. Pipelines that were written for OpenCV end in an appsink."""
    pipeline, *sink = re.split(r"!\s*appsink\b", address)
    if wishes.fps:
        pipeline += f" ! videorate drop-only=true ! video/x-raw,{rate_caps(wishes.fps)}"
    if wishes.size_wh:  # for another shape, videoscale makes pixels that are not square, and says so
        pipeline += " ! videoscale ! video/x-raw,width={},height={}".format(*wishes.size_wh)
    return pipeline_words(pipeline, sync=not re.search(r"sync=(false|0)", "".join(sink), re.IGNORECASE))


def pipeline_words(pipeline: str, sync: bool) -> list[str]:
    """A pipeline of raw video with our sink, as gst-launch takes it. `sync` plays it by its own timestamps."""
    # Four bytes a pixel, so that no row is padded.
    pipeline += f" ! videoconvert ! video/x-raw,format=BGRx ! fdsink name=shoreline sync={sync}"
    try:
        return shlex.split(pipeline)
    except ValueError:
        raise ShorelineError("the pipeline has a quote that is not closed") from None


class GStreamerFeed(Feed):
    """Frames come bare. Their format is in the child's log.

    Args:
        words: From `pipeline_words`.
        within_wh: The size to fit the pictures in.
        closing: Ends any wait.
        ends_stream: Tell the source that the stream has ended before stopping it, as a CSI camera needs.
    """

    _patience_s = GENTLE_END_S + 0.5

    def __init__(
        self, words: list[str], within_wh: tuple[int, int] | None, closing: threading.Event, ends_stream: bool = False
    ) -> None:
        is_secret = any(redact(word) != word for word in words)
        super().__init__("gstreamer_child.py", (words, is_secret, ends_stream), closing)
        self._within_wh = within_wh
        self._size_wh: tuple[int, int] | None = None
        self._pixel_aspect = 1.0

    def read(self) -> Picture:
        self._wait_for_data()
        captured_s = time.monotonic()
        # The format is printed from another thread, so it may come after the first frame that has it.
        while not (size_wh := self._latest_size_wh()):
            self._wait_for_log()
        self._is_running = True
        bgrx = self._read_array(size_wh[1], size_wh[0], 4)
        self._latest_size_wh()
        bgr = at_true_shape(cv2.cvtColor(bgrx, cv2.COLOR_BGRA2BGR), self._pixel_aspect, self._within_wh)
        return Picture(bgr, captured_s)

    def _latest_size_wh(self) -> tuple[int, int] | None:
        """Raises FeedError if it has changed, since nothing then tells where one frame ends."""
        for caps in _SINK_FORMAT.findall(self._log):
            fields = dict(re.findall(r"([\w-]+)=\(\w+\)([\d/]+)", caps.replace("\\", "")))
            size_wh = int(fields["width"]), int(fields["height"])
            if self._size_wh not in (None, size_wh):
                raise FeedError("camera changed its picture's size: reconnecting")
            check_frame_size(*size_wh, "the camera's picture")
            self._size_wh, self._pixel_aspect = size_wh, float(Fraction(fields.get("pixel-aspect-ratio", "1")))
        self._log = _SINK_FORMAT.sub("", self._log)
        return self._size_wh

    def _explain(self) -> str:
        if missing := re.search(r'no element "(\w+)"', self._log):
            return f"GStreamer has no {missing[1]}: install its plug-in"
        error = re.search(r"^(?:ERROR|WARNING): (?:from element \S+: )?(.*)", self._log, re.MULTILINE)
        # Quoted values may be passwords.
        return "GStreamer: " + (re.sub(r'"[^"]*"$', "that value", error[1]) if error else "the pipeline ended")
