"""Mask pictures, as labelling tools and image editors save them."""

import itertools
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet_train.data.labels import IGNORE, MODD_RGB, NOT_WATER, OWN_RGB, values_in

Palette = Mapping[tuple[int, ...], int]  # from RGB to a label's value

WHITE = 255  # water in a black-and-white mask, and "ignore" in any other
_KNOWN_VALUES = {OBSTACLE, WATER, SKY, NOT_WATER, IGNORE, WHITE}
_OWN_PALETTE = [level for colour in OWN_RGB for level in colour]
_BLACK_AND_WHITE: Palette = {(0, 0, 0): OBSTACLE, (255, 255, 255): WHITE}
_PALETTES: tuple[Palette, ...] = (
    {colour: value for value, colour in enumerate(MODD_RGB)},
    {colour: value for value, colour in enumerate(OWN_RGB)},  # which begins with LaRS's colours
    {(0, 0, 0): OBSTACLE, (128, 0, 0): WATER, (0, 128, 0): SKY, (0, 0, 128): IGNORE, (224, 224, 192): IGNORE},  # VOC
    _BLACK_AND_WHITE,
)
_SAME_COLOUR_DISTANCE = 24  # in RGB levels: what JPEG and colour management do to a flat colour
_MIN_PURE_SHARE = 0.75  # even a broad airbrush leaves most of a mask in its pure colours
_FLAT_KERNEL = np.ones((4, 4), np.uint8)  # a blend changes from pixel to pixel; a patch this flat was painted


def read_mask_values(path: Path) -> np.ndarray:
    """The class numbers of a mask that comes with no names: grey levels, palette indices or well-known colours."""
    image = _open(path)
    if (numbers := _plain_numbers(image)) is not None and values_in(numbers) <= _KNOWN_VALUES:
        return numbers
    rgb = _on_black(image, path)
    grey = _grey_levels(rgb)
    if grey is not None and values_in(grey) <= _KNOWN_VALUES:
        return grey
    colours = _Colours(rgb)
    palette = max(_PALETTES, key=colours.share_in)
    if image.mode == "P" and not colours.all_in(palette) and values_in(np.asarray(image)) <= _KNOWN_VALUES:
        return np.asarray(image)
    # Low levels are somebody's class numbers, however close they are to black.
    has_numbers = rgb.max() < (_SAME_COLOUR_DISTANCE if grey is None else WHITE - _SAME_COLOUR_DISTANCE)
    if not has_numbers and (mask := colours.classified(palette)) is not None:
        return mask
    held = f"colours of no known class, {colours.strangers(palette)}"
    if grey is not None:
        held = f"unknown values {sorted(values_in(grey) - _KNOWN_VALUES)[:6]}"
    raise ShorelineError(f"{path} holds {held}: save it as PNG with 0 obstacle, 1 water, 2 sky, 255 ignore")


def read_listed_mask(path: Path, by_number: Mapping[int, int], by_colour: Palette, list_path: Path) -> np.ndarray:
    """The label of a mask whose numbers or colours are named in the file `list_path`."""
    image = _open(path)
    rgb = _on_black(image, path)
    numbers = np.asarray(image) if image.mode == "P" else _grey_levels(rgb)
    is_numbered = numbers is not None and values_in(numbers) <= by_number.keys()
    colours = _Colours(rgb)
    if numbers is not None and is_numbered and not colours.all_in(by_colour):
        return np.array([by_number.get(number, IGNORE) for number in range(256)], np.uint8)[numbers]
    if by_colour and (label := colours.classified(by_colour)) is not None:
        return label
    held = colours.strangers(by_colour) if numbers is None else sorted(values_in(numbers) - by_number.keys())[:6]
    raise ShorelineError(f"{path} holds {held}, which {list_path.name} does not name: add them to it")


def write_mask(label: np.ndarray, path: Path) -> None:
    """Save a PNG whose palette indices are the label's values, and whose colours an editor can show."""
    image = Image.fromarray(label)
    image.putpalette(_OWN_PALETTE)
    with replacing(path) as scratch:
        image.save(scratch)


