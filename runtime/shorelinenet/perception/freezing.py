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
        differences = cv2.absdiff(self._history, np.tile(sample, (_HISTORY_FRAMES, 1)))
        by_row = cv2.reduce(differences.reshape(-1, _COLUMNS), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
        quiet_rows = np.sort(by_row.reshape(_HISTORY_FRAMES, _ROWS), axis=1)[:, :-_CAPTION_ROWS]
        levels = quiet_rows.sum(axis=1) / (quiet_rows.shape[1] * _COLUMNS)
        from_last = levels[(self._count - 1) % _HISTORY_FRAMES]
        from_any = levels[self._times_s >= time_s - _HISTORY_S].min(initial=from_last)
        return bool(from_any <= max(_SAME_LEVELS, min(_ECHO_LEVELS, _ECHO_SHARE * from_last)))
