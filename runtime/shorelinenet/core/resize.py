"""The one resize that training, calibration, evaluation and the boat share."""

import cv2
import numpy as np

# Beyond this factor plain bilinear sampling skips so many pixels that ripples alias into specks.
_MAX_BILINEAR_SHRINK = 2.6
_SHAPE_TOLERANCE = 0.005  # rounding: 854x480 is 16:9. It changes a range by as little


def resize_frame(frame: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Stretch to `size_wh`, at a cost that does not grow with the frame."""
    width, height = size_wh
    if max(frame.shape[1] / width, frame.shape[0] / height) > _MAX_BILINEAR_SHRINK:
        # Ripples lie across the frame, so it is the rows that need a second sample.
        tall = cv2.resize(frame, (width, 2 * height))
        return cv2.addWeighted(tall[::2], 0.5, tall[1::2], 0.5, 0)
    return cv2.resize(frame, size_wh)


def network_input(frame_bgr: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """The frame as a model takes it: uint8 RGB, [height, width, 3]."""
    return cv2.cvtColor(resize_frame(frame_bgr, size_wh), cv2.COLOR_BGR2RGB)


def is_same_shape(
    one_wh: tuple[float, float], other_wh: tuple[float, float], tolerance: float = _SHAPE_TOLERANCE
) -> bool:
    return abs(one_wh[0] * other_wh[1] / (one_wh[1] * other_wh[0]) - 1) <= tolerance
