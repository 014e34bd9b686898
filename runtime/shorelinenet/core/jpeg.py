"""JPEG pictures, from files and cameras alike.

Most decoders paint over what is missing, in grey or with the last picture, and the network may take that for water.
simplejpeg gives the same pixels as OpenCV, and passes libjpeg's complaints on.
"""

import re
from io import BytesIO

import numpy as np
import simplejpeg

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.limits import check_frame_size

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"

_LOST_DATA = re.compile(r"premature end|bad \w+ code|instead of RST|two SO[IF]", re.IGNORECASE)
_LEFT_OVER_DATA = re.compile(r"(\d+) extraneous bytes before marker 0x(d[0-79a]|c4)")  # those that can end a scan
# Webcams pad their data with a few bytes. More than that is left over when the decoder has lost its place.
_MAX_PADDING_BYTES = 16
_HUFFMAN_TABLES, _START_OF_SCAN = b"\xff\xc4", b"\xff\xda"
_STANDARD_CODE_COUNTS = bytes([0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125])  # ITU-T T.81, table K.5
_HOLE = bytes(64)  # in the standard code, whole blocks of a pattern that no picture has


class DamagedPicture(ShorelineError):
    """A part of the picture is missing or garbled."""

    def __init__(self, what: object, cure: str = "") -> None:
        super().__init__(f"{what} is cut short or damaged" + (f": {cure}" if cure else ""))


def jpeg_size_wh(data: bytes, what: object = "the picture") -> tuple[int, int]:
    """The size that the header states. Raises DamagedPicture if it cannot be read."""
    try:
        height, width, _, _ = simplejpeg.decode_jpeg_header(data, strict=False)
    except (ValueError, KeyError):  # among them, rare layouts of colour that only simplejpeg refuses
        return _size_by_pillow(data, what)
    return width, height


def jpeg_pixel_aspect(data: bytes) -> float:
    """A pixel's width over its height. Only the JFIF segment, which comes first, states it."""
    across, down = int.from_bytes(data[14:16], "big"), int.from_bytes(data[16:18], "big")
    if data[6:11] != b"JFIF\0" or not across or not down:
        return 1.0
    are_dots_per_length = bool(data[13])
    return down / across if are_dots_per_length else across / down


def decode_jpeg(data: bytes, what: object = "the picture", halvings: int = 0) -> np.ndarray:
    """The whole picture as BGR, as it is stored: not turned upright.

    Args:
        data: The JPEG.
        what: Its name in an error.
        halvings: How often to halve its sides, from 0 to 3. Decoding is then quicker.

    Raises:
        DamagedPicture: It is cut short or garbled.
        ShorelineError: It is beyond the limit on size.
    """
    width, height = jpeg_size_wh(data, what)
    check_frame_size(width, height, what)
    if _has_hole(data):
        raise DamagedPicture(what)
    try:
        return simplejpeg.decode_jpeg(
            data, "BGR", min_width=-(-width >> halvings), min_height=-(-height >> halvings), strict=True
        )
    except (ValueError, KeyError) as error:
        complaint = str(error)
    unpadded = _without_zero_padding(data)
    left_over = _LEFT_OVER_DATA.search(complaint)
    unexplained_bytes = int(left_over[1]) - (len(data) - len(unpadded)) if left_over else 0
    if _LOST_DATA.search(complaint) or unexplained_bytes > _MAX_PADDING_BYTES:
        raise DamagedPicture(what)
    return _decode_oddity(unpadded if left_over else data, what, halvings)


def _has_hole(data: bytes) -> bool:
    """Zeros where a card or a link lost data. libjpeg notices only if they change the number of blocks."""
    at, tables = len(JPEG_START), b""
    while (marker := data[at : at + 2]).startswith(b"\xff") and marker != _START_OF_SCAN:
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4], "big")
        tables += data[at:end] if marker == _HUFFMAN_TABLES else b""
        at = end
    if marker != _START_OF_SCAN or (tables and _STANDARD_CODE_COUNTS not in tables):
        return False  # in a code that is fitted to the picture, zeros may be a clear sky
    return _HOLE in data[at : data.find(JPEG_END, at)].rstrip(b"\0")


def _without_zero_padding(data: bytes) -> bytes:
    """Zeros decode as picture, so they would hide that the data before them ends early."""
    body, end, trailer = data.rpartition(JPEG_END)
    return body[: len(body.rstrip(b"\0")) + 2] + end + trailer  # the last two may be data


def _decode_oddity(data: bytes, what: object, halvings: int) -> np.ndarray:
    """libjpeg stops at its first complaint, even a harmless one, so FFmpeg's decoder judges the rest."""
    import av

    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode", "lowres": str(halvings), "threads": "1"}
    try:
        [frame] = decoder.decode(av.Packet(data))
        return np.ascontiguousarray(frame.to_ndarray(format="bgr24", threads=1))
    except (av.FFmpegError, ValueError):
        raise DamagedPicture(what) from None


def _size_by_pillow(data: bytes, what: object) -> tuple[int, int]:
    from PIL.JpegImagePlugin import JpegImageFile

    try:
        return JpegImageFile(BytesIO(data)).size
    except (OSError, SyntaxError, ValueError):
        raise DamagedPicture(what) from None
