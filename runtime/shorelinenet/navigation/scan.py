"""The free range in each direction."""

from dataclasses import dataclass

import numpy as np

SCAN_BEARINGS_DEG = np.arange(-180.0, 180.0)
SCAN_BEARINGS_DEG.flags.writeable = False


@dataclass(frozen=True, eq=False)
class Scan:
    """Free range by bearing, clockwise from the bow. +inf is clear to `max_range_m`; NaN is out of view."""

    bearings_deg: np.ndarray
    ranges_m: np.ndarray
    min_range_m: float
    max_range_m: float
    attitude_source: str = "assumed"  # or "autopilot" or "horizon": how roll and pitch were known
