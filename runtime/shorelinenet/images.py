"""Finding and reading image files."""

import re
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.errors import ShorelineError

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}


def list_images(folder: Path) -> list[Path]:
    """The folder's images, `frame2` before `frame10`, without hidden files."""
    paths = (p for p in folder.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES and not p.name.startswith("."))
    return sorted(paths, key=lambda p: ([int(s) if s.isdecimal() else s for s in re.split(r"(\d+)", p.stem)], p.name))


def read_image(path: Path) -> np.ndarray:
    """The picture as upright 8-bit BGR."""
    data = np.fromfile(path, np.uint8)
    frame_bgr = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if frame_bgr is None:
        raise ShorelineError(f"{path} is empty, cut short or not an image")
    return frame_bgr
