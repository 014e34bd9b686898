"""When a frame was captured. Its arrival does not tell: a backlog delivers old frames as if they were new.

Both clocks return None until they have seen the live end of the stream.
"""

import math

_ENCODING_S = 0.04  # an allowance for the camera's own delay, which nothing here can see
_SETTLE_S, _MAX_SETTLE_S, _SETTLED_WITHIN_S = 0.25, 2.0, 0.06
_MAX_CLOCK_ERROR = 0.2  # cheap cameras stamp their nominal rate, whatever they manage


class ArrivalClock:
    """For sources without timestamps. A frame that was already waiting is as old as the last one that we waited for."""

    def __init__(self) -> None:
        self._live_s: float | None = None

    def captured_s(self, arrived_s: float, stamp_s: float, waited: bool) -> float | None:
        if waited:
            self._live_s = arrived_s
        return self._live_s


class TimestampClock:
    """For RTSP. The quickest delivery so far ties the stream's timestamps to our clock."""

    def __init__(self) -> None:
        self._offset_s = self._settling_offset_s = math.inf
        self._settled_s = self._latest_settled_s = math.inf
        self._arrived_s = self._stamp_s = math.inf

    def captured_s(self, arrived_s: float, stamp_s: float, waited: bool) -> float | None:
        if waited:
            self._offset_s += _MAX_CLOCK_ERROR * max(min(arrived_s - self._arrived_s, stamp_s - self._stamp_s), 0)
        self._offset_s = min(self._offset_s, arrived_s - stamp_s)
        self._arrived_s, self._stamp_s = arrived_s, stamp_s

        # While the frames buffered during opening pour in, the offset keeps falling.
        self._latest_settled_s = min(self._latest_settled_s, arrived_s + _MAX_SETTLE_S)
        if arrived_s < self._settled_s and self._offset_s < self._settling_offset_s - _SETTLED_WITHIN_S:
            self._settling_offset_s = self._offset_s
            self._settled_s = min(arrived_s + _SETTLE_S, self._latest_settled_s)
        return stamp_s + self._offset_s - _ENCODING_S if arrived_s >= self._settled_s else None
