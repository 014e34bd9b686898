"""Keeps one frame's mistakes out of the ranges to land, which has no box to track."""

from collections import deque

import numpy as np

from shorelinenet.navigation.scan import SCAN_BEARINGS_DEG
from shorelinenet.navigation.track import CLOSING_SPEED_M_S
from shorelinenet.navigation.tracking import MAX_SIGHTINGS_NEEDED

_TURN_ALLOWANCE_DEG = 3  # how far a turn slides the land during one vote
_TURNS_DEG = np.arange(-_TURN_ALLOWANCE_DEG, _TURN_ALLOWANCE_DEG + 1)[:, None]
_NEIGHBOURS = (np.arange(len(SCAN_BEARINGS_DEG)) + _TURNS_DEG) % len(SCAN_BEARINGS_DEG)
_VANISHED_RATIO = 1.3  # rocking changes a range by less; land that recedes by more was lost, not left behind


class LandVote:
    """A vote among recent frames. Where they agree with the newest range it stands as it is, so there is no lag."""

    def __init__(self) -> None:
        self._history: deque[np.ndarray] = deque(maxlen=2 * MAX_SIGHTINGS_NEEDED)

    def reset(self) -> None:
        self._history.clear()

    def update(self, ranges_m: np.ndarray, needed: int, period_s: float) -> np.ndarray:
        """The ranges that half of the last 2 x `needed` frames bear out. A tie goes to the nearer range."""
        nearby_m = ranges_m[_NEIGHBOURS].min(axis=0)
        self._history.append(np.array([ranges_m, nearby_m], np.float32))
        voters = list(self._history)[-2 * needed :]
        usual_m, usual_nearby_m = np.sort(voters, axis=0)[(len(voters) - 1) // 2]
        sudden = ranges_m < usual_nearby_m - CLOSING_SPEED_M_S * period_s * (needed - 1)
        vanished = nearby_m > _VANISHED_RATIO * usual_m
        return np.where(vanished, usual_m, np.where(sudden, usual_nearby_m, ranges_m))
