"""Writing a boat down, so that its folder is enough to load it again."""

import math
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.config.editing import toml_value
from shorelinenet.core.images import read_image
from shorelinenet.geometry.lens import Lens

_CALIBRATION, _HULL = "calibration.yaml", "hull.png"


def boat_files(boat: Boat, name: str) -> dict[str, bytes]:
    """The contents, by file name, of a boat file and of the calibration and mask that it names.

    They are written from the values alone, because the user's comments may hold a camera's password.

    Args:
        boat: From a file, or made in code.
        name: What to call the boat file.
    """
    files = {}
    tables: dict[str, dict[str, Any]] = msgspec.to_builtins(boat.keys) if boat.keys else _tables_of(boat)
    camera, lens = tables["camera"], boat.camera.lens
    if lens.calibrated_wh:
        camera["calibration"] = _CALIBRATION
        files[_CALIBRATION] = _camera_info(lens, *lens.calibrated_wh).encode()
    else:
        camera["hfov_deg"] = round(math.degrees(2 * math.atan(0.5 / lens.focal_xy[0])), 9)
    if boat.hull is not None and "polygon" not in tables["hull"]:
        # The user's own picture, where there is one: `boat.hull` has its margin already.
        picture = read_image(Path(boat.keys.hull.mask)) if boat.keys else boat.hull.astype(np.uint8) * 255
        tables["hull"]["mask"] = _HULL
        files[_HULL] = cv2.imencode(".png", picture)[1].tobytes()
    sections = (
        f"[{table}]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in values.items())
        for table, values in tables.items()
        if values
    )
    return files | {name: "\n".join(sections).encode()}


def _tables_of(boat: Boat) -> dict[str, dict[str, Any]]:
    """What ranging depends on, for a boat that has no file."""
    mount = ("height_m", "pitch_deg", "roll_deg", "yaw_deg", "latency_s")
    return {
        "camera": {key: getattr(boat.camera, key) for key in mount},
        "hull": {},
        "scan": {"min_range_m": boat.min_range_m, "max_range_m": boat.range_limit_m},
    }


def _camera_info(lens: Lens, width: int, height: int) -> str:
    fx, fy = (focal * width for focal in lens.focal_xy)
    # OpenCV counts from the first pixel's centre.
    cx = lens.centre_offset_xy[0] * width + width / 2 - 0.5
    cy = lens.centre_offset_xy[1] * width + height / 2 - 0.5
    pinhole_model = "rational_polynomial" if len(lens.distortion) > 5 else "plumb_bob"
    return (
        f"image_width: {width}\n"
        f"image_height: {height}\n"
        f"camera_matrix: {{rows: 3, cols: 3, data: {[fx, 0, cx, 0, fy, cy, 0, 0, 1]}}}\n"
        f"distortion_model: {'equidistant' if lens.fisheye else pinhole_model}\n"
        f"distortion_coefficients: {{rows: 1, cols: {len(lens.distortion)}, data: {list(lens.distortion)}}}\n"
    )
