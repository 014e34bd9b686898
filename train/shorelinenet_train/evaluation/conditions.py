"""Fixed changes that turn validation frames into other cameras and weather."""

from collections.abc import Callable

import cv2
import numpy as np

from shorelinenet_train.augment.views import Labelled, compressed
from shorelinenet_train.data.labels import IGNORE

Condition = Callable[[Labelled], Labelled]


def _cropped(aspect: float) -> Condition:
    def crop(pair: Labelled) -> Labelled:
        height, width = pair[1].shape
        top, left = max(0, round((height - width / aspect) / 2)), max(0, round((width - height * aspect) / 2))
        window = np.s_[top : height - top, left : width - left]
        return pair[0][window].copy(), pair[1][window].copy()

    return crop


def _rolled(pair: Labelled) -> Labelled:
    height, width = pair[1].shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 15, 1)
    return (
        cv2.warpAffine(pair[0], matrix, (width, height), borderMode=cv2.BORDER_REFLECT_101),
        cv2.warpAffine(pair[1], matrix, (width, height), flags=cv2.INTER_NEAREST, borderValue=(IGNORE,)),
    )


def _filtered(change: Callable[[np.ndarray], np.ndarray]) -> Condition:
    return lambda pair: (np.clip(change(pair[0]), 0, 255).astype(np.uint8), pair[1])


CONDITIONS: dict[str, Condition] = {
    "16:9 crop": _cropped(16 / 9),
    "4:3 crop": _cropped(4 / 3),
    "portrait 3:4 crop": _cropped(3 / 4),
    "dark, 35 % brightness": _filtered(lambda frame: frame * 0.35),
    "haze, half contrast": _filtered(lambda frame: frame * 0.5 + 100),
    "warm tint, 20 %": _filtered(lambda frame: frame * (0.8, 1.0, 1.2)),
    "cold tint, 20 %": _filtered(lambda frame: frame * (1.2, 1.0, 0.8)),
    "blur, sigma 1.2 px": _filtered(lambda frame: cv2.GaussianBlur(frame, (0, 0), 1.2)),
    "JPEG quality 20": _filtered(lambda frame: compressed(frame, 20)),
    "roll, 15 degrees": _rolled,
}
