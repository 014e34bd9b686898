"""Looks that water can take on and still be water."""

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet.core.model_format import SKY, WATER
from shorelinenet_train.augment.staging.paint import blend, smooth_noise
from shorelinenet_train.augment.views import Labelled, log_uniform, recolour


def tint(frame: np.ndarray, wet: np.ndarray, rng: Generator) -> None:
    """Silt, peat and algae."""
    gains = np.exp(rng.normal(0, 0.13, 3) + rng.normal(-0.05, 0.15))
    cv2.copyTo(recolour(frame, rng.normal(0, 40), log_uniform(rng, 0.6, 1.6), gains), wet, frame)


def mirror_shore(frame: np.ndarray, wet: np.ndarray, shore_rows: np.ndarray, rng: Generator) -> None:
    height, width = wet.shape
    y, x = np.indices(wet.shape, np.float32)
    shore = cv2.blur(shore_rows[None].astype(np.float32), (9, 1))
    ripple = smooth_noise(rng, (height // 2, 14), (width, height)) * log_uniform(rng, 0.5, 5)
    mirrored = cv2.remap(frame, x + ripple, 2 * shore - y + ripple, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    share = rng.uniform(0.3, 0.8)
    cv2.copyTo(
        cv2.addWeighted(cv2.blur(mirrored, (1, 3)), share * rng.uniform(0.7, 1), frame, 1 - share, 0), wet, frame
    )


def swell(frame: np.ndarray, wet: np.ndarray, rng: Generator) -> None:
    """A smooth wave close by. It folds the reflections, and its far slope shows a sharp-edged patch of sky."""
    height, width = wet.shape
    _, top, _, wet_rows = cv2.boundingRect(wet)
    y, x = np.indices(wet.shape, np.float32)
    nearness = np.clip((y - top) / wet_rows * 1.3 - 0.3, 0, 1)
    heights = cv2.resize(rng.standard_normal((4, 3), np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    heights += smooth_noise(rng, (height // 12 + 1, 9), (width, height)) * rng.uniform(0.02, 0.12)
    slope = np.tanh((heights + 2.5 * nearness - 2) * log_uniform(rng, 2, 25)) / 2 + 0.5
    shift = slope * nearness
    maps = x + shift * rng.normal(0, 40), y + shift * rng.uniform(-80, 80)
    folded, was_wet = (cv2.remap(a, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) for a in (frame, wet))
    cv2.copyTo(folded, wet & cv2.inRange(was_wet, 255, 255), frame)  # type: ignore[call-overload]
    palest_bgr = np.percentile(frame[::8, ::8].reshape(-1, 3), rng.uniform(75, 98), axis=0)
    sky = np.full(frame.shape, palest_bgr * rng.uniform(0.6, 1), np.uint8)
    blend(frame, sky, slope * (wet > 0) * np.minimum(4 * nearness, rng.uniform(0, 0.85)))


def glitter(frame: np.ndarray, wet: np.ndarray, rng: Generator) -> None:
    height, width = wet.shape
    count = int(log_uniform(rng, 150, 3000))
    xs = rng.normal(rng.uniform(0, width), rng.uniform(0.04, 0.25) * width, count).astype(int) % width
    sparks = np.zeros(wet.shape, np.float32)
    sparks[rng.integers(0, height, count), xs] = rng.exponential(600, count)
    sparks = cv2.convertScaleAbs(cv2.GaussianBlur(sparks, (7, 3), rng.uniform(0.7, 1.8), sigmaY=0.55)) & wet
    cv2.add(frame, cv2.merge([sparks] * 3), frame)


def open_sea(pair: Labelled, shore_rows: np.ndarray, rng: Generator) -> bool:
    """Sky in place of the shore, if it fits. Far water is smooth, and without this would pass for a hazy coast."""
    frame, label = pair
    height, width = label.shape
    columns = np.arange(width)
    horizon = np.polyval(np.polyfit(columns, shore_rows, 1), columns)
    horizon += np.percentile(shore_rows - horizon, 98) + rng.uniform(2, 12)
    if not 0.05 * height < horizon.mean() < 0.75 * height:
        return False
    below_px = (np.arange(height)[:, None] - horizon).astype(np.float32)
    far = np.clip(1.3 - below_px / log_uniform(rng, 8, 60), 0, 1)
    smooth = cv2.blur(frame, (int(rng.integers(3, 25)), int(rng.integers(1, 5))))
    smooth = cv2.convertScaleAbs(smooth, alpha=rng.uniform(0.7, 1.1), beta=rng.uniform(-10, 25))
    blend(frame, smooth, far * (label == WATER))

    haze = rng.uniform(150, 245) + np.array([1, 0.3, -1]) * rng.uniform(-8, 20)
    zenith = haze - np.array([0.2, 0.7, 1.2]) * rng.uniform(0, 90)
    shares = np.clip(-below_px[::8, ::8] / height + 0.05 * rng.standard_normal(below_px[::8, ::8].shape), 0, 1)
    sky = cv2.resize(np.clip(haze + shares[..., None] * (zenith - haze), 0, 255).astype(np.uint8), (width, height))
    blend(frame, sky, np.clip(0.5 - below_px / rng.uniform(1, 3), 0, 1))
    label[below_px < 0] = SKY
    return True
