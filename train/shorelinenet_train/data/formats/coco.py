"""COCO's JSON, with polygons or run-length masks, as CVAT, Roboflow and Label Studio export it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from shorelinenet.core.errors import ShorelineError
from shorelinenet_train.data.formats.folder import Folder, Labelled, check_drawn_size
from shorelinenet_train.data.shapes import Shape, box_corners, paint, polygon_cover


def find(folder: Folder) -> Iterator[Labelled]:
    for path, document in folder.json_files("images", "annotations", "categories"):
        with folder.reading(path):
            yield from _frames(folder, path, document)


def _frames(folder: Folder, path: Path, document: dict[str, Any]) -> Iterator[Labelled]:
    annotations = document["annotations"]
    if annotations and not any(annotation.get("segmentation") for annotation in annotations):
        raise ShorelineError(f"{path} holds no outlines: export it as COCO segmentation, not as detection boxes")
    names = {category["id"]: category["name"] for category in document["categories"]}
    shapes = defaultdict(list)
    for annotation in annotations:
        value = folder.value_of(names[annotation["category_id"]])
        shapes[annotation["image_id"]].append(Shape(value, partial(_cover, annotation)))
    is_held_back = folder.is_held_back(path.with_suffix(""))
    for image in document["images"]:
        with folder.reading(path):
            read_values = partial(_read_values, path, image, shapes[image["id"]])
            yield Labelled(folder.picture(image["file_name"], path), path, read_values, is_held_back)


def _read_values(path: Path, image: dict[str, Any], shapes: list[Shape], size_wh: tuple[int, int]) -> np.ndarray:
    check_drawn_size((image["width"], image["height"]), size_wh, f"{image['file_name']} in {path}")
    return paint(shapes, size_wh)


def _cover(annotation: dict[str, Any], size_wh: tuple[int, int]) -> np.ndarray:
    segmentation = annotation.get("segmentation")
    if not segmentation:
        left, top, width, height = annotation["bbox"]
        return polygon_cover([box_corners(left, top, left + width, top + height)], size_wh)
    if isinstance(segmentation, list):
        return polygon_cover(segmentation, size_wh)
    width, height = size_wh
    counts = segmentation["counts"]
    is_compressed = isinstance(counts, str)
    if list(segmentation["size"]) != [height, width] or not (is_compressed or sum(counts) == width * height):
        raise ValueError(f"a run-length mask does not fill its {width}x{height} image")
    return (
        run_lengths.decode(segmentation if is_compressed else run_lengths.frPyObjects(segmentation, height, width)) > 0
    )
