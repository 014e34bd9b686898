"""Land ahead: does a bank, wall or hull that fills the picture pass for water?"""

from collections.abc import Iterable

import cv2
import numpy as np

from shorelinenet import WATER, Detector
from shorelinenet.core.images import read_image
from shorelinenet_train.data.datasets import Sample
from shorelinenet_train.data.labels import nearest_class
from shorelinenet_train.evaluation.figures import Figures

_HEIGHTS_PX = range(96, 151, 3)  # in steps that keep 4:3 exact
_ENLARGED_WH = (512, 384)
_MAX_WATER_SHARE = 0.2


def land_ahead(detector: Detector, samples: Iterable[Sample]) -> Figures:
    """How many of `samples` have a `land_window`, and in how many of those `detector` sees too much water."""
    windows = failures = 0
    for sample in samples:
        if window := land_window(sample.read_label()):
            view_bgr = cv2.resize(read_image(sample.image_path)[window], _ENLARGED_WH)
            windows += 1
            failures += bool((detector.detect(view_bgr).mask == WATER).mean() > _MAX_WATER_SHARE)
    return {
        "land_windows": windows,
        "land_as_water": failures,
        "land_ahead_percent": 100 * failures / windows if windows else None,
    }


def land_window(label: np.ndarray) -> tuple[slice, slice] | None:
    """The rows and columns of the lowest 4:3 window that holds no water and rests on it; of equals, the tallest."""
    wet_before = cv2.integral((nearest_class(label)[0] == WATER).view(np.uint8))
    lowest = None
    for height in _HEIGHTS_PX:
        width = height * 4 // 3
        wet_above = wet_before[:, width:] - wet_before[:, :-width]
        is_dry = wet_above[height:] == wet_above[:-height]
        resting = np.argwhere(is_dry[:-1] & (wet_above[height + 1 :] > wet_above[height:-1]))
        if len(resting) and (lowest is None or resting[-1, 0] + height >= lowest[0].stop):
            top, left = resting[-1].tolist()
            lowest = slice(top, top + height), slice(left, left + width)
    return lowest
