"""LabelMe's JSON: a file a picture, with its shapes."""

import base64
import io
import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from shorelinenet_train.data.formats.folder import Folder, Labelled, check_drawn_size
from shorelinenet_train.data.labels import IGNORE, UNPAINTED, digest
from shorelinenet_train.data.shapes import Shape, box_corners, paint, polygon_cover

_DRAFT_KEY = "shorelineDraft"  # in a file that shoreline-label began. LabelMe keeps keys that it does not know
_LINE_WIDTH_PX, _POINT_RADIUS_PX = 10, 5  # as LabelMe's own converter draws them
_SLIVER_KERNEL = np.ones((5, 5), np.uint8)


def find(folder: Folder) -> Iterator[Labelled]:
    for path, document in folder.json_files("shapes", "imagePath"):
        with folder.reading(path):
            shapes = [Shape(folder.value_of(drawn["label"]), partial(_cover, drawn)) for drawn in document["shapes"]]
            # Files that were renamed together still hold the picture's old name.
            picture = folder.picture(path.stem if folder.has_picture(path.stem) else document["imagePath"], path)
            read_values = partial(_read_values, path, document, shapes)
            yield Labelled(picture, path, read_values, folder.is_held_back(path.parent))


def _read_values(path: Path, document: dict[str, Any], shapes: list[Shape], size_wh: tuple[int, int]) -> np.ndarray:
    drawn_wh = document.get("imageWidth") or size_wh[0], document.get("imageHeight") or size_wh[1]
    check_drawn_size(drawn_wh, size_wh, path)
    return _paint_draft(shapes, size_wh) if _DRAFT_KEY in document else paint(shapes, size_wh)


def _paint_draft(shapes: list[Shape], size_wh: tuple[int, int]) -> np.ndarray:
    """What was drawn last is a correction, and goes on top. Gaps between the draft's outlines mean nothing."""
    label = np.full(size_wh[::-1], UNPAINTED, np.uint8)
    for shape in shapes:
        label[shape.cover(size_wh)] = shape.value
    unpainted = (label == UNPAINTED).view(np.uint8)
    label[unpainted > cv2.morphologyEx(unpainted, cv2.MORPH_OPEN, _SLIVER_KERNEL)] = IGNORE
    return label


def _cover(drawn: dict[str, Any], size_wh: tuple[int, int]) -> np.ndarray:
    kind, points_xy = drawn.get("shape_type") or "polygon", drawn["points"]
    if kind in ("polygon", "oriented_rectangle"):
        return polygon_cover([points_xy], size_wh)
    if kind == "rectangle":
        left_top, right_bottom = np.min(points_xy, axis=0), np.max(points_xy, axis=0)
        return polygon_cover([box_corners(*left_top, *right_bottom)], size_wh)
    pixels_xy = np.rint(points_xy).astype(np.int32)
    if kind == "mask":
        canvas = Image.new("L", size_wh)
        left, top = map(int, points_xy[0])
        canvas.paste(Image.open(io.BytesIO(base64.b64decode(drawn["mask"]))), (left, top))
        return np.asarray(canvas) > 0
    cover = np.zeros(size_wh[::-1], np.uint8)
    if kind in ("circle", "point"):
        radius_px = round(math.dist(*points_xy)) if kind == "circle" else _POINT_RADIUS_PX
        cv2.circle(cover, pixels_xy[0].tolist(), radius_px, (1,), cv2.FILLED)
    elif kind in ("line", "linestrip"):
        cv2.polylines(cover, [pixels_xy], False, (1,), _LINE_WIDTH_PX)
    else:
        raise ValueError(f"it holds a shape of the unknown type {kind!r}")
    return cover > 0


def draft(outlines: list[tuple[str, list[list[int]]]], picture_name: str, size_wh: tuple[int, ...]) -> dict[str, Any]:
    """A file for LabelMe to open, from class names and their polygons."""
    shapes: list[dict[str, Any]] = [
        {"label": name, "points": corners_xy, "group_id": None, "shape_type": "polygon", "flags": {}}
        for name, corners_xy in outlines
    ]
    picture = {"imagePath": picture_name, "imageData": None, "imageWidth": size_wh[0], "imageHeight": size_wh[1]}
    return {"version": "5.5.0", "flags": {}, "shapes": shapes, **picture, _DRAFT_KEY: _shapes_digest(shapes)}


def is_unchanged_draft(path: Path) -> bool:
    document = json.loads(path.read_bytes()) if path.suffix == ".json" else {}
    return _DRAFT_KEY in document and document[_DRAFT_KEY] == _shapes_digest(document["shapes"])


def _shapes_digest(shapes: list[dict[str, Any]]) -> str:
    """Stays the same when LabelMe saves a file without a change to its shapes."""
    return digest(*(shape["label"].encode() + np.array(shape["points"], float).tobytes() for shape in shapes))
