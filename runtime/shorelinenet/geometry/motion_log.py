"""Recent angles, such as roll and pitch or latitude and longitude, interpolated to any moment."""

import math
from bisect import bisect
from collections import deque
from collections.abc import Sequence

_SAMPLE_COUNT = 1000  # 2.5 s of a fast IMU, which covers the slowest camera and computer
_CLOCK_DRIFT = 1.002  # the most that the sender's clock may run slow
_MIN_GAP_S, _MAX_GAP_S = 0.015, 0.6  # samples that are closer or further apart give no usable rate
_MAX_EXTRAPOLATION_S = 0.15  # a boat rocks with a period of a second or more
_MAX_AGE_S = 0.35


class MotionLog:
    """One thread may add while others read."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, ...]] = deque(maxlen=_SAMPLE_COUNT)
        self._stamp_s = 0.0

    def add(self, angles_deg: Sequence[float], stamp_s: float, arrived_s: float) -> None:
        """Add a sample. Messages arrive late and in bursts, so the promptest one ties the two clocks together.

        Args:
            angles_deg: The same number of angles each time.
            stamp_s: When they held, on the sender's clock.
            arrived_s: When they arrived, on the clock that `at` is asked by.
        """
        time_s = arrived_s
        if self._samples and stamp_s > self._stamp_s:
            time_s = min(arrived_s, self._samples[-1][0] + (stamp_s - self._stamp_s) * _CLOCK_DRIFT)
        self._stamp_s = stamp_s
        if not self._samples or time_s > self._samples[-1][0]:
            self._samples.append((time_s, *angles_deg))

    def at(self, time_s: float) -> list[float] | None:
        """The angles, between -180 and 180 degrees; None where no sample is near enough in time."""
        samples = self._samples.copy()
        if not samples or not samples[0][0] - _MAX_EXTRAPOLATION_S <= time_s <= samples[-1][0] + _MAX_AGE_S:
            return None
        later = min(bisect(samples, (time_s,)), len(samples) - 1)
        earlier = max(later - 1, 0)
        while earlier and samples[later][0] - samples[earlier][0] < _MIN_GAP_S:
            earlier -= 1
        (start_s, *start), (end_s, *end) = samples[earlier], samples[later]
        if not _MIN_GAP_S <= end_s - start_s <= _MAX_GAP_S:
            return end if abs(time_s - end_s) <= _MAX_AGE_S else None
        share = (min(time_s, end_s + _MAX_EXTRAPOLATION_S) - start_s) / (end_s - start_s)
        return [_between_deg(one, other, share) for one, other in zip(start, end, strict=True)]


def _between_deg(start_deg: float, end_deg: float, share: float) -> float:
    """The short way round."""
    return math.remainder(start_deg + share * math.remainder(end_deg - start_deg, 360), 360)
