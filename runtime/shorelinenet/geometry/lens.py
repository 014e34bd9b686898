"""Between pixels and directions, by OpenCV's pinhole and fisheye models.

Directions are unit vectors: x along the optical axis, y to the right, z down.
Pixel coordinates start at the frame's top left corner, so the first pixel's centre is (0.5, 0.5).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.resize import is_same_shape


@dataclass(frozen=True)
class Lens:
    """Lengths are in frame widths, so that one lens serves every resolution."""

    focal_xy: tuple[float, float]
    centre_offset_xy: tuple[float, float] = (0.0, 0.0)  # of the optical axis from the frame's middle
    distortion: tuple[float, ...] = ()  # in OpenCV's order
    fisheye: bool = False
    calibrated_wh: tuple[int, int] | None = None

    @classmethod
    def from_hfov(cls, hfov_deg: float) -> "Lens":
        focal = 0.5 / math.tan(math.radians(hfov_deg) / 2)
        return cls((focal, focal))

    def check_size(self, size_wh: tuple[int, int]) -> None:
        """A frame of another shape is a crop, and nothing says of which part."""
        width, height = self.calibrated_wh or size_wh
        if not is_same_shape(size_wh, (width, height)):
            raise ShorelineError(
                f"the frames are {size_wh[0]}x{size_wh[1]}, but the camera was calibrated at {width}x{height}: "
                "capture at that shape, or calibrate at this one"
            )

    def rays(self, points_xy: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
        """The direction that each of [points, 2] pixels looks in, as [points, 3]."""
        focal, centre = self._in_pixels(size_wh)
        seen_x, seen_y = (points_xy[:, 0] - centre[0]) / focal[0], (points_xy[:, 1] - centre[1]) / focal[1]
        if not self.fisheye and not any(self.distortion):
            forward = 1 / np.sqrt(1 + seen_x * seen_x + seen_y * seen_y)
            return np.array([forward, seen_x * forward, seen_y * forward]).T
        angles, radii = self._radial_table
        x, y = seen_x, seen_y
        for remaining in range(3 if self._has_tangential else 0, -1, -1):
            radius = np.maximum(np.sqrt(x * x + y * y), 1e-12)
            angle = np.interp(radius, radii, angles)
            scale = np.sin(angle) / radius
            rays = np.array([np.cos(angle), x * scale, y * scale]).T
            if remaining:
                shift_x, shift_y = self._tangential(rays)
                x, y = seen_x - shift_x, seen_y - shift_y
        return rays

    def pixels(self, rays: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
        """Where each of [points, 3] directions is seen; NaN for those that the lens cannot see."""
        focal, centre = self._in_pixels(size_wh)
        sideways = np.maximum(np.hypot(rays[:, 1], rays[:, 2]), 1e-12)
        radius = np.interp(np.arctan2(sideways, rays[:, 0]), *self._radial_table, right=np.nan)
        seen = rays[:, 1:] * (radius / sideways)[:, None]
        if self._has_tangential:
            seen += np.stack(self._tangential(rays), axis=1)
        return seen * focal + centre

    def _in_pixels(self, size_wh: tuple[int, int]) -> tuple[tuple[float, float], tuple[float, float]]:
        """The focal lengths and the optical centre."""
        (width, height), (focal_x, focal_y), (offset_x, offset_y) = size_wh, self.focal_xy, self.centre_offset_xy
        return (focal_x * width, focal_y * width), (offset_x * width + width / 2, offset_y * width + height / 2)

    @cached_property
    def _radial_table(self) -> tuple[np.ndarray, np.ndarray]:
        """Radius by angle off the axis, up to where a fitted polynomial folds back on itself."""
        angles = np.radians(np.linspace(0, 130 if self.fisheye else 85, 2048))
        k = np.pad(self.distortion, (0, 8 - len(self.distortion)))
        if self.fisheye:
            radii = angles * np.polyval([*k[3::-1], 1], angles**2)
        else:
            squared = np.tan(angles) ** 2
            radii = np.tan(angles) * np.polyval([k[4], k[1], k[0], 1], squared) / np.polyval([*k[:4:-1], 1], squared)
        rising = np.logical_and.accumulate(np.diff(radii, prepend=-1) > 0)
        return angles[rising], radii[rising]

    @property
    def _has_tangential(self) -> bool:
        return not self.fisheye and any(self.distortion[2:4])

    def _tangential(self, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p1, p2 = self.distortion[2:4]
        x, y = rays[:, 1:].T / np.maximum(rays[:, 0], 1e-3)
        return 2 * p1 * x * y + p2 * (3 * x * x + y * y), p1 * (x * x + 3 * y * y) + 2 * p2 * x * y
