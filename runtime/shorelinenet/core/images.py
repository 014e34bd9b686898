"""Finding and reading image files."""

import re
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.file_headers import image_size_wh
from shorelinenet.core.limits import check_frame_size

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}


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
    """The picture as upright 8-bit BGR."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ShorelineError(f"cannot read {path}: {error.strerror}") from None
    if not data:
        raise ShorelineError(f"{path} is empty: copy it again")
    try:
        size_wh = image_size_wh(data)
    except EOFError:
        raise ShorelineError(f"{path} is cut short: copy it again") from None
    if size_wh is None:
        raise ShorelineError(f"{path} is not a JPEG, PNG, BMP, TIFF or WebP image: convert it to one")
    check_frame_size(*size_wh, path)
    frame_bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if frame_bgr is None:
        raise ShorelineError(f"{path} is damaged, or is not 8- or 16-bit: save it again as JPEG or PNG")
    return frame_bgr
