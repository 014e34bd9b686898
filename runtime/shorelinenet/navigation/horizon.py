"""What the far edge of the water says about which way is down."""

import math
from functools import cached_property

import numpy as np

from shorelinenet.geometry.lens import Lens
from shorelinenet.navigation.waterline import cell_size_wh
from shorelinenet.scene.extraction import Scene

_COLUMNS = 64  # or a few more, sampled evenly across the frame
_MIN_COLUMNS = 12  # a fifth of the width: a shorter line gives no roll
_MIN_TOLERANCE_RAD = 0.002  # a line fits to within a cell, but waves raise even a long lens's horizon by this much
_MIN_ON_LINE_SHARE = 0.6
_MAX_BEYOND_SHARE, _BEYOND_TOLERANCES = 0.1, 3
_CLEAR_SKY_SHARE = 1 / 8  # of the height, above the horizon. Higher up, an awning or a fisheye's rim does no harm
_HIGHEST_SHARE = 0.2  # of the columns: enough to pass over stray water in the trees


class FarEdge:
    """Where the water ends and the sky begins, in evenly spread columns, as directions of the lens."""

    def __init__(self, scene: Scene, lens: Lens) -> None:
        rows, columns = scene.navigable.shape
        step = max(columns // _COLUMNS, 1)
        sampled = np.s_[step // 2 :: step]
        top = scene.top_rows[sampled]
        above = np.s_[: max(top.max(), 1), sampled]
        is_sky = (scene.margins.sky[above] > 0) & (scene.margins.water[above] <= 0)
        row_ends = np.arange(1, len(is_sky) + 1, dtype=np.int16)[:, None]
        row_ends = row_ends * (row_ends <= top.astype(np.int16))
        sky_ends = (row_ends * is_sky).max(axis=0)  # 0 in a column without sky
        other_ends = (row_ends * ~is_sky).max(axis=0)

        cell_wh, x = cell_size_wh(scene), np.arange(0.5, columns)[sampled]
        points_xy = np.array([np.concatenate([x, x]), np.concatenate([scene.edge_rows[sampled], sky_ends])]).T * cell_wh
        rays = lens.rays(points_xy, scene.size_wh)
        water_rays, self._sky_rays = rays[: len(x)], rays[len(x) :]
        self._water_rays = water_rays[top < rows]
        self._edge_rays = water_rays[(top > 0) & (top < rows)]  # where the water ends inside the frame
        clear_from = np.maximum(top - int(_CLEAR_SKY_SHARE * rows), 0)
        self._open_rays = water_rays[(top > 0) & (top < rows) & (other_ends <= clear_from)]
        self._tolerance_rad = max(cell_wh[1] / (lens.focal_xy[1] * scene.size_wh[0]), _MIN_TOLERANCE_RAD)

    @cached_property
    def horizon(self) -> np.ndarray | None:
        """The directions to the true horizon, where it shows: water under nothing but sky, in a straight line."""
        return self._farthest_line(self._open_rays)

    def far_shore(self) -> np.ndarray | None:
        """The directions to the farthest stretch of shoreline, or failing a straight one, to its highest points."""
        if len(self._edge_rays) < _MIN_COLUMNS:
            return None
        if (line := self._farthest_line(self._edge_rays)) is not None:
            return line
        return self._edge_rays[np.argsort(self._edge_rays[:, 2] / self._edge_rays[:, 0])[: _MIN_COLUMNS // 2]]

    def water_elevation_deg(self, down: np.ndarray) -> float:
        """How far above the horizon the farthest water lies, if `down` is gravity. Real water gives 0 or less."""
        if len(self._water_rays) < _MIN_COLUMNS:
            return -90.0
        return _elevation_deg(self._water_rays, down, 1 - _HIGHEST_SHARE)

    def sky_elevation_deg(self, down: np.ndarray, share: float) -> float:
        """The elevation down to which the sky reaches in `share` of the columns. Real sky gives 0 or more."""
        return _elevation_deg(self._sky_rays, down, share)

    def _farthest_line(self, candidates: np.ndarray) -> np.ndarray | None:
        if len(candidates) < _MIN_COLUMNS:
            return None
        half = len(candidates) // 2
        left, right = candidates[:half], candidates[-half:]
        # The cross product, written out, as NumPy's takes longer than all the rest.
        downs = left[:, [1, 2, 0]] * right[:, [2, 0, 1]] - left[:, [2, 0, 1]] * right[:, [1, 2, 0]]
        downs /= np.sqrt((downs * downs).sum(axis=1, keepdims=True))
        fits = np.abs(downs @ candidates.T) < self._tolerance_rad
        on_line = candidates[fits[fits.sum(axis=1).argmax()]]
        if len(on_line) < max(_MIN_COLUMNS, _MIN_ON_LINE_SHARE * len(candidates)):
            return None
        # No water lies above the horizon. A line with water beyond it is a pale wall, or mirrored sky.
        beyond = self._edge_rays @ down_from(on_line) < -_BEYOND_TOLERANCES * self._tolerance_rad
        return on_line if np.count_nonzero(beyond) <= _MAX_BEYOND_SHARE * len(beyond) else None


def down_from(horizon: np.ndarray) -> np.ndarray:
    """The lens's direction of gravity, given its directions to the horizon."""
    normal = np.linalg.eigh(horizon.T @ horizon)[1][:, 0]
    return normal if normal[2] > 0 else -normal


def _elevation_deg(rays: np.ndarray, down: np.ndarray, quantile: float) -> float:
    """As the pitch that would bring a direction on to the horizon."""
    slopes = np.sort(-(rays @ down) / np.maximum(rays[:, 0], 0.1))
    return math.degrees(math.atan(slopes[int(quantile * len(slopes))]))
