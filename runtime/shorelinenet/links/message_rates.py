"""Gets an autopilot to send messages as often as it will agree to."""

import logging
import math
from dataclasses import dataclass

log = logging.getLogger(__name__)

_ANSWER_WITHIN_S = 1.0
_REVIEW_S = 3.0  # long enough to count a 1 Hz message
_MAX_REVIEW_S = 60.0  # an autopilot that never complies is asked this seldom
_ENOUGH_SHARE = 0.6


@dataclass
class _Stream:
    name: str
    rates_hz: list[float]  # those not refused yet, best first
    count: int = 0  # of messages since `counted_from_s`
    counted_from_s: float = -math.inf
    review_s: float = _REVIEW_S


class MessageRates:
    """Asks for one message at a time, because an answer does not say which request it belongs to.

    It steps down when refused. It asks again only when a rate has dropped, as it does when a ground station sets
    its own rates or the autopilot restarts.
    """

    def __init__(self, wanted_hz: dict[str, list[float]]) -> None:
        """`wanted_hz` gives each message's name the rates to try, best first."""
        self._streams = {name: _Stream(name, list(rates_hz)) for name, rates_hz in wanted_hz.items()}
        self._asked: _Stream | None = None
        self._asked_s = -math.inf

    def count(self, name: str) -> None:
        """Note that a message has arrived."""
        if name in self._streams:
            self._streams[name].count += 1

    def take_answer(self, accepted: bool) -> None:
        """Note the COMMAND_ACK to the last request."""
        stream, self._asked = self._asked, None
        if stream and not accepted:
            refused_hz = stream.rates_hz.pop(0)
            stream.counted_from_s = -math.inf
            if not stream.rates_hz:
                log.warning("the autopilot refuses %s even at %g Hz: set its rate there", stream.name, refused_hz)

    def request(self, now_s: float) -> tuple[str, float] | None:
        """The message to ask for now, and its rate in Hz."""
        if self._asked and now_s - self._asked_s < _ANSWER_WITHIN_S:
            return None
        for stream in self._streams.values():
            if stream.rates_hz and _falls_short(stream, now_s):
                self._asked, self._asked_s = stream, now_s
                return stream.name, stream.rates_hz[0]
        return None


def _falls_short(stream: _Stream, now_s: float) -> bool:
    """Review a stream if that is due, and start counting afresh."""
    counted_s = now_s - stream.counted_from_s
    if counted_s < stream.review_s:
        return False
    falls_short = stream.count < _ENOUGH_SHARE * stream.rates_hz[0] * counted_s
    asked_in_vain = falls_short and math.isfinite(counted_s)
    stream.review_s = min(2 * stream.review_s, _MAX_REVIEW_S) if asked_in_vain else _REVIEW_S
    stream.count, stream.counted_from_s = 0, now_s
    return falls_short
