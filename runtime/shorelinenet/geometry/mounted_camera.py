"""A camera above flat water.

Axes and signs are the autopilot's: x forward, y to starboard, z down; pitch is positive up, roll is positive
starboard down, and yaw and bearings run clockwise. The level frame points where the bow does, but never tilts.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shorelinenet.geometry.attitude import LEVEL, Attitude, rotation
from shorelinenet.geometry.lens import Lens


def wrapped_deg(angles_deg: np.ndarray) -> np.ndarray:
    return angles_deg - 360 * np.floor(angles_deg / 360 + 0.5)


@dataclass(frozen=True)
class MountedCamera:
    lens: Lens
    height_m: float
    roll_deg: float = 0.0
    pitch_deg: float = 0.0
    yaw_deg: float = 0.0
    latency_s: float = 0.0  # from the exposure until the frame reaches this computer

    def to_level(self, attitude: Attitude = LEVEL) -> np.ndarray:
        """Takes the lens's directions into the level frame."""
        return rotation(*attitude) @ self._to_boat

    @cached_property
    def _to_boat(self) -> np.ndarray:
        return rotation(self.roll_deg, self.pitch_deg, self.yaw_deg)

    def attitude(self, down: np.ndarray) -> Attitude:
        """How the boat leans, if `down` is the lens's direction of gravity."""
        x, y, z = self.to_level() @ down
        return Attitude(math.degrees(math.atan2(y, z)), math.degrees(math.atan2(-x, math.hypot(y, z))))

    def on_water(
        self, points_xy: np.ndarray, size_wh: tuple[int, int], attitude: Attitude
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's bearing in degrees, and its dip: the tangent of its angle below the horizon, height / range."""
        x, y, z = self.to_level(attitude) @ self.lens.rays(points_xy, size_wh).T
        return np.degrees(np.arctan2(y, x)), z / np.maximum(np.sqrt(x * x + y * y), 1e-9)

    def in_frame(self, places_xyz: np.ndarray, size_wh: tuple[int, int], attitude: Attitude) -> np.ndarray:
        """The pixels that show [points, 3] places, given in metres from the camera in the level frame."""
        return self.lens.pixels(places_xyz @ self.to_level(attitude), size_wh)
