"""Which of a camera's modes to ask for.

Most modes are crops of the sensor. In one of those, a boat file's lens gives wrong bearings and ranges.
"""

from collections.abc import Sequence
from typing import NamedTuple

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.resize import is_same_shape

USUAL_FPS = 30.0
USUAL_WIDTH_PX = 1280  # more detail than the network takes, at little cost
_MIN_VIDEO_FPS = 5  # slower modes are for stills
_MIN_SMOOTH_FPS = 15  # enough to confirm an obstacle in its 0.2 s
_SENSOR_SHAPE_TOLERANCE = 0.03  # a sensor's largest mode has spare rows: 4208x3120 is meant as 4:3


class Wishes(NamedTuple):
    """What the user and the boat file ask of a camera."""

    size_wh: tuple[int, int] | None = None
    fps: float | None = None
    calibrated_wh: tuple[int, int] | None = None
    needs_full_width: bool = False  # the boat file gives only a field of view, which is the whole sensor's


class Mode(NamedTuple):
    size_wh: tuple[int, int]
    fps: float  # at most
    encoding: str = ""  # by FFmpeg's name


def cropped_mode_error(size_wh: tuple[int, int], full_wh: tuple[int, int]) -> ShorelineError:
    return ShorelineError(
        "--camera-size {}x{} cuts off the sides of this camera's view, so hfov_deg does not hold: ".format(*size_wh)
        + "ask for {}x{}, or calibrate at that size".format(*full_wh)
    )


def has_sensors_shape(size_wh: tuple[int, int], sensor_wh: tuple[int, int]) -> bool:
    return is_same_shape(size_wh, sensor_wh, _SENSOR_SHAPE_TOLERANCE)


def choose_usb_mode(modes: Sequence[Mode], wishes: Wishes) -> Mode:
    """The size that is asked for or calibrated, or else one that shows the whole sensor.

    A USB camera scales its sensor's picture and cuts it to the mode's shape, so the largest mode has the sensor's.
    """
    sensor_wh = max(mode.size_wh for mode in [mode for mode in modes if mode.fps >= _MIN_VIDEO_FPS] or modes)
    whole = [mode for mode in modes if has_sensors_shape(mode.size_wh, sensor_wh)]
    wanted_wh = wishes.size_wh or wishes.calibrated_wh
    if not wanted_wh:
        return _nearest(whole, None, wishes.fps)
    is_narrower = wanted_wh[0] * sensor_wh[1] < sensor_wh[0] * wanted_wh[1]
    if wishes.needs_full_width and is_narrower and not has_sensors_shape(wanted_wh, sensor_wh):
        raise cropped_mode_error(wanted_wh, _nearest(whole, wanted_wh, wishes.fps).size_wh)
    return _nearest([mode for mode in modes if is_same_shape(mode.size_wh, wanted_wh)] or whole, wanted_wh, wishes.fps)


def _nearest(modes: Sequence[Mode], wanted_wh: tuple[int, int] | None, fps: float | None) -> Mode:
    wanted_width = wanted_wh[0] if wanted_wh else USUAL_WIDTH_PX

    def drawbacks(mode: Mode) -> tuple[float, ...]:
        """The gravest first."""
        return (
            mode.size_wh != wanted_wh,
            mode.fps < (fps or _MIN_SMOOTH_FPS) - 0.5,
            mode.size_wh[0] < wanted_width,
            abs(mode.size_wh[0] - wanted_width),
            mode.encoding != "mjpeg",  # uncompressed frames fill USB 2 at 10 fps in 720p
            mode.encoding == "h264",  # which comes late, and spreads damage
        )

    return min(modes, key=drawbacks)
