"""Whether a sequence has stopped, or goes round in a short loop. Live pictures never repeat: noise sees to that."""

import cv2
import numpy as np

_ROWS, _COLUMNS = 18, 48  # of single pixels, spread over the frame
_CAPTION_ROWS = 5  # the most changed rows are left out, wherever they are: they may hold a running clock
_HISTORY_FRAMES, _HISTORY_S = 64, 2.2  # longer than a driver's buffers or a stream's group of pictures
_SAME_LEVELS = 0.03  # mean difference; the faintest sensor noise gives ten times as much
# An encoder does not give a loop back exactly. It is still far more like an older frame than like the last one.
_ECHO_LEVELS, _ECHO_SHARE = 1.0, 0.25
_FROZEN_AFTER_S = 0.3
_THAW_FRAMES = 3  # an encoder's key frames make a frozen picture twitch


class FreezeCheck:
    """Give it every picture of one sequence, in order."""

    def __init__(self) -> None:
        self._history = np.zeros((_HISTORY_FRAMES, _ROWS * _COLUMNS), np.uint8)
        self._times_s = np.full(_HISTORY_FRAMES, -np.inf)
        self._count = 0
        self._novel_s = 0.0
        self._changes_to_thaw = 0

    def is_frozen(self, grey: np.ndarray, time_s: float) -> bool:
        """`grey` is a thumbnail of single pixels, of any size."""
        sample = cv2.resize(grey, (_COLUMNS, _ROWS), interpolation=cv2.INTER_NEAREST).ravel()
        if not self._repeats(sample, time_s):
            self._changes_to_thaw = max(self._changes_to_thaw - 1, 0)
            if not self._changes_to_thaw:
                self._novel_s = time_s
        elif time_s - self._novel_s >= _FROZEN_AFTER_S:
            self._changes_to_thaw = _THAW_FRAMES
        slot = self._count % _HISTORY_FRAMES
        self._history[slot], self._times_s[slot] = sample, time_s
        self._count += 1
        return self._changes_to_thaw > 0

    def _repeats(self, sample: np.ndarray, time_s: float) -> bool:
        if not self._count:
            return False
        last_slot = (self._count - 1) % _HISTORY_FRAMES
        is_recent = self._times_s >= min(time_s - _HISTORY_S, self._times_s[last_slot])
        mask = is_recent.view(np.uint8)[None]
        slots = cv2.batchDistance(sample[None], self._history, cv2.CV_32S, normType=cv2.NORM_L1, K=1, mask=mask)[1]
        last, likest = self._history[last_slot], self._history[int(slots.item())]
        from_last, from_likest = _difference_levels(sample, last), _difference_levels(sample, likest)
        return min(from_last, from_likest) <= max(_SAME_LEVELS, min(_ECHO_LEVELS, _ECHO_SHARE * from_last))


def _difference_levels(one: np.ndarray, other: np.ndarray) -> float:
    by_row = cv2.absdiff(one, other).reshape(_ROWS, _COLUMNS).sum(axis=1).tolist()
    return sum(sorted(by_row)[:-_CAPTION_ROWS]) / ((_ROWS - _CAPTION_ROWS) * _COLUMNS)
