"""The autopilot's recent attitudes, on this computer's clock."""

from bisect import bisect
from collections import deque

from shorelinenet.geometry.attitude import Attitude

_CLOCK_DRIFT = 1.002
_MAX_GAP_S = 0.6
_MAX_EXTRAPOLATION_S = 0.15
_MAX_AGE_S = 0.35


class AttitudeLog:
    """One thread may add while others read."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float, float]] = deque(maxlen=400)
        self._stamp_s = 0.0

    def add(self, attitude: Attitude, stamp_s: float, arrived_s: float) -> None:
        """`stamp_s` is on the autopilot's clock. Messages arrive late and in bursts, so the promptest sets the time."""
        time_s = arrived_s
        if self._samples and stamp_s > self._stamp_s:
            time_s = min(arrived_s, self._samples[-1][0] + (stamp_s - self._stamp_s) * _CLOCK_DRIFT)
        self._stamp_s = stamp_s
        if not self._samples or time_s > self._samples[-1][0]:
            self._samples.append((time_s, *attitude))

    def at(self, time_s: float) -> Attitude | None:
        """None where no sample is near enough in time."""
        samples = self._samples.copy()
        if not samples or not samples[0][0] - _MAX_EXTRAPOLATION_S <= time_s <= samples[-1][0] + _MAX_AGE_S:
            return None
        later = min(bisect(samples, (time_s,)), len(samples) - 1)
        earlier = max(later - 1, 0)
        while earlier and samples[later][0] - samples[earlier][0] < 0.015:  # too close together to give a rate
            earlier -= 1
        (start_s, *start), (end_s, *end) = samples[earlier], samples[later]
        if not 0.015 <= end_s - start_s <= _MAX_GAP_S:
            return Attitude(*end) if abs(time_s - end_s) <= _MAX_AGE_S else None
        share = (min(time_s, end_s + _MAX_EXTRAPOLATION_S) - start_s) / (end_s - start_s)
        return Attitude(*(a + (b - a) * share for a, b in zip(start, end, strict=True)))
