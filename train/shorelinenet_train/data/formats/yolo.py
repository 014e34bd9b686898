"""Ultralytics' YOLO segmentation: a text file a picture, with a row of `class x y x y ...` for each polygon."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from shorelinenet.core.errors import ShorelineError
from shorelinenet_train.data.formats.folder import Folder, Labelled, read_frame_list, read_lines
from shorelinenet_train.data.shapes import Shape, box_corners, paint, polygon_cover

_CLASS_LIST = "classes.txt"
_BOX_NUMBERS = 4  # the centre, the width and the height
_MAX_COORDINATE = 1.5  # shares of the picture; outlines may stray a little over its edge


def find(folder: Folder) -> Iterator[Labelled]:
    texts = folder.files(".txt")
    paths = [p for p in texts if "labels" in p.parent.relative_to(folder.root).parts and p.name != _CLASS_LIST]
    if not paths:
        return
    names = _class_names(folder)
    lists = (path for path in texts if path.parent == folder.root and folder.is_held_back(path.with_suffix("")))
    listed_for_validation = {key for path in lists for key in read_frame_list(path)}
    number_counts = set()
    for path in paths:
        with folder.reading(path):
            rows = [line.split() for line in read_lines(path)]
            number_counts |= {len(row) - 1 for row in rows}
            shapes = [_shape(folder, path, row, names) for row in rows]
            is_held_back = folder.is_held_back(path.parent) or path.stem in listed_for_validation
            yield Labelled(folder.picture(path.stem, path), path, partial(paint, shapes), is_held_back)
    if number_counts == {_BOX_NUMBERS}:
        raise ShorelineError(f"{folder.root} holds no outlines: export it as YOLO segmentation, not as detection boxes")


def _class_names(folder: Folder) -> dict[str, str]:
    """By class number, from the `names` of a YAML file, which are a list or a mapping, or else from classes.txt."""
    for path in folder.files(".yaml", ".yml"):
        try:
            document = yaml.load(path.read_bytes(), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise ShorelineError(f"{path} is not valid YAML: {' '.join(str(error).split())[:200]}") from None
        if isinstance(document, dict) and isinstance(names := document.get("names"), list | dict):
            return names if isinstance(names, dict) else {str(number): name for number, name in enumerate(names)}
    for path in folder.files(".txt"):
        if path.name == _CLASS_LIST:
            return {str(number): name for number, name in enumerate(read_lines(path))}
    raise ShorelineError(f"{folder.root} holds YOLO labels, but no names for their classes: add the export's data.yaml")


def _shape(folder: Folder, path: Path, row: list[str], names: dict[str, str]) -> Shape:
    if (number := f"{float(row[0]):g}") not in names:
        raise ShorelineError(f"{path} uses class {number}, which has no name: add it to the names in data.yaml")
    shares = np.array(row[1:], float)
    if len(shares) % 2 or len(shares) < _BOX_NUMBERS or not (np.abs(shares) <= _MAX_COORDINATE).all():
        raise ShorelineError(f"{path} has a row that is no outline: give a class, then pairs of x and y from 0 to 1")
    shares_xy = shares.reshape(-1, 2)
    if len(shares) == _BOX_NUMBERS:
        centre, size = shares_xy
        shares_xy = np.array(box_corners(*(centre - size / 2), *(centre + size / 2)))
    return Shape(folder.value_of(names[number]), lambda size_wh: polygon_cover([shares_xy * size_wh], size_wh))
