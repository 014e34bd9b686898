"""Label files, as labelling tools save them, and what the scoring rules see in them."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import OBSTACLE, SKY, WATER

NOT_WATER = 3  # obstacle or sky: all that a water-only label says, and all that a model may be sure of
IGNORE = 4  # unsure: neither taught nor scored
OBJECT = 5  # in training only: an obstacle that floats on its own

OBJECT_AREA_PX = (4, 2000)
MARGIN_KERNEL = np.ones((9, 9), np.uint8)

LARS_RGB = ((247, 195, 37), (41, 167, 224), (90, 75, 164))
MODD_RGB = ((0, 0, 0), (255, 0, 0), (0, 255, 0))
_VOC_RGB = ((0, 0, 0), (128, 0, 0), (0, 128, 0))
_PALETTES: tuple[dict[tuple[int, ...], int], ...] = (
    {**dict(zip(LARS_RGB, range(3), strict=True)), (0, 0, 0): IGNORE},
    dict(zip(MODD_RGB, range(3), strict=True)),
    {**dict(zip(_VOC_RGB, range(3), strict=True)), (0, 0, 128): IGNORE, (224, 224, 192): IGNORE},
)
_KNOWN_VALUES = {OBSTACLE, WATER, SKY, NOT_WATER, IGNORE, 255}


def values_in(mask: np.ndarray) -> set[int]:
    return set(np.flatnonzero(cv2.calcHist([mask], [0], None, [256], [0, 256])).tolist())


def read_mask_values(path: Path) -> np.ndarray:
    """The file's class numbers, whether it stores them as grey levels, palette entries or colours."""
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
    except (OSError, Image.DecompressionBombError) as error:
        raise ShorelineError(f"{path} cannot be read as a mask: {error}") from error
    mask = _values_from_colours(image, path) if image.mode in ("P", "RGB", "RGBA") else np.asarray(image.convert("L"))
    if unknown := sorted(values_in(mask) - _KNOWN_VALUES):
        raise ShorelineError(
            f"{path} holds unknown values {unknown[:6]}: save it as PNG with 0 obstacle, 1 water, 2 sky, 255 ignore"
        )
    return mask


def _values_from_colours(image: Image.Image, path: Path) -> np.ndarray:
    rgb = np.asarray(image.convert("RGBA").convert("RGB"))
    grey = np.ascontiguousarray(rgb[..., 0])
    is_grey = (rgb == grey[..., None]).all()
    if is_grey and (image.mode != "P" or values_in(grey) <= _KNOWN_VALUES):
        return grey
    for palette in _PALETTES:
        mask = np.full(grey.shape, 255, np.uint8)
        for colour, value in palette.items():
            mask[(rgb == colour).all(axis=2)] = value
        if mask.max() < 255:
            return mask
    if image.mode == "P":
        return np.asarray(image)
    colours = [tuple(colour) for colour in np.unique(rgb.reshape(-1, 3), axis=0)[:4].tolist()]
    raise ShorelineError(f"{path} holds colours of no known class, {colours}: save it with 0 obstacle, 1 water, 2 sky")


def nearest_class(label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The label with each ignored pixel given its nearest class, and the distance to that class in pixels."""
    ignored = label == IGNORE
    if ignored.all() or not ignored.any():
        return label.copy(), np.zeros(label.shape, np.float32)
    distance_px, nearest = cv2.distanceTransformWithLabels(
        ignored.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return label[~ignored][nearest - 1], distance_px


def find_objects(label: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows and columns of each small obstacle that has more water than sky around it."""
    _, components, stats, _ = cv2.connectedComponentsWithStats((label == OBSTACLE).view(np.uint8))
    objects = []
    for index, (x, y, width, height, area_px) in enumerate(stats[1:], 1):
        if not OBJECT_AREA_PX[0] <= area_px <= OBJECT_AREA_PX[1]:
            continue
        top, left = max(y - 4, 0), max(x - 4, 0)
        window = np.s_[top : y + height + 4, left : x + width + 4]
        inside = components[window] == index
        around = label[window][cv2.dilate(inside.view(np.uint8), MARGIN_KERNEL) > 0]
        if (around == WATER).sum() > (around == SKY).sum():
            rows, columns = np.nonzero(inside)
            objects.append((rows + top, columns + left))
    return objects
