"""CSI cameras and users' own pipelines, through `gst-launch-1.0`: pip's OpenCV has no GStreamer."""

import re
import shlex
import shutil
import threading
import time
from fractions import Fraction
from pathlib import Path

import cv2

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.limits import check_frame_size
from shorelinenet.sources.feed import Feed, FeedError, Picture

_LAUNCHER = "gst-launch-1.0"
_JETSON_MARKS = (Path("/etc/nv_tegra_release"), Path("/tmp/argus_socket"))
_SINK_SIZE = re.compile(r"GstFdSink:shoreline\.GstPad:sink: caps = .*")


def csi_pipeline(sensor: str, size_wh: tuple[int, int] | None, fps: float | None, is_jetson: bool) -> str:
    width, height = size_wh or (1280, 720)
    mode = f"width={width},height={height},{_rate_caps(fps or 30)},format=NV12"
    if is_jetson:
        source = f"nvarguscamerasrc sensor-id={shlex.quote(sensor or '0')}"
        return f"{source} ! video/x-raw(memory:NVMM),{mode} ! nvvidconv ! video/x-raw,format=BGRx"
    if sensor.isdecimal() and int(sensor):
        raise ShorelineError("libcamera knows its cameras by name: give csi:NAME, from `rpicam-hello --list-cameras`")
    name = "" if sensor in ("", "0") else f" camera-name={shlex.quote(sensor)}"
    return f"libcamerasrc{name} ! video/x-raw,{mode}"


def _rate_caps(fps: float) -> str:
    rate = Fraction(fps).limit_denominator(1001)
    return f"framerate={rate.numerator}/{rate.denominator}"


def launch_arguments(address: str, size_wh: tuple[int, int] | None, fps: float | None) -> list[str]:
    """All of the command but the sink's file descriptor."""
    if not shutil.which(_LAUNCHER):
        raise ShorelineError(f"this camera needs {_LAUNCHER}: apt install gstreamer1.0-tools gstreamer1.0-plugins-base")
    if csi := re.fullmatch(r"csi(?::(?://)?(.*))?", address):
        pipeline = csi_pipeline(csi[1] or "", size_wh, fps, any(mark.exists() for mark in _JETSON_MARKS))
        sync = False
    else:
        # Pipelines written for OpenCV end in an appsink.
        pipeline, *sink = re.split(r"!\s*appsink\b", address)
        sync = not re.search(r"sync=(false|0)", "".join(sink), re.IGNORECASE)
        if fps:
            pipeline += f" ! videorate drop-only=true ! video/x-raw,{_rate_caps(fps)}"
        if size_wh:
            pipeline += " ! videoscale ! video/x-raw,width={},height={}".format(*size_wh)
    # Four bytes a pixel, so that no row is padded.
    pipeline += f" ! videoconvert ! video/x-raw,format=BGRx ! fdsink name=shoreline sync={sync}"
    try:
        return [_LAUNCHER, "--verbose", "--no-fault", *shlex.split(pipeline)]
    except ValueError:
        raise ShorelineError("the pipeline has a quote that is not closed") from None


class GStreamerFeed(Feed):
    def __init__(self, arguments: list[str], closing: threading.Event) -> None:
        super().__init__(lambda fd: [*arguments, f"fd={fd}"], {"LC_ALL": "C.UTF-8"}, closing)
        self._size_wh: tuple[int, int] | None = None

    def read(self) -> Picture:
        self._wait_for_data()
        captured_s = time.monotonic()
        # gst-launch prints the format from another thread, so the first frame may come before it.
        while not (formats := _SINK_SIZE.findall(self._log)) and not self._size_wh:
            if self._child.poll() is not None or self._closing.wait(0.01) or time.monotonic() > captured_s + 2:
                self._wait_for_data()
                raise FeedError(self._explain())
            self._wait_for_data()
        if formats:
            sizes = dict(re.findall(r"\b(width|height)=\(int\)(\d+)", formats[-1]))
            size_wh = int(sizes["width"]), int(sizes["height"])
            if self._size_wh not in (None, size_wh):
                raise FeedError("camera changed its picture's size: reconnecting")
            check_frame_size(*size_wh, "the camera's picture")
            self._size_wh, self._is_running, self._log = size_wh, True, ""
        assert self._size_wh
        bgrx = self._read_array(self._size_wh[1], self._size_wh[0], 4)
        return Picture(cv2.cvtColor(bgrx, cv2.COLOR_BGRA2BGR), captured_s)

    def _explain(self) -> str:
        if missing := re.search(r'no element "(\w+)"', self._log):
            return f"GStreamer has no {missing[1]}: install its plug-in"
        error = re.search(r"^(?:ERROR|WARNING): (?:from element \S+: )?(.*)", self._log, re.MULTILINE)
        # Quoted values may be passwords.
        return "GStreamer: " + (re.sub(r'"[^"]*"$', "that value", error[1]) if error else "the pipeline ended")
