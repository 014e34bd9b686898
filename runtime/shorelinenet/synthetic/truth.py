"""The scene that a perfect network would give."""

import cv2
import numpy as np

from shorelinenet.model_format import CLASS_COUNT
from shorelinenet.scene import Scene, extract_scene


def true_scene(mask: np.ndarray, grid_wh: tuple[int, int] | None = None, hull: np.ndarray | None = None) -> Scene:
    """With `grid_wh`, the mask is averaged down to a network's grid. `hull` is a bool grid."""
    scores = cv2.merge([np.where(mask == label, np.float32(4), np.float32(-4)) for label in range(CLASS_COUNT)])
    if grid_wh:
        scores = cv2.resize(scores, grid_wh, interpolation=cv2.INTER_AREA)
    return extract_scene(scores, (mask.shape[1], mask.shape[0]), hull)
