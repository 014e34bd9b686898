"""Where the boat is and where it points, and all that an autopilot says about one moment."""

import math
from typing import NamedTuple

import numpy as np

from shorelinenet.geometry.attitude import Attitude

_METRES_PER_DEGREE = 111_319.5  # along the equator; within 1 % along any meridian


class Pose(NamedTuple):
    """The boat's place on the Earth."""

    latitude_deg: float
    longitude_deg: float
    heading_deg: float  # of the bow, clockwise from true north
    accuracy_m: float = 1.0  # of the position, as the satellite receiver estimates it

    def offset_to(self, other: "Pose") -> np.ndarray:
        """How many metres north and east of this pose `other` lies. It is meant for distances under a kilometre."""
        north_deg = other.latitude_deg - self.latitude_deg
        east_deg = math.remainder(other.longitude_deg - self.longitude_deg, 360)
        return _METRES_PER_DEGREE * np.array([north_deg, east_deg * math.cos(math.radians(self.latitude_deg))])

    def carried_to(self, other: "Pose", points_m: np.ndarray) -> np.ndarray:
        """Where fixed points lie once the boat is at `other`.

        Args:
            other: The boat's later pose.
            points_m: [points, 2] metres forward and to starboard of the boat at this pose.

        Returns:
            The same points, in metres forward and to starboard of the boat at `other`.
        """
        north_east_m = points_m @ self._axes()
        return (north_east_m - self.offset_to(other)) @ other._axes().T

    def _axes(self) -> np.ndarray:
        """The directions of the bow and of starboard, each as north and east."""
        cos, sin = math.cos(math.radians(self.heading_deg)), math.sin(math.radians(self.heading_deg))
        return np.array([[cos, sin], [-sin, cos]])


class BoatState(NamedTuple):
    """What the autopilot said about one moment. Whatever it did not say is None."""

    attitude: Attitude | None = None
    pose: Pose | None = None
    mode: str | None = None  # such as "AUTO"
    armed: bool | None = None
