"""The nearest thing in a scan, and where it is in a sailor's words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.mounted_camera import MountedCamera

_ON_CENTRE_LINE_DEG = 2  # about what a mount's yaw is known to


class Nearest(NamedTuple):
    range_m: float
    bearing_deg: float  # clockwise from the bow, from -180 to 180

    def __str__(self) -> str:
        """Such as "4.0 m, 30° to port"."""
        off_bow_deg = abs(self.bearing_deg)
        if off_bow_deg <= _ON_CENTRE_LINE_DEG:
            side = "dead ahead"
        elif off_bow_deg >= 180 - _ON_CENTRE_LINE_DEG:
            side = "astern"
        else:
            side = f"{off_bow_deg:.0f}° to {'starboard' if self.bearing_deg > 0 else 'port'}"
        return f"{self.range_m:.{int(self.range_m < 10)}f} m, {side}"

    def in_frame(self, camera: MountedCamera, size_wh: tuple[int, int], attitude: Attitude) -> np.ndarray | None:
        """Its place on the water as shares of the frame's width and height, or None if it is out of the picture."""
        bearing_rad = math.radians(self.bearing_deg)
        place_m = [self.range_m * math.cos(bearing_rad), self.range_m * math.sin(bearing_rad), camera.height_m]
        shares = camera.in_frame(np.array([place_m]), size_wh, attitude)[0] / size_wh
        return shares if ((shares >= 0) & (shares <= 1)).all() else None


def nearest_in(bearings_deg: Sequence[float], ranges_m: Sequence[float], max_range_m: float) -> Nearest | None:
    """The nearest point of a scan as its JSON record gives it, or None if all is clear to `max_range_m`."""
    least_m = min(ranges_m, default=max_range_m)
    if least_m >= max_range_m:
        return None
    equally_near = np.flatnonzero(np.equal(ranges_m, least_m))
    return Nearest(least_m, bearings_deg[equally_near[len(equally_near) // 2]])
