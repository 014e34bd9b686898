"""The free range in each direction."""

from dataclasses import dataclass, field

import numpy as np

from shorelinenet.geometry.attitude import Attitude
from shorelinenet.navigation.levelling import AttitudeSource, Levelling

SCAN_BEARINGS_DEG = np.arange(-180.0, 180.0)
SCAN_BEARINGS_DEG.flags.writeable = False


@dataclass(frozen=True, eq=False)
class Scan:
    """Free range by bearing, clockwise from the bow. +inf is clear to `max_range_m`; NaN is out of view."""

    bearings_deg: np.ndarray
    ranges_m: np.ndarray
    min_range_m: float
    max_range_m: float
    levelling: Levelling = field(default_factory=Levelling)
    height_m: float = 1.0  # of the camera

    @property
    def attitude(self) -> Attitude:
        """The roll and pitch that the ranges rest on."""
        return self.levelling.attitude

    @property
    def attitude_source(self) -> AttitudeSource:
        """Where they came from."""
        return self.levelling.source

    def bounds_m(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each range can be, where the pitch is only assumed."""
        lower_rad, higher_rad = np.radians(self.levelling.pitch_doubt_deg)
        dips_rad = np.arctan2(self.height_m, np.minimum(self.ranges_m, self.max_range_m))
        at_least_m = self.height_m / np.tan(np.minimum(dips_rad + lower_rad, np.pi / 2))
        at_most_m = self.height_m / np.tan(np.maximum(dips_rad - higher_rad, 1e-9))
        return np.minimum(at_least_m, self.ranges_m), np.maximum(at_most_m, self.ranges_m)
