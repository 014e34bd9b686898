"""The boat file: where the camera sits, what it sees of the boat itself, and how far to trust it."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.config.settings import Table, parse_toml, read_text
from shorelinenet.core.images import read_image
from shorelinenet.geometry.lens import Lens
from shorelinenet.geometry.mounted_camera import MountedCamera

# The scan ends where an error of one cell of the network's grid changes a range by this share.
SCAN_ERROR_SHARE = 0.25
_NOMINAL_GRID_COLUMNS = 256
BEST_LEVELLING_RAD = 0.003  # a long lens does not know the boat's pitch any better
_MAX_MAVLINK_RANGE_M = 600.0
_POLYGON_RASTER_PX = 1024
_MAX_HULL_SHARE = 0.6
_HULL_MARGIN_SHARE = 0.012  # of the frame

_KEYS = {
    "camera": ["height_m", "hfov_deg", "calibration", "pitch_deg", "roll_deg", "yaw_deg", "latency_s"],
    "hull": ["polygon", "frame_size", "mask"],
    "scan": ["min_range_m", "max_range_m"],
    "mavlink": ["when_blind"],
    "ros2": ["frame_id"],
}


@dataclass(frozen=True, eq=False)
class Boat:
    camera: MountedCamera
    hull: np.ndarray | None = field(default=None, repr=False)  # covers the frame; true on the boat itself
    min_range_m: float = 0.5
    range_limit_m: float = _MAX_MAVLINK_RANGE_M
    block_when_blind: bool = True
    ros2_frame_id: str = "base_link"

    @property
    def max_range_m(self) -> float:
        """How far the scan reaches, unless the frames or the model are coarser than usual."""
        cell_rad = max(1 / (self.camera.lens.focal_xy[1] * _NOMINAL_GRID_COLUMNS), BEST_LEVELLING_RAD)
        return min(round(SCAN_ERROR_SHARE * self.camera.height_m / cell_rad, 1), self.range_limit_m)


def load_boat(path: str | Path) -> Boat:
    path = Path(path)
    document = parse_toml(read_text(path), path)
    for name, keys in _KEYS.items():
        if stray := [key for key in keys if key in document]:
            raise Table(path, name, {}, keys).error(f"is missing above {stray[0]}: add that line")
    Table(path, "", document, list(_KEYS))
    camera, hull, scan, mavlink, ros2 = (Table(path, name, document.get(name, {}), _KEYS[name]) for name in _KEYS)
    boat = Boat(
        _camera(camera),
        _hull(hull),
        scan.number("min_range_m", 0.05, 50, "metres", Boat.min_range_m),
        scan.number("max_range_m", 1, _MAX_MAVLINK_RANGE_M, "metres", Boat.range_limit_m),
        mavlink.text("when_blind", "block", ("block", "silence")) == "block",
        ros2.text("frame_id", Boat.ros2_frame_id),
    )
    if boat.min_range_m >= boat.max_range_m:
        raise scan.error(f"min_range_m must be less than the {boat.max_range_m:g} m that the scan reaches")
    return boat


def _camera(table: Table) -> MountedCamera:
    height_m = table.number("height_m", 0.1, 20, "metres above the water")
    if ("hfov_deg" in table.values) == ("calibration" in table.values):
        raise table.error("needs either hfov_deg or a calibration file, and not both")
    if "calibration" in table.values:
        from shorelinenet.config.calibration import load_lens  # YAML is slow to import

        lens = load_lens(table.file("calibration"))
    else:
        lens = Lens.from_hfov(table.number("hfov_deg", 10, 140, "degrees (a wider lens needs a calibration file)"))
    return MountedCamera(
        lens,
        height_m,
        table.number("roll_deg", -45, 45, "degrees", 0),
        table.number("pitch_deg", -60, 45, "degrees", 0),
        table.number("yaw_deg", -180, 360, "degrees", 0),
        table.number("latency_s", 0, 0.9, "seconds", 0),
    )


def _hull(table: Table) -> np.ndarray | None:
    if not table.values:
        return None
    if ("mask" in table.values) == ("polygon" in table.values):
        raise table.error("needs either a polygon or a mask, and not both")
    hull = _painted_hull(table) if "mask" in table.values else _polygon_hull(table)
    if not 0 < hull.mean() <= _MAX_HULL_SHARE or hull[: (len(hull) + 1) // 2].mean() > _MAX_HULL_SHARE:
        raise table.error(
            f"covers {hull.mean():.0%} of the frame: mark the boat alone (in a mask, white on black; "
            "in a polygon, with y counted from the top)"
        )
    # The network's edge is a cell or two off, and a sliver of bow outside the mask would stop the boat for good.
    margin = np.ones([2 * round(_HULL_MARGIN_SHARE * side) + 1 for side in hull.shape], np.uint8)
    return cv2.dilate(hull.view(np.uint8), margin) > 0


def _painted_hull(table: Table) -> np.ndarray:
    levels = read_image(table.file("mask")).max(axis=2)
    share = levels / max(levels.max(), 1)
    if np.mean((share > 0.2) & (share < 0.8)) > 0.03:
        raise table.error("mask has more than two shades: paint the boat white and all the rest black")
    return share > 0.5


def _polygon_hull(table: Table) -> np.ndarray:
    try:
        size_wh = np.array(table.values.get("frame_size", [1, 1]), float).reshape(2)
        corners = np.array(table.values["polygon"], float)
        if corners.ndim != 2 or corners.shape[1] != 2 or len(corners) < 3 or not (size_wh > 0).all():
            raise ValueError
    except (TypeError, ValueError):
        raise table.error("polygon needs three or more [x, y] corners, and frame_size is [width, height]") from None
    corners /= size_wh
    if not ((corners >= 0) & (corners <= 1)).all():
        raise table.error("polygon leaves the frame: give fractions from 0 to 1, or pixels and frame_size = [w, h]")
    hull = np.zeros((_POLYGON_RASTER_PX, _POLYGON_RASTER_PX), np.uint8)
    cv2.fillPoly(hull, [np.rint(corners * _POLYGON_RASTER_PX).astype(np.int32)], (1,))
    return hull > 0
