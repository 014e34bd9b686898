"""Finding and reading image files."""

import re
import warnings
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.jpeg import JPEG_START, DamagedPicture, decode_jpeg, jpeg_pixel_aspect
from shorelinenet.core.limits import MAX_PIXELS, check_frame_size

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp"}

_EXIF_MARK, _EXIF_ORIENTATION = b"Exif\0\0", 0x0112
_EXIF_WITHIN_BYTES = 1 << 18  # it belongs first in a JPEG; this leaves room for a few whole segments before it
# By EXIF orientation: whether the picture is mirrored, and the quarter turns anticlockwise that then set it upright.
_UPRIGHT = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}

# Pillow remarks on every odd tag in a header. What matters to the picture gets a line of ours.
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")


def list_images(folder: Path, suffixes: set[str] = IMAGE_SUFFIXES) -> list[Path]:
    """The folder's images, `frame2` before `frame10`, without hidden files."""
    paths = (p for p in folder.iterdir() if p.suffix.lower() in suffixes and p.name[0] != "." and not p.is_dir())
    return sorted(paths, key=_natural_order)


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    # Digits after a point are a fraction, as in the timestamps that loggers name frames by: 7.25 before 7.5.
    if re.fullmatch(r"\d+\.\d+", path.stem):
        whole, fraction = path.stem.split(".")
        return ["", int(whole), f".{fraction}"], path.name
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.stem.casefold())], path.name


def read_image(path: Path) -> np.ndarray:
    """The picture as upright 8-bit BGR, pixel for pixel. Raises ShorelineError unless all of it can be read."""
    return read_image_and_aspect(path)[0]


def read_image_and_aspect(path: Path) -> tuple[np.ndarray, float]:
    """As `read_image`, with a pixel's width over its height."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ShorelineError(f"cannot read {path}: {error.strerror}") from None
    if not data:
        raise ShorelineError(f"{path} is empty: copy it again")
    try:
        return decode_image(data, path)
    except DamagedPicture:
        raise DamagedPicture(path, cure="copy it again") from None


def decode_image(data: bytes, what: object) -> tuple[np.ndarray, float]:
    """As `read_image_and_aspect`, for a file's bytes. `what` names them in an error."""
    return _decode_jpeg_upright(data, what) if data.startswith(JPEG_START) else _decode_other(data, what)


def _decode_jpeg_upright(data: bytes, what: object) -> tuple[np.ndarray, float]:
    bgr, pixel_aspect = decode_jpeg(data, what), jpeg_pixel_aspect(data)
    is_mirrored, quarter_turns = _UPRIGHT.get(_exif_orientation(data), (False, 0))
    bgr = turned(cv2.flip(bgr, 1) if is_mirrored else bgr, quarter_turns)
    return bgr, 1 / pixel_aspect if quarter_turns % 2 else pixel_aspect


def turned(bgr: np.ndarray, quarter_turns: int) -> np.ndarray:
    """The picture, turned anticlockwise."""
    ways = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
    return cv2.rotate(bgr, ways[quarter_turns % 4]) if quarter_turns % 4 else bgr


def _exif_orientation(jpeg: bytes) -> int:
    if _EXIF_MARK in jpeg[:_EXIF_WITHIN_BYTES]:  # otherwise the run starts sooner without Pillow
        from PIL.JpegImagePlugin import JpegImageFile

        with suppress(OSError, SyntaxError, ValueError):  # bad notes do not spoil a whole picture
            return JpegImageFile(BytesIO(jpeg)).getexif().get(_EXIF_ORIENTATION, 1)
    return 1


def _decode_other(data: bytes, what: object) -> tuple[np.ndarray, float]:
    """Pillow reads the header, since OpenCV tells a size only after allocating it. OpenCV keeps 16-bit levels right."""
    from PIL.Image import DecompressionBombError

    try:
        header = _header(data, what)
        check_frame_size(*header.size, what)
        header.verify()  # a PNG's checksums
    except (OSError, SyntaxError, ValueError, IndexError):
        raise DamagedPicture(what) from None
    except DecompressionBombError:
        raise ShorelineError(f"{what} is far beyond the limit of {MAX_PIXELS // 10**6} megapixels: shrink it") from None
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if bgr is None:
        raise ShorelineError(f"{what} is damaged, or is not 8- or 16-bit: save it again as JPEG or PNG")
    # A PNG's bare aspect is read as FFmpeg writes it, when it takes stills from a video.
    width, height = header.info.get("aspect") or header.info.get("dpi", (1, 1))[::-1]
    return bgr, float(width / height) if width > 0 and height > 0 else 1.0


def _header(data: bytes, what: object) -> "ImageFile":
    """Not through `Image.open`, which is slower to start, and would try formats that we do not read."""
    if data.startswith(b"\x89PNG"):
        from PIL.PngImagePlugin import PngImageFile

        return PngImageFile(BytesIO(data))
    if data.startswith(b"BM"):
        from PIL.BmpImagePlugin import BmpImageFile

        return BmpImageFile(BytesIO(data))
    if data.startswith((b"II", b"MM")):
        from PIL.TiffImagePlugin import TiffImageFile

        return TiffImageFile(BytesIO(data))
    if data[8:12] == b"WEBP":
        from PIL.WebPImagePlugin import WebPImageFile

        return WebPImageFile(BytesIO(data))
    raise ShorelineError(f"{what} is not a JPEG, PNG, BMP, TIFF or WebP image: convert it to one")
