"""The modes that a V4L2 device offers. FFmpeg only prints them, and without their rates.

The requests and their layouts are those of linux/videodev2.h.
"""

import errno
import fcntl
import itertools
import os
import struct
from collections.abc import Iterator

from shorelinenet.sources.modes import USUAL_FPS, USUAL_WIDTH_PX, Mode

_ENUM_FORMATS, _ENUM_SIZES, _ENUM_INTERVALS = 0xC0405602, 0xC02C564A, 0xC034564B
_FORMAT = struct.Struct("=44x4s16x")  # its four letters
_SIZE = struct.Struct("=8x7I8x")  # its kind; then width and height, or the least, most and step of each
_INTERVAL = struct.Struct("=20x2I24x")  # seconds as a fraction; of a range, the shortest
_VIDEO_CAPTURE, _DISCRETE = 1, 1
_ENCODINGS = {
    b"MJPG": "mjpeg",
    b"JPEG": "mjpeg",
    b"YUYV": "yuyv422",
    b"UYVY": "uyvy422",
    b"NV12": "nv12",
    b"YU12": "yuv420p",
    b"BGR3": "bgr24",
    b"RGB3": "rgb24",
    b"GREY": "gray",
    b"H264": "h264",
}


def offered_modes(device: str, wanted_wh: tuple[int, int] | None) -> list[Mode]:
    """Empty for a device that lists none. One that takes any size offers `wanted_wh` too. Raises OSError."""
    fd = os.open(device, os.O_RDWR | os.O_NONBLOCK)
    try:
        return [
            Mode(size_wh, _top_rate(fd, code, size_wh), _ENCODINGS[code])
            for (code,) in _entries(fd, _ENUM_FORMATS, _FORMAT, struct.pack("=I", _VIDEO_CAPTURE))
            if code in _ENCODINGS
            for size_wh in _sizes(fd, code, wanted_wh)
        ]
    finally:
        os.close(fd)


def _sizes(fd: int, code: bytes, wanted_wh: tuple[int, int] | None) -> Iterator[tuple[int, int]]:
    for kind, *numbers in _entries(fd, _ENUM_SIZES, _SIZE, code):
        if kind == _DISCRETE:
            yield numbers[0], numbers[1]
            continue
        most_wh = numbers[1], numbers[4]
        usual_wh = USUAL_WIDTH_PX, 2 * round(USUAL_WIDTH_PX * most_wh[1] / most_wh[0] / 2)
        yield from (wh for wh in (most_wh, usual_wh, wanted_wh) if wh and wh[0] <= most_wh[0] and wh[1] <= most_wh[1])


def _top_rate(fd: int, code: bytes, size_wh: tuple[int, int]) -> float:
    intervals = _entries(fd, _ENUM_INTERVALS, _INTERVAL, code + struct.pack("=2I", *size_wh))
    return max((frames / seconds for seconds, frames in intervals if seconds), default=USUAL_FPS)


def _entries(fd: int, request: int, layout: struct.Struct, question: bytes) -> Iterator[tuple]:
    """A list is asked for entry by entry: the entry's index, then what the list is about."""
    for index in itertools.count():
        entry = bytearray((struct.pack("=I", index) + question).ljust(layout.size, b"\0"))
        try:
            fcntl.ioctl(fd, request, entry)
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.ENOTTY):  # the list's end, or no such list
                return
            raise
        yield layout.unpack(entry)
