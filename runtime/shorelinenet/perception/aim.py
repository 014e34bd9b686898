"""Holds the picture against geometry: does the camera still point where the boat file says?"""

from collections import deque

import numpy as np

from shorelinenet.core.status import Fault, Status
from shorelinenet.navigation.scan import Scan

_NO_WATER_IN_VIEW = Fault(Status.MISAIMED, "camera points away from the water: check pitch_deg")
_WATER_ABOVE = Fault(Status.MISAIMED, "water above the horizon: has the camera moved?")
_SKY_BELOW = Fault(Status.MISAIMED, "sky below the horizon: has the camera moved?")
_DISAGREES = Fault(Status.MISAIMED, "horizon and autopilot disagree: run shoreline-mount")

# Without an autopilot, the boat's own pitching is part of the difference.
_MAX_WATER_ABOVE_DEG, _MAX_WATER_ABOVE_LEVEL_DEG = 6, 22
_MAX_SKY_BELOW_DEG = 16  # it only shortens ranges, so more is borne; further down, a pale wall passes for sky
_MAX_LASTING_DEG = 3, 2  # of roll and pitch. Two degrees make 10 camera heights read as 15
_SAMPLE_EVERY_S, _SAMPLES = 0.25, 12  # a whole wave, over which a late attitude's error cancels
_FORGET_S = 10.0  # a horizon that was last seen this long ago may have been a wall


class AimCheck:
    """Give it the scans of one camera, in order. Only a sequence can disagree for long."""

    def __init__(self, is_sequence: bool) -> None:
        self._is_sequence = is_sequence
        self._offsets_deg: deque[np.ndarray] = deque(maxlen=_SAMPLES)
        self._sampled_s = -np.inf
        self._disagrees = False

    def fault(self, scan: Scan, time_s: float) -> Fault | None:
        levelling = scan.levelling
        has_autopilot = levelling.source == "autopilot"
        if np.isnan(scan.ranges_m).all():
            return _NO_WATER_IN_VIEW
        if levelling.water_above_deg > (_MAX_WATER_ABOVE_DEG if has_autopilot else _MAX_WATER_ABOVE_LEVEL_DEG):
            return _WATER_ABOVE
        if levelling.sky_below_deg > _MAX_SKY_BELOW_DEG:
            return _SKY_BELOW
        if self._is_sequence and has_autopilot:
            self._compare_horizons(scan, time_s)
            return _DISAGREES if self._disagrees else None
        return None

    def _compare_horizons(self, scan: Scan, time_s: float) -> None:
        if not 0 <= time_s - self._sampled_s <= _FORGET_S:
            self._offsets_deg.clear()
            self._disagrees, self._sampled_s = False, -np.inf
        by_horizon = scan.levelling.by_horizon
        if by_horizon and time_s - self._sampled_s >= _SAMPLE_EVERY_S:
            self._sampled_s = time_s
            self._offsets_deg.append(np.subtract(by_horizon, scan.levelling.attitude))
            usual_deg = np.abs(np.median(self._offsets_deg, axis=0))
            self._disagrees = len(self._offsets_deg) == _SAMPLES and bool((usual_deg > _MAX_LASTING_DEG).any())
