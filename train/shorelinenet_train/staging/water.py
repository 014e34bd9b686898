"""Looks that water can take on and still be water."""

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet_train.augment import log_uniform, recolour
from shorelinenet_train.staging.paint import smooth_noise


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


def glitter(frame: np.ndarray, wet: np.ndarray, rng: Generator) -> None:
    height, width = wet.shape
    count = int(log_uniform(rng, 150, 3000))
    xs = rng.normal(rng.uniform(0, width), rng.uniform(0.04, 0.25) * width, count).astype(int) % width
    sparks = np.zeros(wet.shape, np.float32)
    sparks[rng.integers(0, height, count), xs] = rng.exponential(600, count)
    sparks = cv2.convertScaleAbs(cv2.GaussianBlur(sparks, (7, 3), rng.uniform(0.7, 1.8), sigmaY=0.55)) & wet
    cv2.add(frame, cv2.merge([sparks] * 3), frame)
