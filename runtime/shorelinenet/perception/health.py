"""Whether a picture can be trusted, judged from a thumbnail at a cost that does not grow with the frame."""

import cv2
import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.core.resize import is_same_shape
from shorelinenet.core.status import Fault, Status
from shorelinenet.geometry.attitude import LEVEL
from shorelinenet.perception.fixed_things import FixedThingCheck
from shorelinenet.perception.freezing import FreezeCheck
from shorelinenet.perception.visibility import THUMBNAIL_WH, TILES_WH, visibility_fault
from shorelinenet.scene.extraction import Scene, hull_cells

_FROZEN = Fault(Status.FROZEN, "picture is frozen")
_GRID_WH = 64, 48
_SHAPE_TOLERANCE = 0.01  # scaling to whole or even pixels changes a shape by less


class HealthCheck:
    """Give it every picture of one source, in order.

    Args:
        is_sequence: Whether each picture follows from the last. Only then can one be frozen, or a thing fixed in it.
        boat: Says where the horizon and the hull are. Without it, the lower half of the picture is judged.
    """

    def __init__(self, is_sequence: bool, boat: Boat | None = None) -> None:
        self._boat = boat
        self._freezing = FreezeCheck() if is_sequence else None
        self._fixed_things = FixedThingCheck() if is_sequence and boat else None
        self._keeps_shape = is_sequence and boat is not None
        self._first_wh: tuple[int, int] | None = None
        self._size_wh = 0, 0

    def fault(
        self, frame_bgr: np.ndarray, time_s: float, scene: Scene | None = None, has_sensor_noise: bool = True
    ) -> Fault | None:
        """What is wrong with the picture, if anything. Its `scene` says which part of it passes for water."""
        size_wh = frame_bgr.shape[1], frame_bgr.shape[0]
        if fault := self._change_of_shape(size_wh):
            return fault
        if size_wh != self._size_wh:
            self._lay_out(size_wh)
        # Single pixels, not averages, so that the sensor's noise stays as it is.
        thumbnail = cv2.resize(frame_bgr, THUMBNAIL_WH, interpolation=cv2.INTER_NEAREST)
        grey = cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY)
        is_frozen = has_sensor_noise and self._freezing is not None and self._freezing.is_frozen(grey, time_s)
        water = self._below_tiles if scene is None else _as_tiles(scene.navigable)
        if has_sensor_noise and (
            fault := visibility_fault(thumbnail, grey, water, self._below_tiles, self._hull_tiles)
        ):
            return fault
        if is_frozen:
            return _FROZEN
        return self._fixed_things.fault(grey, scene, self._below, time_s) if self._fixed_things and scene else None

    def _change_of_shape(self, size_wh: tuple[int, int]) -> Fault | None:
        """Another shape is another crop of the sensor, so the boat file's field of view no longer holds."""
        width, height = self._first_wh = self._first_wh or size_wh
        if not self._keeps_shape or is_same_shape(size_wh, (width, height), _SHAPE_TOLERANCE):
            return None
        return Fault(
            Status.UNREADABLE,
            f"picture changed shape from {width}x{height} to {size_wh[0]}x{size_wh[1]}: fix the camera's mode",
        )

    def _lay_out(self, size_wh: tuple[int, int]) -> None:
        """Find the cells that should show water, at this size."""
        columns, rows = _GRID_WH
        centres = (np.mgrid[:rows, :columns][::-1].reshape(2, -1).T + 0.5) / _GRID_WH
        below, hull = centres[:, 1] > 0.5, np.zeros((rows, columns), bool)
        if self._boat:
            below = self._boat.camera.on_water(centres * size_wh, size_wh, LEVEL)[1] > 0
            hull = hull if self._boat.hull is None else hull_cells(self._boat.hull, hull.shape)
        self._size_wh, self._below = size_wh, below.reshape(rows, columns) & ~hull
        self._below_tiles, self._hull_tiles = _as_tiles(self._below), _as_tiles(hull)


def _as_tiles(grid: np.ndarray) -> np.ndarray:
    """Each tile by its middle."""
    return cv2.resize(grid.view(np.uint8), TILES_WH, interpolation=cv2.INTER_LINEAR).view(bool)
