"""Calibration files: ROS camera_info and OpenCV YAML."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from shorelinenet.config.settings import plain, read_text
from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.lens import Lens

_IS_FISHEYE = {"plumb_bob": False, "rational_polynomial": False, "radtan": False, "equidistant": True, "fisheye": True}


def load_lens(path: Path) -> Lens:
    fields = _fields(path)

    def numbers(counts: tuple[int, ...], *names: str) -> np.ndarray:
        value = next((fields[_folded(name)] for name in names if _folded(name) in fields), None)
        if value is None:
            raise ShorelineError(f"{path} has no {names[0]}: add it, as in a ROS camera_info or OpenCV calibration")
        try:
            found = np.array(value["data"] if isinstance(value, dict) else value, float).ravel()
        except (KeyError, TypeError, ValueError):
            found = np.array([np.nan])
        if len(found) not in counts or not np.isfinite(found).all():
            wanted = " or ".join(map(str, counts))
            raise ShorelineError(f"{path}: {names[0]} must hold {wanted} number(s), with decimal points")
        return found

    fx, _, cx, _, fy, cy, *last_row = numbers((9,), "camera_matrix", "K").tolist()
    width, height = int(numbers((1,), "image_width", "width")[0]), int(numbers((1,), "image_height", "height")[0])
    if last_row != [0, 0, 1] or min(fx, fy) < 0.05 * width or not (1 < cx < width and 1 < cy < height):
        raise ShorelineError(
            f"{path}: camera_matrix does not fit a {width}x{height} image: "
            "it must read fx, 0, cx, 0, fy, cy, 0, 0, 1, in pixels"
        )
    distortion = numbers((0, 4, 5, 8, 12, 14), "distortion_coefficients", "D", "dist_coeffs", "dist_coeff")
    fisheye = _is_fisheye(fields, distortion, path)
    usable = 4 if fisheye else 8
    if distortion[usable:].any():
        raise ShorelineError(f"{path}: this lens model takes {usable} distortion coefficients: calibrate with no more")
    # OpenCV counts from the first pixel's centre.
    offset_xy = (cx + 0.5 - width / 2) / width, (cy + 0.5 - height / 2) / width
    return Lens((fx / width, fy / width), offset_xy, tuple(distortion[:usable].tolist()), fisheye, (width, height))


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def _fields(path: Path) -> dict[str, Any]:
    # OpenCV's `%YAML:1.0` is not YAML. The base loader reads past its tags, and builds nothing but strings and lists.
    text = re.sub(r"(?m)^%YAML.*", "", plain(read_text(path))).expandtabs(2)
    try:
        document = next(yaml.load_all(text, yaml.BaseLoader), None)
    except yaml.YAMLError as error:
        raise ShorelineError(f"{path} is not valid YAML: {' '.join(str(error).split())[:200]}") from None
    if not isinstance(document, dict):
        raise ShorelineError(f"{path} is not a calibration: give a ROS camera_info or OpenCV file in YAML")
    return {_folded(key): value for key, value in document.items()}


def _is_fisheye(fields: dict[str, Any], distortion: np.ndarray, path: Path) -> bool:
    if model := str(fields.get("distortionmodel", "")).lower():
        if model not in _IS_FISHEYE:
            raise ShorelineError(f"{path}: distortion_model {model} is not one of {', '.join(_IS_FISHEYE)}")
        return _IS_FISHEYE[model]
    if "fisheyemodel" in fields:  # as OpenCV's calibration tutorial writes it
        return str(fields["fisheyemodel"]).lower() in ("1", "true")
    if len(distortion) == 4:
        raise ShorelineError(
            f"{path}: four distortion coefficients fit two lens models: add the line "
            "'distortion_model: equidistant' for a fisheye, or 'distortion_model: plumb_bob'"
        )
    return False
