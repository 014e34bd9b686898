"""Whether a picture can be trusted, judged from a thumbnail at a cost that does not grow with the frame."""

import cv2
import numpy as np

from shorelinenet.core.status import Fault, Status

_DARK = Fault(Status.DARK, "picture too dark")
_BLOWN_OUT = Fault(Status.BLOWN_OUT, "picture blown out by glare")
_COVERED = Fault(Status.COVERED, "picture is blank: lens covered?")
_FROZEN = Fault(Status.FROZEN, "picture is frozen")

_SAMPLE_WH, _CELLS_WH = (256, 144), (32, 24)
_CAPTION_SHARE = 0.1  # of the height, at the top and bottom, where cameras stamp a name and a running clock
_DARK_LEVEL, _DARK_SHARE = 28, 0.95
_BLOWN_LEVEL, _BLOWN_SHARE = 245, 0.75
_MIN_DETAIL_LEVELS = 0.6
_MAX_NOISE_LEVELS = 4.0
_STILL_CHANGE_LEVELS = 0.03
_FROZEN_AFTER_S = 0.3
_THAW_FRAMES = 3  # an encoder's key frames make a frozen picture twitch


class HealthCheck:
    """Give it every picture of one source, in order. Only a sequence can be frozen."""

    def __init__(self, is_sequence: bool) -> None:
        self._is_sequence = is_sequence
        self._previous: np.ndarray | None = None
        self._changed_s = 0.0
        self._changes_to_thaw = 0

    def fault(self, frame_bgr: np.ndarray, time_s: float, may_be_frozen: bool = True) -> Fault | None:
        margin = int(_CAPTION_SHARE * len(frame_bgr))
        sample = cv2.resize(frame_bgr[margin : len(frame_bgr) - margin], _SAMPLE_WH, interpolation=cv2.INTER_NEAREST)
        grey = cv2.cvtColor(sample, cv2.COLOR_BGR2GRAY)
        frozen = self._is_sequence and may_be_frozen and self._is_frozen(grey, time_s)
        if np.count_nonzero(grey <= _DARK_LEVEL) >= _DARK_SHARE * grey.size:
            return _DARK
        if np.count_nonzero(grey >= _BLOWN_LEVEL) >= _BLOWN_SHARE * grey.size:
            return _BLOWN_OUT
        if _detail(grey) < 1:
            return _COVERED
        return _FROZEN if frozen else None

    def _is_frozen(self, grey: np.ndarray, time_s: float) -> bool:
        previous, self._previous = self._previous, grey
        if previous is None or cv2.norm(grey, previous, cv2.NORM_L1) > _STILL_CHANGE_LEVELS * grey.size:
            self._changes_to_thaw = max(self._changes_to_thaw - 1, 0)
            if not self._changes_to_thaw:
                self._changed_s = time_s
        elif time_s - self._changed_s >= _FROZEN_AFTER_S:
            self._changes_to_thaw = _THAW_FRAMES
        return self._changes_to_thaw > 0


def _detail(grey: np.ndarray) -> float:
    """The strength of the picture's edges, where 1 is the least that tells a view from a lens cap.

    Light through a cover varies smoothly, and sensor noise averages out. A horizon in fog survives both steps.
    """
    levels = grey.astype(np.float32)
    cells = cv2.resize(levels, _CELLS_WH, interpolation=cv2.INTER_AREA)
    for _ in range(2):  # twice, to cancel a vignette's curve as well as a slope
        cells = (cells - cv2.blur(cells, (3, 3)))[1:-1, 1:-1]
    strengths = np.abs(cells).ravel()
    strong = len(strengths) // 50
    grain = cv2.norm(grey[:, 1:], grey[:, :-1], cv2.NORM_L1) / grey.size
    noise = min(0.45 * grain, _MAX_NOISE_LEVELS)
    return float(np.partition(strengths, -strong)[-strong]) / max(_MIN_DETAIL_LEVELS, noise)
