"""The GStreamer pipeline for a Jetson's or a Raspberry Pi's own camera.

These sensors have one mode with all their pixels, one at half that size, and crops from the middle for speed. The size
that is asked for picks among them, and 1280x720 picks a crop.
"""

import logging
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

from shorelinenet.core.errors import ShorelineError
from shorelinenet.sources.gstreamer_child import LAUNCHER
from shorelinenet.sources.gstreamer_feed import rate_caps
from shorelinenet.sources.modes import USUAL_FPS, Mode, Wishes, cropped_mode_error, has_sensors_shape
from shorelinenet.sources.shape import true_size_wh

log = logging.getLogger(__name__)

_JETSON_MARKS = (Path("/etc/nv_tegra_release"), Path("/tmp/argus_socket"))
_ARGUS_MODE = re.compile(r"GST_ARGUS: (\d+) x (\d+) FR = (\d+)[.,](\d+)")
_ARGUS_ANSWERS_S = 10
_WIDTH_TOLERANCE = 0.02  # some drivers trim a mode: 3264 beside 1640

_V4L2_NODES = Path("/sys/class/video4linux")
# libcamera picks the sensor's smallest mode that covers the size. These sizes lie above each sensor's crops, and their
# widths are multiples of 64, since older versions of libcamerasrc skew the picture at others.
_PI_FULL_WIDTH_WH = {
    "ov5647": (1280, 960),
    "imx219": (1280, 960),
    "imx296": (1280, 960),
    "imx477": (1600, 1200),
    "imx500": (1600, 1200),
    "imx708": (1920, 1080),
}
_ABOVE_USUAL_CROPS_WH = 2304, 1296


class CsiCamera:
    """`sensor` is what follows `csi:`: a Jetson's number for the camera, or libcamera's name."""

    def __init__(self, sensor: str, wishes: Wishes) -> None:
        self._sensor, self._wishes = sensor, wishes
        self._is_jetson = any(mark.exists() for mark in _JETSON_MARKS)
        self._argus_modes: list[Mode] = []
        self._has_warned = False
        if not self._is_jetson and sensor.isdecimal() and int(sensor):
            raise ShorelineError(
                "libcamera knows its cameras by name: give csi:NAME, from `rpicam-hello --list-cameras`"
            )

    def pipeline(self) -> str:
        """Up to raw frames. Raises ShorelineError for a size at which the boat file does not hold."""
        return self._argus_pipeline() if self._is_jetson else self._libcamera_pipeline()

    def _argus_pipeline(self) -> str:
        source = f"nvarguscamerasrc sensor-id={shlex.quote(self._sensor or '0')}"
        modes = self._argus_modes = self._argus_modes or _ask_argus_for_modes(source)
        whole_sizes = _full_width_sizes(modes)
        size_wh = self._size_to_ask(whole_sizes[0] if modes else None, self._wishes.size_wh in whole_sizes)
        fps = self._wishes.fps or USUAL_FPS
        if matching := [mode for mode in modes if mode.size_wh == size_wh]:
            mode = next((mode for mode in matching if mode.fps >= fps), max(matching))
            source += f" sensor-mode={modes.index(mode)}"
            fps = min(fps, mode.fps)  # Argus refuses a rate that is too high
        scaled = _size_caps(self._scaled_wh(size_wh))
        source += f" ! video/x-raw(memory:NVMM),{_caps(size_wh, fps)}"
        return f"{source} ! nvvidconv ! video/x-raw,format=BGRx,{scaled}"

    def _libcamera_pipeline(self) -> str:
        full_wh, asked_wh = self._pi_full_width_wh(), self._wishes.size_wh
        is_whole = bool(full_wh and asked_wh and asked_wh >= full_wh and has_sensors_shape(asked_wh, full_wh))
        size_wh = self._size_to_ask(full_wh, is_whole)
        name = "" if self._sensor in ("", "0") else f" camera-name={shlex.quote(self._sensor)}"
        pipeline = f"libcamerasrc{name} ! video/x-raw,{_caps(size_wh, self._wishes.fps or USUAL_FPS)}"
        if (scaled_wh := self._scaled_wh(size_wh)) != size_wh:
            pipeline += f" ! videoscale ! video/x-raw,{_size_caps(scaled_wh)}"
        return pipeline

    def _pi_full_width_wh(self) -> tuple[int, int] | None:
        """None unless the sensor is one that we know."""
        names = self._sensor
        if names in ("", "0"):
            with suppress(OSError):
                names = " ".join(path.read_text() for path in _V4L2_NODES.glob("v4l-subdev*/name"))
        sizes = {size_wh for sensor, size_wh in _PI_FULL_WIDTH_WH.items() if sensor in names}
        return sizes.pop() if len(sizes) == 1 else None

    def _size_to_ask(self, full_wh: tuple[int, int] | None, asked_size_is_whole: bool) -> tuple[int, int]:
        """A calibration holds only in its own mode, which nothing but its size tells."""
        asked_wh, _, calibrated_wh, needs_full_width = self._wishes
        if needs_full_width and asked_wh and full_wh and not asked_size_is_whole:
            raise cropped_mode_error(asked_wh, full_wh)
        if needs_full_width and not full_wh and not self._has_warned:
            log.warning("this sensor's modes are unknown, and some cut off its view: check a bearing, or calibrate")
            self._has_warned = True
        return calibrated_wh or asked_wh or full_wh or _ABOVE_USUAL_CROPS_WH

    def _scaled_wh(self, size_wh: tuple[int, int]) -> tuple[int, int]:
        width, height = true_size_wh(size_wh, 1, self._wishes.size_wh)
        return width - width % 2, height - height % 2  # colour comes in pairs of pixels


def _ask_argus_for_modes(source: str) -> list[Mode]:
    """Argus lists them whenever it starts. Empty if it does not: the pipeline itself then tells why."""
    command = [LAUNCHER, *shlex.split(source), "num-buffers=1", "!", "fakesink"]
    try:
        said = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_ARGUS_ANSWERS_S, start_new_session=True
        ).stdout
    except subprocess.TimeoutExpired:
        raise ShorelineError("the camera service does not answer: sudo systemctl restart nvargus-daemon") from None
    return [
        Mode((int(width), int(height)), round(float(f"{whole}.{fraction}"), 2))
        for width, height, whole, fraction in _ARGUS_MODE.findall(said)
    ]


def _full_width_sizes(modes: list[Mode]) -> list[tuple[int, int]]:
    """Those with all of the sensor's columns, singly or in pairs. The first is the smallest of the sensor's shape."""
    sensor_wh = max((mode.size_wh for mode in modes), default=(1, 1))
    sizes = [
        mode.size_wh
        for mode in modes
        if any(abs(binning * mode.size_wh[0] / sensor_wh[0] - 1) <= _WIDTH_TOLERANCE for binning in (1, 2))
    ]
    return sorted(sizes, key=lambda size_wh: (not has_sensors_shape(size_wh, sensor_wh), size_wh))


def _size_caps(size_wh: tuple[int, int]) -> str:
    return "width={},height={}".format(*size_wh)


def _caps(size_wh: tuple[int, int], fps: float) -> str:
    return f"{_size_caps(size_wh)},{rate_caps(fps)},format=NV12"
