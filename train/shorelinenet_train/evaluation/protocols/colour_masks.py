"""Masks in the exact colours that the official tools match."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

METHOD = "shorelinenet"


def write_colour_mask(mask: np.ndarray, palette_rgb: Sequence[tuple[int, int, int]], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.array(palette_rgb, np.uint8).take(mask, axis=0)).save(path, compress_level=1)
