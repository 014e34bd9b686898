"""Colours, noise and blending for staged things."""

import cv2
import numpy as np
from numpy.random import Generator


def random_colour(rng: Generator) -> np.ndarray:
    """Dark, pale or middling, and as often nearly grey as vivid."""
    grey = rng.uniform(*((5, 60), (170, 255), (40, 200))[rng.integers(3)])
    return grey + rng.random() * (0.1 if rng.random() < 0.35 else 1) * (rng.uniform(0, 255, 3) - grey)


def smooth_noise(rng: Generator, cells_hw: tuple[int, int], size_wh: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(rng.standard_normal(cells_hw, np.float32), size_wh)


def blend(window: np.ndarray, paint: np.ndarray, opacity: np.ndarray) -> None:
    opacity = opacity.astype(np.float32)
    window[:] = cv2.blendLinear(np.clip(paint, 0, 255).astype(np.uint8), window, opacity, 1 - opacity)
