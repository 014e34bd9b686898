"""From the water's edge in pixels to bearings and ranges."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from shorelinenet.config.boat import BEST_LEVELLING_RAD, SCAN_ERROR_SHARE, Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.attitude import LEVEL, Attitude
from shorelinenet.geometry.mounted_camera import wrapped_deg
from shorelinenet.navigation.scan import SCAN_BEARINGS_DEG
from shorelinenet.navigation.waterline import cell_size_wh, find_waterline
from shorelinenet.scene.extraction import Scene, hull_cells

_NULL_ERROR_SHARE = 1 / 3  # a range that one cell changes by more than this is not given
_ROCKING_ALLOWANCE_RAD = 0.05  # so that the scan's end stays in view as the bow dips
_CLOSE_HEIGHTS = 10  # a range, in camera heights. Further off, the bow's edge hides nothing that could touch it
_REMEMBERED_VIEWS = 1024  # whole degrees of roll and pitch


class Returns(NamedTuple):
    """Points on the water's edge. The range is infinite at and above the horizon."""

    bearings_deg: np.ndarray
    ranges_m: np.ndarray
    owners: np.ndarray  # as in `Waterline`
    under_bow: np.ndarray  # nearer than its range says, by nobody knows how much


class Ranger:
    """Measures scenes of one size."""

    def __init__(self, boat: Boat, scene: Scene) -> None:
        self._camera, self._size_wh, self._grid_shape = boat.camera, scene.size_wh, scene.navigable.shape
        self._camera.lens.check_size(scene.size_wh)
        self._hull = None if boat.hull is None else hull_cells(boat.hull, self._grid_shape)
        width, height_m = scene.size_wh[0], self._camera.height_m
        self._cell_rad = np.maximum(cell_size_wh(scene), 1) / width / self._camera.lens.focal_xy
        swamped_m = height_m / max(self._cell_rad[1], BEST_LEVELLING_RAD)
        self.null_beyond_m = _NULL_ERROR_SHARE * swamped_m
        # A camera that looks steeply down sees no further than its top edge.
        top_dip = self._camera.on_water(np.array([[width / 2, 0]]), scene.size_wh, LEVEL)[1][0]
        top_m = height_m / max(top_dip + _ROCKING_ALLOWANCE_RAD, 1e-9)
        self.max_range_m = min(boat.max_range_m, round(float(min(SCAN_ERROR_SHARE * swamped_m, top_m)), 1))
        if self.max_range_m <= boat.min_range_m:
            raise ShorelineError(
                f"this camera can range only to {self.max_range_m:g} m, less than min_range_m: "
                "mount it higher, point it nearer the horizon or use larger frames"
            )
        turn = np.radians(SCAN_BEARINGS_DEG)
        rim = np.column_stack([np.cos(turn), np.sin(turn)]) * self.max_range_m
        self._in_view_at = lru_cache(_REMEMBERED_VIEWS)(self._find_view)
        self._probes = np.column_stack([np.vstack([rim, 0.6 * rim]), np.full(2 * len(rim), height_m)])

    def fits(self, scene: Scene) -> bool:
        return (scene.size_wh, scene.navigable.shape) == (self._size_wh, self._grid_shape)

    def returns(self, scene: Scene, boxes: np.ndarray, attitude: Attitude) -> Returns:
        points_xy, owners, cut_off = find_waterline(scene, boxes, self._hull)
        # A box that smaller ones cover has no points of its own: it gets the middle of its foot.
        if len(bare := (np.bincount(owners + 1, minlength=len(boxes) + 1)[1:] == 0).nonzero()[0]):
            points_xy = np.vstack([points_xy, np.column_stack([boxes[bare, ::2].mean(axis=1), boxes[bare, 3]])])
            owners, cut_off = np.append(owners, bare), np.append(cut_off, np.zeros(len(bare), bool))
        bearings_deg, dips = self._camera.on_water(points_xy, self._size_wh, attitude)
        ranges_m = np.divide(self._camera.height_m, dips, out=np.full(len(dips), np.inf), where=dips > 0)
        # A bank that leaves by a corner of the frame is passing, not closing.
        ahead = np.abs(points_xy[:, 0] / self._size_wh[0] - 0.5) < 0.25
        under_bow = cut_off & ahead & (dips > 1 / _CLOSE_HEIGHTS)
        return Returns(bearings_deg, ranges_m, owners, under_bow)

    def locate(self, returns: Returns, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For each obstacle, the bearing of its waterline's middle and the range to its nearest point."""
        owned = returns.owners >= 0
        owners, ranges_m = returns.owners[owned], returns.ranges_m[owned]
        nearest_m = np.full(count, np.inf)
        np.minimum.at(nearest_m, owners, ranges_m)
        # Higher up, a box also holds the shore behind its obstacle.
        low = ranges_m <= 2 * nearest_m[owners]
        off_axis_deg = wrapped_deg(returns.bearings_deg[owned][low] - self._camera.yaw_deg)
        left, right = np.full(count, np.inf), np.full(count, -np.inf)
        np.minimum.at(left, owners[low], off_axis_deg)
        np.maximum.at(right, owners[low], off_axis_deg)
        return wrapped_deg((left + right) / 2 + self._camera.yaw_deg), nearest_m

    def spans(self, boxes: np.ndarray, attitude: Attitude) -> tuple[np.ndarray, np.ndarray]:
        """The bearing of each box's foot, and half of its width, in degrees."""
        corners_deg = self._camera.on_water(boxes[:, [0, 3, 2, 3]].reshape(-1, 2), self._size_wh, attitude)[0]
        half_deg = wrapped_deg(corners_deg[1::2] - corners_deg[::2]) / 2
        return wrapped_deg(corners_deg[::2] + half_deg), np.abs(half_deg)

    def nearest(self, bearings_deg: np.ndarray, ranges_m: np.ndarray) -> np.ndarray:
        """The least range at each of the scan's bearings."""
        close = ranges_m < self.null_beyond_m
        bearings_deg, ranges_m = bearings_deg[close], ranges_m[close]
        # Close by, a cell spans more than a degree, and must leave no gaps.
        half_deg = np.degrees(self._cell_rad[0] / 2) * np.minimum(1 + self._camera.height_m / ranges_m, 3)
        nearest_m = np.full(len(SCAN_BEARINGS_DEG), np.inf)
        edges_deg = np.concatenate([bearings_deg - half_deg, bearings_deg, bearings_deg + half_deg])
        beams = np.rint(edges_deg - SCAN_BEARINGS_DEG[0]).astype(int) % len(nearest_m)
        np.minimum.at(nearest_m, beams, np.concatenate([ranges_m] * 3))
        return nearest_m

    def in_view(self, attitude: Attitude) -> np.ndarray:
        """The scan's bearings along which the water shows out to the full range. Do not change the array."""
        return self._in_view_at(Attitude(round(attitude.roll_deg), round(attitude.pitch_deg)))

    def _find_view(self, attitude: Attitude) -> np.ndarray:
        shares = self._camera.in_frame(self._probes, self._size_wh, attitude) / self._size_wh
        visible = ((shares >= 0) & (shares < 1)).all(axis=1)
        if self._hull is not None:
            column, row = (shares[visible] * self._grid_shape[::-1]).astype(int).T
            visible[visible] = ~self._hull[row, column]
        return visible.reshape(2, -1).all(axis=0)
