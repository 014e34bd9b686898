"""The ArduPilot Rover parameters that the boat's safety rests on. They are read, and never written."""

import math
from collections.abc import Callable
from typing import NamedTuple

from shorelinenet.config.boat import Boat

_READ_AGAIN_S = 1.0  # ArduPilot announces changes, but a link can lose that, so one is read again this often
_RETRY_S, _ATTEMPTS = 0.75, 4  # firmware does not answer for a parameter that it lacks
_NEAREST_BOUNDARY_M = 0.6  # ArduPilot takes any nearer return to be at this range
_PROXIMITY_BIT = 2  # of AVOID_ENABLE
_ALL_CHECKS_BIT, _SCRIPT_CHECK_BIT = 1, 1 << 17  # of ARMING_CHECK


class Rule(NamedTuple):
    right_value: float
    allows: Callable[[float], bool]
    harm: str  # what a value that is not allowed does
    defeats_stop: bool = True


class WrongParameter(NamedTuple):
    name: str
    value: float
    rule: Rule

    def __str__(self) -> str:
        return f"{self.name} is {self.value:g}, so {self.rule.harm}: set it to {self.rule.right_value:g}"


def rules(min_range_m: float = Boat.min_range_m) -> dict[str, Rule]:
    """By parameter name, for a scan that reports a blocked way at `min_range_m`."""

    def exactly(right_value: float, harm: str, defeats_stop: bool = True) -> Rule:
        return Rule(right_value, lambda value: value == right_value, harm, defeats_stop)

    def unlimited_or_above(least: float) -> Callable[[float], bool]:
        return lambda value: value == 0 or value >= least

    blocked_m = max(min_range_m, _NEAREST_BOUNDARY_M)
    return {
        "PRX1_TYPE": exactly(2, "the scans are ignored"),
        "PRX1_ORIENT": exactly(0, "port and starboard are swapped"),
        "PRX1_YAW_CORR": exactly(0, "every bearing is turned"),
        "PRX1_MIN": Rule(0, lambda metres: metres < min_range_m, "a blocked scan is discarded"),
        "PRX1_MAX": Rule(0, unlimited_or_above(10), "obstacles count too late to stop"),
        "PRX_FILT": Rule(0, unlimited_or_above(0.25), "a blocked scan takes seconds to count"),
        "AVOID_ENABLE": Rule(7, lambda bits: bool(int(bits) & _PROXIMITY_BIT), "the boat stops for nothing"),
        "AVOID_BEHAVE": exactly(1, "a blind boat circles and never stops"),
        "AVOID_MARGIN": Rule(
            max(3, math.ceil(blocked_m + 1)), lambda metres: metres >= blocked_m + 1, "the boat stops too late or never"
        ),
        "AVOID_BACKUP_SPD": exactly(0, "the boat backs away, where it has no camera"),
        "AVOID_ACCEL_MAX": Rule(3, unlimited_or_above(1), "the boat slows down too gently"),
        "ATC_BRAKE": exactly(1, "the boat coasts instead of stopping"),
        "SCR_ENABLE": exactly(1, "nothing stops the boat if this computer dies"),
        "ARMING_CHECK": Rule(
            1, lambda bits: bool(int(bits) & (_ALL_CHECKS_BIT | _SCRIPT_CHECK_BIT)), "it may arm while blind", False
        ),
        "ATC_STOP_SPEED": Rule(0.03, lambda m_s: m_s <= 0.05, "a stopped boat coasts on into the margin", False),
        "OA_TYPE": Rule(1, lambda _: True, "", False),  # it says whether the rules for BendyRuler apply
        "OA_BR_LOOKAHEAD": Rule(9, lambda metres: metres <= 10, "BendyRuler turns back in a canal", False),
        "OA_DB_SIZE": Rule(1000, lambda count: count >= 500, "BendyRuler overlooks obstacles near a bank", False),
        "OA_DB_EXPIRE": Rule(1, lambda seconds: 0 < seconds <= 3, "BendyRuler steers round what has gone", False),
        "LOIT_TYPE": exactly(1, "a blind boat may hold its place by going astern", False),
        "MIS_RESTART": exactly(0, "a mission cannot resume after a blind spell", False),
    }


class ParameterWatch:
    """Keeps up with one autopilot's values. One thread may feed it while others read."""

    def __init__(self, min_range_m: float) -> None:
        self._rules = rules(min_range_m)
        self._values: dict[str, float] = {}
        self._last_heard: dict[str, float] = {}
        self._changed: set[str] = set()
        self._rounds = 0
        self._due_s = -math.inf

    def take(self, name: str, value: float) -> None:
        """Note a PARAM_VALUE, whoever asked for it.

        Rover's answer to a request can arrive after its announcement of a newer value. So a changed parameter is
        asked for again, and a wrong one counts as mended only by the second right value in a row.
        """
        if name not in self._rules or not math.isfinite(value):
            return
        value = round(value, 4)  # it comes as a 32-bit float
        is_repeated = self._last_heard.get(name, value) == value
        self._last_heard[name] = value
        if is_repeated:
            self._changed.discard(name)
        else:
            self._changed.add(name)
            self._due_s = -math.inf
        if is_repeated or not self._rules[name].allows(value):
            self._values[name] = value

    def names_to_ask(self, now_s: float) -> list[str]:
        """The parameters to request now."""
        if now_s < self._due_s:
            return []
        self._rounds += 1
        if not self.is_read:
            self._due_s = now_s + _RETRY_S
            return [*self._unanswered, *self._changed]
        self._due_s = now_s + _READ_AGAIN_S
        return list(self._changed) or [list(self._rules)[self._rounds % len(self._rules)]]

    @property
    def is_read(self) -> bool:
        """Whether every parameter has come, or has been asked for often enough."""
        return self._rounds > _ATTEMPTS or not self._unanswered

    @property
    def _unanswered(self) -> list[str]:
        return [name for name in self._rules if name not in self._values]

    @property
    def unread(self) -> list[str]:
        """Those unanswered that matter. The others are absent where their feature is off."""
        return [name for name in self._unanswered if self._rules[name].defeats_stop]

    @property
    def wrong(self) -> list[WrongParameter]:
        known = [(name, self._values[name], rule) for name, rule in self._rules.items() if name in self._values]
        wrong = [WrongParameter(name, value, rule) for name, value, rule in known if not rule.allows(value)]
        return [each for each in wrong if self._values.get("OA_TYPE") or not each.name.startswith("OA_")]
