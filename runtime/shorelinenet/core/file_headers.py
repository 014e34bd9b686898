"""What a picture or video file says of itself, read without decoding it.

OpenCV tells a picture's size only after allocating it, and decodes half a file without complaint.
"""

import struct
from pathlib import Path

_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_SCAN_MARKER = 0xDA
_TIFF_WIDTH_TAG, _TIFF_HEIGHT_TAG, _TIFF_SHORT_TYPE = 256, 257, 3


def image_size_wh(data: bytes) -> tuple[int, int] | None:
    """None for a format that we do not read. Raises EOFError for a file that is cut short."""
    try:
        if data.startswith(b"\xff\xd8"):
            return _jpeg_size_wh(data)
        if data.startswith(b"\x89PNG"):
            data.rindex(b"IEND\xaeB`\x82")
            return struct.unpack_from(">II", data, 16)
        if data.startswith(b"BM"):
            width, height = struct.unpack_from("<HH" if data[14] == 12 else "<ii", data, 18)
            return width, abs(height)
        if data.startswith((b"II*\0", b"MM\0*")):
            return _tiff_size_wh(data)
        if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
            return _webp_size_wh(data)
    except (struct.error, LookupError, ValueError):
        raise EOFError from None
    return None


def _jpeg_size_wh(data: bytes) -> tuple[int, int]:
    at = 2
    width = height = 0
    while True:
        at = data.index(b"\xff", at) + 1
        if (marker := data[at]) in _JPEG_FRAME_MARKERS:
            height, width = struct.unpack_from(">HH", data, at + 4)
        if marker == _JPEG_SCAN_MARKER:
            data.index(b"\xff\xd9", at)  # the picture's own end: a thumbnail's lies before the scan
            return width, height
        if marker not in (0x00, 0xFF):
            at += 1 + struct.unpack_from(">H", data, at + 1)[0]


def _tiff_size_wh(data: bytes) -> tuple[int, int]:
    order = "<" if data.startswith(b"II") else ">"
    (directory,) = struct.unpack_from(f"{order}I", data, 4)
    (count,) = struct.unpack_from(f"{order}H", data, directory)
    values = {}
    for entry in range(directory + 2, directory + 2 + 12 * count, 12):
        tag, kind = struct.unpack_from(f"{order}HH", data, entry)
        (values[tag],) = struct.unpack_from(order + ("H" if kind == _TIFF_SHORT_TYPE else "I"), data, entry + 8)
    return values[_TIFF_WIDTH_TAG], values[_TIFF_HEIGHT_TAG]


def _webp_size_wh(data: bytes) -> tuple[int, int]:
    if int.from_bytes(data[4:8], "little") + 8 > len(data):
        raise EOFError
    if data[12:16] == b"VP8X":
        return int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1
    if data[12:16] == b"VP8L":
        bits = int.from_bytes(data[21:25], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF


def video_is_cut_short(path: Path) -> bool:
    """Whether an MP4, MOV, AVI or Matroska file ends before its own structure says it does."""
    length = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(128)
        if head.startswith(b"RIFF"):
            return int.from_bytes(head[4:8], "little") + 8 > length
        if head.startswith(b"\x1aE\xdf\xa3") and (segment := head.partition(b"\x18S\x80g")[2]):
            size = int.from_bytes(segment[1:8], "big")
            return segment[0] == 1 and length < size < 2**56 - 1  # all ones: a stream, of unknown length
        at = 0
        while head[4:8] == b"ftyp" and at + 16 <= length:
            file.seek(at)
            size, kind, long_size = struct.unpack(">I4sQ", file.read(16))
            at += long_size if size == 1 else size
            if at > length:
                return kind in (b"mdat", b"moov", b"moof")  # phones append trailers that are no boxes
            if (long_size if size == 1 else size) < 8:
                break
    return False
