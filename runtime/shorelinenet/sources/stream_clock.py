"""When a frame was captured. Its arrival does not tell: a backlog delivers old frames as if they were new.

Both clocks return None until they have seen the live end of the stream.
"""

import math

_ENCODING_S = 0.04  # an allowance for the camera's own delay, which nothing here can see
# The live end is reached once deliveries stop getting quicker by more than a frame or two, or at the latest after 2 s.
_SETTLE_S, _MAX_SETTLE_S, _SETTLED_WITHIN_S = 0.25, 2.0, 0.06
_MAX_CLOCK_ERROR = 0.2  # cheap cameras stamp their nominal rate, whatever they manage
_MAX_GOOD_CLOCK_ERROR = 0.005  # far more than any crystal's
# A key frame is several times as large as the others. If it comes hardly any faster for its size, the link is full.
_FULL_LINK_SHARE = 0.7


class ArrivalClock:
    """For sources without timestamps. A frame that was already waiting is as old as the last one that we waited for."""

    def __init__(self) -> None:
        self._live_s: float | None = None

    def note_packet(self, arrived_s: float, size_bytes: int, is_key: bool) -> None:
        """Without timestamps, a full link tells nothing of a frame's age."""

    def captured_s(self, arrived_s: float, stamp_s: float, waited: bool) -> float | None:
        if waited:
            self._live_s = arrived_s
        return self._live_s


class TimestampClock:
    """For RTSP. The quickest delivery so far ties the stream's timestamps to our clock.

    Frames that come ever later mean a camera with a slow clock, or a backlog on a link that is too slow. The tie is
    loosened for the first, and so only while the link has room to spare.
    """

    def __init__(self) -> None:
        self._offset_s = self._settling_offset_s = math.inf
        self._settled_s = self._latest_settled_s = math.inf
        self._arrived_s = self._stamp_s = math.inf
        self._clock_error = _MAX_CLOCK_ERROR
        self._key_arrived_s = self._offset_at_key_s = math.inf
        self._bytes_since_key = 0

    def note_packet(self, arrived_s: float, size_bytes: int, is_key: bool) -> None:
        """Call it before `captured_s`. Each key frame tells whether the link has been full since the one before."""
        self._bytes_since_key += size_bytes
        if not is_key:
            return
        if (span_s := arrived_s - self._key_arrived_s) > 0:
            key_bytes_per_s = size_bytes / max(arrived_s - self._arrived_s, 1e-6)
            is_full = self._bytes_since_key / span_s > _FULL_LINK_SHARE * key_bytes_per_s
            self._clock_error = _MAX_GOOD_CLOCK_ERROR if is_full else _MAX_CLOCK_ERROR
            self._offset_s = min(self._offset_s, self._offset_at_key_s + self._clock_error * span_s)
        self._key_arrived_s, self._offset_at_key_s, self._bytes_since_key = arrived_s, self._offset_s, 0

    def captured_s(self, arrived_s: float, stamp_s: float, waited: bool) -> float | None:
        if waited:
            self._offset_s += self._clock_error * max(min(arrived_s - self._arrived_s, stamp_s - self._stamp_s), 0)
        self._offset_s = min(self._offset_s, arrived_s - stamp_s)
        self._arrived_s, self._stamp_s = arrived_s, stamp_s

        # While the frames buffered during opening pour in, the offset keeps falling.
        self._latest_settled_s = min(self._latest_settled_s, arrived_s + _MAX_SETTLE_S)
        if arrived_s < self._settled_s and self._offset_s < self._settling_offset_s - _SETTLED_WITHIN_S:
            self._settling_offset_s = self._offset_s
            self._settled_s = min(arrived_s + _SETTLE_S, self._latest_settled_s)
        return stamp_s + self._offset_s - _ENCODING_S if arrived_s >= self._settled_s else None