def _open(path: Path) -> Image.Image:
    try:
        with Image.open(path) as opened:
            return ImageOps.exif_transpose(opened)
    except (OSError, Image.DecompressionBombError) as error:
        raise ShorelineError(f"{path} cannot be read as a mask: {error}") from error


def _plain_numbers(image: Image.Image) -> np.ndarray | None:
    """The pixels of a grey mask or of one of our own, which have no colours to interpret."""
    if image.mode == "P":
        return np.asarray(image) if image.getpalette() == _OWN_PALETTE else None
    return np.asarray(image.convert("L")) if len(image.getbands()) == 1 else None


def _on_black(image: Image.Image, path: Path) -> np.ndarray:
    """The mask as RGB. What is clear was never painted, whatever colour the file keeps under it."""
    rgba = np.asarray(image.convert("RGBA"))
    rgb, alpha = rgba[..., :3], rgba[..., 3:]
    if alpha.min() == alpha.max() > 0:
        return rgb
    flattened = np.rint(rgb * (alpha / max(alpha.max(), 1))).astype(np.uint8)
    if alpha.any() and not flattened.any():
        raise ShorelineError(f"{path} is painted in black on a clear layer, which names no class: paint water white")
    return flattened


def _grey_levels(rgb: np.ndarray) -> np.ndarray | None:
    return np.ascontiguousarray(rgb[..., 0]) if (rgb == rgb[..., :1]).all() else None


class _Colours:
    """The distinct colours of a mask, which are few, and where each one lies."""

    def __init__(self, rgb: np.ndarray) -> None:
        self._codes = rgb.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
        self._distinct, self._counts = np.unique(self._codes, return_counts=True)
        self._rgb = (self._distinct[:, None] >> np.array([16, 8, 0]) & 255).astype(np.float32)

    def _distances(self, palette: Palette) -> np.ndarray:
        """From each colour to the nearest in the palette."""
        known = np.array(list(palette)).reshape(-1, 3)
        return np.linalg.norm(self._rgb[:, None] - known, axis=2).min(axis=1, initial=np.inf)

    def all_in(self, palette: Palette) -> bool:
        return not self._distances(palette).any()

    def share_in(self, palette: Palette) -> float:
        return float(np.average(self._distances(palette) <= _SAME_COLOUR_DISTANCE, weights=self._counts))

    def strangers(self, palette: Palette) -> list[tuple[int, ...]]:
        """The commonest colours that the palette lacks."""
        order = np.argsort(-self._counts)
        strange = order[self._distances(palette)[order] > _SAME_COLOUR_DISTANCE]
        return [tuple(colour) for colour in self._rgb[strange[:3]].astype(int).tolist()]

    def classified(self, palette: Palette) -> np.ndarray | None:
        """Each pixel's value, or None if the mask holds more than the palette's colours and the blends between them."""
        indices = np.searchsorted(self._distinct, self._codes)
        is_blend = (self._distances(palette) > _SAME_COLOUR_DISTANCE)[indices]
        codes = self._codes.astype(np.float32)
        is_flat = cv2.erode(codes, _FLAT_KERNEL) == cv2.dilate(codes, _FLAT_KERNEL)
        if self.share_in(palette) < _MIN_PURE_SHARE or (is_blend & is_flat).any():
            return None
        return self._larger_ingredients(palette)[indices]

    def _larger_ingredients(self, palette: Palette) -> np.ndarray:
        """Each colour's value, as a blend of two in the palette. The nearest will not do: red-green is near black."""
        values = np.full(len(self._rgb), next(iter(palette.values())), np.uint8)
        least_misfits = np.full(len(self._rgb), np.inf)
        for first, second in itertools.combinations(palette, 2):
            offsets, step = self._rgb - first, np.subtract(second, first)
            second_shares = np.clip(offsets @ step / (step @ step), 0, 1)
            misfits = np.linalg.norm(offsets - second_shares[:, None] * step, axis=1)
            better = misfits < least_misfits
            values[better] = np.where(second_shares[better] < 0.5, palette[first], palette[second])
            least_misfits[better] = misfits[better]
        return values
