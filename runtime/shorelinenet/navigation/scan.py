"""The free range in each direction."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from shorelinenet.geometry.attitude import LEVEL, Attitude

SCAN_BEARINGS_DEG = np.arange(-180.0, 180.0)
SCAN_BEARINGS_DEG.flags.writeable = False

AttitudeSource = Literal["autopilot", "horizon", "assumed"]


@dataclass(frozen=True, eq=False)
class Scan:
    """Free range by bearing, clockwise from the bow. +inf is clear to `max_range_m`; NaN is out of view."""

    bearings_deg: np.ndarray
    ranges_m: np.ndarray
    min_range_m: float
    max_range_m: float
    attitude: Attitude = LEVEL  # the roll and pitch that the ranges rest on
    attitude_source: AttitudeSource = "assumed"
