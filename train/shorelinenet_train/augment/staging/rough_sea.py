"""Open sea in a blow, which no labelled frame shows, built from their surf, rapids and wakes."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet.core.model_format import SKY, WATER
from shorelinenet_train.augment.staging.paint import blend, smooth_noise
from shorelinenet_train.augment.views import Labelled, log_uniform

_PATCH_SIZES_WH = ((384, 160), (256, 96), (160, 64))  # the largest that fits is taken
_MIN_UNREST_LEVELS = 7.0  # a breeze's ripples stay under this
_MAX_UPRIGHTNESS = 0.85  # change along rows over change down columns
_MIN_EVENNESS = 0.4  # the calm parts' change over the whole patch's


def restless_water(pair: Labelled) -> np.ndarray | None:
    """The frame's most broken patch of nothing but water, if it has one worth staging."""
    frame, label = pair
    step = 4
    grey = cv2.resize(frame[..., 1], None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA).astype(np.float32)
    wet = cv2.resize((label == WATER).astype(np.float32), grey.shape[::-1], interpolation=cv2.INTER_AREA)
    # Change from row to row, since reflections run down the picture while waves lie across it.
    unrest = np.abs(grey - cv2.blur(grey, (1, 7)))
    for width, height in _PATCH_SIZES_WH:
        box = {"ksize": (width // step, height // step), "anchor": (0, 0), "borderType": cv2.BORDER_CONSTANT}
        merits = cv2.blur(unrest, **box) * (cv2.blur(wet, **box) > 0.9995)  # type: ignore[call-overload]
        _, best, _, (x, y) = cv2.minMaxLoc(merits)
        if best > _MIN_UNREST_LEVELS:
            patch = frame[y * step : y * step + height, x * step : x * step + width]
            return None if _shows_reflections(patch) else patch.copy()
    return None


def _shows_reflections(patch: np.ndarray) -> bool:
    """A mirrored shore under a bare sky would teach that land is water. It has smooth parts, or upright shapes."""
    coarse = cv2.resize(patch[..., 1], None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA).astype(np.float32)
    across, down = (np.abs(np.diff(coarse, axis=axis)) for axis in (1, 0))
    calmest = np.percentile(cv2.blur(down, (7, 5)), 15)
    return bool(across.mean() > _MAX_UPRIGHTNESS * down.mean() or calmest < _MIN_EVENNESS * down.mean())


def rough_sea(size_wh: tuple[int, int], patches: Sequence[np.ndarray], rng: Generator) -> Labelled:
    """Rows of waves, from the horizon to the bow, under a bare sky. `patches` come from `restless_water`."""
    width, height = size_wh
    frame = _sky(size_wh, rng)
    sea_bgr = frame.mean(axis=(0, 1)) * rng.uniform(0.45, 0.85) * np.exp(rng.normal((0.05, 0.05, -0.13), 0.07))
    rows = np.arange(height, dtype=np.float32)[:, None]
    horizon = rng.uniform(0.1, 0.6) * height + np.linspace(-1, 1, width) * rng.normal(0, 0.04) * width
    label = np.full((height, width), SKY, np.uint8)
    for nearness in [0.0, *np.sort(rng.random(rng.choice(3, p=(0.25, 0.45, 0.3))) ** 1.5 * 0.7)]:
        swell = smooth_noise(rng, (1, int(rng.integers(3, 9))), (width, 1))[0]
        chop = smooth_noise(rng, (1, 40), (width, 1))[0]
        wave_px = rng.uniform(0, 3) + nearness * rng.uniform(10, 60)
        crest = (horizon + nearness * (height - horizon.mean()) + wave_px * (swell + 0.2 * chop)).astype(np.float32)
        top = int(np.clip(crest.min() - 4, 0, height - 8))
        wave = _wave(patches[int(rng.integers(len(patches)))], (width, height - top), sea_bgr, nearness, rng)
        softness_px = log_uniform(rng, 1, 4 + 60 * nearness)
        blend(frame[top:], wave, np.clip(0.5 + (rows[top:] - crest) / softness_px, 0, 1))
        label[rows > crest] = WATER
    return frame, label


def _sky(size_wh: tuple[int, int], rng: Generator) -> np.ndarray:
    """From bright haze to storm grey, with soft clouds."""
    horizon_bgr = rng.uniform(105, 220) * np.exp(
        rng.normal(0, 0.025, 3) + np.array([1, 0.3, -1]) * rng.normal(0.03, 0.06)
    )
    height_shade = np.linspace(rng.uniform(0.7, 1.15), 1, 12)[:, None]
    clouds = height_shade + smooth_noise(rng, (7, 4), (16, 12)) * log_uniform(rng, 0.005, 0.08)
    return cv2.resize(np.clip(clouds[..., None] * horizon_bgr, 0, 255).astype(np.uint8), size_wh)


def _wave(
    patch: np.ndarray, size_wh: tuple[int, int], sea_bgr: np.ndarray, nearness: float, rng: Generator
) -> np.ndarray:
    """A patch, tiled so that it shrinks with distance, in this sea's colour and with troughs and foam of its own."""
    width, height = size_wh
    zoom = np.linspace(rng.uniform(0.25, 0.7) + nearness, rng.uniform(1, 2.5), height, dtype=np.float32)[:, None]
    x_map = (np.arange(width, dtype=np.float32) - width / 2) / np.sqrt(zoom) + rng.uniform(0, 2 * patch.shape[1])
    y_map = np.cumsum(1 / zoom, axis=0) + smooth_noise(rng, (3, 5), size_wh) * rng.uniform(0, 10)
    texture = cv2.remap(patch, x_map, y_map, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    # Far water is darker and duller than the foam close by, which is what passes for a coast.
    level = rng.uniform(0.85, 1.6) if nearness else rng.uniform(0.55, 1.0)
    contrast = level * sea_bgr.mean() / max(patch.mean(), 60) * log_uniform(rng, 0.6 if nearness else 0.35, 1.3)
    colour_kept = rng.uniform(0.2, 1)
    mixing = contrast * (colour_kept * np.eye(3) + (1 - colour_kept) / 3)
    offset = level * sea_bgr * np.exp(rng.normal(0, 0.05, 3)) - mixing @ patch.mean(axis=(0, 1))
    graded = cv2.transform(texture, np.column_stack([mixing, offset]))
    troughs = 1 + smooth_noise(rng, (int(rng.integers(3, 10)), 4), size_wh) * rng.uniform(0, 0.2)
    if rng.random() < 0.6:  # a trough close by is glassy, and a moving camera softens the rest
        glassy = np.clip(smooth_noise(rng, (3, 4), size_wh) + rng.uniform(-0.3, 0.7), 0, 0.95)
        blend(graded, cv2.blur(graded, (int(rng.integers(5, 31)), int(rng.integers(3, 15)))), glassy)
    if rng.random() < 0.7:
        blend(graded, np.full_like(graded, min(sea_bgr.max() * rng.uniform(1.4, 2.4), 255)), _whitecaps(size_wh, rng))
    return graded * troughs[..., None]


def _whitecaps(size_wh: tuple[int, int], rng: Generator) -> np.ndarray:
    """An opacity: scattered patches with frayed edges, wider than they are tall."""
    width, height = size_wh
    tall_px = log_uniform(rng, 4, 16)
    cells_hw = round(height / tall_px) + 1, round(width / tall_px / rng.uniform(1.5, 5)) + 1
    heights = smooth_noise(rng, cells_hw, size_wh) + 0.3 * smooth_noise(rng, (height // 2 + 1, width // 4), size_wh)
    return np.clip((heights - rng.uniform(1.1, 2)) * rng.uniform(0.8, 3), 0, 0.9)
