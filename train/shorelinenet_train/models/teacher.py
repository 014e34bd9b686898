"""Labels from the large model, kept only where they are safe to learn from. This needs no TensorFlow."""

import cv2
import numpy as np

from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet_train.data.labels import IGNORE, NOT_WATER

_SURE_WATER = 0.8
_SURE_NOT_WATER = 0.85  # a little more, as the loss already leans away from water
_SURE_SKY_OR_LAND = 0.85
_MAX_SMALL_SHARE = 0.003  # of the frame: a patch of 25x25 in 512x384, which the encoder's cells can overlook
_SMALL_MARGIN_SHARE = 0.006  # of the width, round such a patch
_NIGHT_LEVEL = 16  # water darker than this cannot be seen, whatever the scene suggests


def sure_label(frame_bgr: np.ndarray, large_scores: np.ndarray, fast_scores: np.ndarray) -> np.ndarray:
    """A label at the frame's size: OBSTACLE, WATER or SKY, NOT_WATER where only that is sure, and otherwise IGNORE.

    Args:
        frame_bgr: The picture.
        large_scores: The large model's logits for it, as `Backend.infer` gives them.
        fast_scores: The fast model's. A small thing that only it sees is left unsure, and so is not taught as water.
    """
    size_wh = frame_bgr.shape[1], frame_bgr.shape[0]
    obstacle, water, sky = cv2.split(cv2.resize(_chances(large_scores), size_wh))
    label = np.full(water.shape, IGNORE, np.uint8)
    is_dry = water < 1 - _SURE_NOT_WATER
    label[is_dry] = NOT_WATER
    label[is_dry & (obstacle > _SURE_SKY_OR_LAND * (obstacle + sky))] = OBSTACLE
    label[is_dry & (sky > _SURE_SKY_OR_LAND * (obstacle + sky))] = SKY

    is_lit = cv2.blur(frame_bgr, (31, 31)).max(axis=2) > _NIGHT_LEVEL
    label[(water > _SURE_WATER) & is_lit & ~_small_things(fast_scores, is_dry)] = WATER
    return label


def _chances(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=2, keepdims=True))
    return odds / odds.sum(axis=2, keepdims=True)


def _small_things(scores: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Where `scores` show a small thing, with a margin, unless `is_known` already holds most of it."""
    size_wh = is_known.shape[::-1]
    is_solid = cv2.resize(_chances(scores)[..., WATER], size_wh) < 0.5
    count, owners, stats, _ = cv2.connectedComponentsWithStats(is_solid.view(np.uint8))
    areas_px = stats[:, cv2.CC_STAT_AREA]
    known_px = np.bincount(owners[is_known], minlength=count)
    is_overlooked = (areas_px <= _MAX_SMALL_SHARE * is_known.size) & (2 * known_px < areas_px)
    is_overlooked[0] = False
    side_px = 2 * round(_SMALL_MARGIN_SHARE * size_wh[0]) + 1
    return (
        cv2.dilate(is_overlooked[np.asarray(owners, np.intp)].view(np.uint8), np.ones((side_px, side_px), np.uint8)) > 0
    )
