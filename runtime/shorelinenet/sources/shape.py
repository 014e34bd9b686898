"""Pictures at their true shape. Every bearing and range rests on square pixels."""

import cv2
import numpy as np

from shorelinenet.core.limits import check_frame_size
from shorelinenet.core.resize import is_same_shape

_MAX_PIXEL_ASPECT = 4.0  # video's standards reach 2.9; more is a careless header, such as 72 by 1 dots an inch


def true_size_wh(stored_wh: tuple[int, int], pixel_aspect: float, within_wh: tuple[int, int] | None) -> tuple[int, int]:
    """The size at which pixels are square.

    Args:
        stored_wh: The picture's size as it comes.
        pixel_aspect: A stored pixel's width over its height.
        within_wh: The picture is made as large as fits in this. Without it, one side grows, so no detail is lost.
    """
    if not 1 / _MAX_PIXEL_ASPECT <= pixel_aspect <= _MAX_PIXEL_ASPECT:
        pixel_aspect = 1.0
    width, height = stored_wh[0] * max(pixel_aspect, 1), stored_wh[1] / min(pixel_aspect, 1)
    wanted_wh = within_wh or stored_wh
    if is_same_shape((width, height), wanted_wh):
        return wanted_wh
    scale = min(within_wh[0] / width, within_wh[1] / height) if within_wh else 1
    return max(round(width * scale), 1), max(round(height * scale), 1)


def at_true_shape(bgr: np.ndarray, pixel_aspect: float, within_wh: tuple[int, int] | None = None) -> np.ndarray:
    """The picture at `true_size_wh`."""
    stored_wh = bgr.shape[1], bgr.shape[0]
    size_wh = true_size_wh(stored_wh, pixel_aspect, within_wh)
    if size_wh == stored_wh:
        return bgr
    check_frame_size(*size_wh, "the picture, with square pixels,")
    is_shrunk = size_wh[0] <= stored_wh[0] and size_wh[1] <= stored_wh[1]
    return cv2.resize(bgr, size_wh, interpolation=cv2.INTER_AREA if is_shrunk else cv2.INTER_LINEAR)
