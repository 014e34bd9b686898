"""Calibration files: ROS camera_info, and OpenCV's YAML and XML."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from shorelinenet.config.settings import MAX_BYTES, plain, read_text
from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.lens import Lens

_IS_FISHEYE = {"plumb_bob": False, "rational_polynomial": False, "radtan": False, "equidistant": True, "fisheye": True}
_MAX_DEPTH = 20  # of lists within lists; a calibration has three


def load_lens(path: Path) -> Lens:
    """The lens that the calibration file at `path` describes, or a ShorelineError that says what it lacks."""
    return lens_from(_fields(path), path)


def lens_from(calibration: Mapping[str, Any], source: object) -> Lens:
    """The lens that a calibration's fields describe.

    Args:
        calibration: Fields by their names in ROS or OpenCV, such as width, height, distortion_model, k and d.
        source: Names the file or topic in a message.
    """
    fields = {_folded(key): value for key, value in calibration.items()}

    def numbers(counts: tuple[int, ...], *names: str) -> np.ndarray:
        value = next((fields[_folded(name)] for name in names if _folded(name) in fields), None)
        if value is None:
            raise ShorelineError(f"{source} has no {names[0]}: add it, as in a ROS camera_info or OpenCV calibration")
        try:
            found = np.array(value["data"] if isinstance(value, dict) else value, float).ravel()
        except (KeyError, TypeError, ValueError):
            found = np.array([np.nan])
        if len(found) not in counts or not np.isfinite(found).all():
            wanted = " or ".join(map(str, counts))
            raise ShorelineError(f"{source}: {names[0]} must hold {wanted} number(s), with decimal points")
        return found

    fx, _, cx, _, fy, cy, *last_row = numbers((9,), "camera_matrix", "K").tolist()
    if not fields.keys() & {"imagewidth", "width"} and fields.keys() & {"cameraresolution", "imagesize"}:
        width, height = map(int, numbers((2,), "cameraResolution", "image_size"))  # OpenCV's interactive calibration
    else:
        width, height = int(numbers((1,), "image_width", "width")[0]), int(numbers((1,), "image_height", "height")[0])
    if last_row != [0, 0, 1] or min(fx, fy) < 0.05 * width or not (1 < cx < width and 1 < cy < height):
        raise ShorelineError(
            f"{source}: camera_matrix does not fit a {width}x{height} image: "
            "it must read fx, 0, cx, 0, fy, cy, 0, 0, 1, in pixels"
        )
    distortion = numbers((0, 4, 5, 8, 12, 14), "distortion_coefficients", "D", "dist_coeffs", "dist_coeff")
    fisheye = _is_fisheye(fields, distortion, source)
    usable = 4 if fisheye else 8
    if distortion[usable:].any():
        raise ShorelineError(
            f"{source}: this lens model takes {usable} distortion coefficients: calibrate with no more"
        )
    # OpenCV counts from the first pixel's centre.
    offset_xy = (cx + 0.5 - width / 2) / width, (cy + 0.5 - height / 2) / width
    return Lens((fx / width, fy / width), offset_xy, tuple(distortion[:usable].tolist()), fisheye, (width, height))


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def _fields(path: Path) -> dict[str, Any]:
    text = plain(read_text(path))
    document = _from_xml(text.lstrip(), path) if text.lstrip().startswith("<") else _from_yaml(text, path)
    if not isinstance(document, dict):
        raise ShorelineError(f"{path} is not a calibration: give a ROS camera_info file, or OpenCV's YAML or XML")
    return document


def _from_xml(text: str, path: Path) -> dict[str, Any]:
    if "<!ENTITY" in text:  # a few of them can stand for gigabytes
        raise ShorelineError(f"{path} declares XML entities, as no calibration does: give the file that OpenCV wrote")
    try:
        storage = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ShorelineError(f"{path} is not valid XML ({error}): give the file as OpenCV wrote it") from None
    fields: dict[str, Any] = {}
    for element in storage:
        words = element.findtext("data", element.text or "").replace('"', " ").split()
        fields[element.tag] = words[0] if len(words) == 1 else words
    return fields


def _from_yaml(text: str, path: Path) -> Any:
    # OpenCV's `%YAML:1.0` is not YAML. The base loader reads past its tags, and builds nothing but strings and lists.
    text = re.sub(r"(?m)^%YAML.*", "", text).expandtabs(2)
    try:
        _refuse_endless_yaml(text, path)
        return next(yaml.load_all(text, yaml.BaseLoader), None)
    except yaml.YAMLError as error:
        raise ShorelineError(f"{path} is not valid YAML: {' '.join(str(error).split())[:200]}") from None


def _refuse_endless_yaml(text: str, path: Path) -> None:
    """Measure the first document with its aliases written out: a few lines of them can stand for gigabytes."""
    length = 0
    anchor_lengths: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []  # each one's anchor, and the length before it
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, length))
            length += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, length_before = open_collections.pop()
            anchor_lengths[anchor] = length - length_before
        elif isinstance(event, yaml.ScalarEvent):
            anchor_lengths[event.anchor] = len(event.value) + 1
            length += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            length += anchor_lengths.get(event.anchor, 0)
        elif isinstance(event, yaml.DocumentEndEvent):
            return
        if length > MAX_BYTES or len(open_collections) > _MAX_DEPTH:
            raise ShorelineError(
                f"{path} repeats or nests far more than a calibration does: give the file that ROS or OpenCV wrote"
            )


def _is_fisheye(fields: dict[str, Any], distortion: np.ndarray, source: object) -> bool:
    if model := str(fields.get("distortionmodel", "")).lower():
        if model not in _IS_FISHEYE:
            raise ShorelineError(f"{source}: distortion_model {model} is not one of {', '.join(_IS_FISHEYE)}")
        return _IS_FISHEYE[model]
    if "fisheyemodel" in fields:  # as OpenCV's calibration tutorial writes it
        return str(fields["fisheyemodel"]).lower() in ("1", "true")
    if len(distortion) == 4:
        raise ShorelineError(
            f"{source}: four distortion coefficients fit two lens models: add the line "
            "'distortion_model: equidistant' for a fisheye, or 'distortion_model: plumb_bob'"
        )
    return False
