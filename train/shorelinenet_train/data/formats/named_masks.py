"""Masks with a list of their classes: CVAT's "Segmentation mask 1.1" and Roboflow's "Semantic Segmentation Masks"."""

import csv
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import IMAGE_SUFFIXES
from shorelinenet_train.data.formats.folder import Folder, Labelled, ReadValues, frame_key, read_frame_list, read_lines
from shorelinenet_train.data.labels import UNPAINTED
from shorelinenet_train.data.mask_files import Palette, read_listed_mask

LABEL_MAP, CVAT_MASKS, CVAT_LISTS = "labelmap.txt", "SegmentationClass", "ImageSets/Segmentation"


def label_map_reader(folder: Folder, label_map: Path) -> Callable[[Path], ReadValues]:
    """Reads masks by a CVAT label map, whose lines are `name:red,green,blue:parts:actions`."""
    by_number: dict[int, int] = {}
    by_colour: dict[tuple[int, ...], int] = {}
    for number, line in enumerate(read_lines(label_map)):
        try:
            name, colour, *_ = line.split(":")
            red, green, blue = map(int, colour.split(","))
        except ValueError:
            raise ShorelineError(f"{label_map} holds {line[:60]!r}: write each class as in water:0,0,255::") from None
        by_number[number] = folder.value_of(name)
        if by_colour.setdefault((red, green, blue), by_number[number]) != by_number[number]:
            raise ShorelineError(f"{label_map} gives {name} another class's colour: recolour it, and export again")
    by_colour.setdefault((0, 0, 0), UNPAINTED)
    return partial(_reader, by_number, by_colour, label_map)


def find_cvat(folder: Folder) -> Iterator[Labelled]:
    masks = folder.files(*IMAGE_SUFFIXES)
    for export in dict.fromkeys(up.parent for mask in masks for up in mask.parents if up.name == CVAT_MASKS):
        if not (export / LABEL_MAP).exists():
            raise ShorelineError(f"{export} has no {LABEL_MAP}, which names its colours: copy it from the export")
        reader = label_map_reader(folder, export / LABEL_MAP)
        lists = (path for path in (export / CVAT_LISTS).glob("*.txt") if folder.is_held_back(path.with_suffix("")))
        held_back = {key for path in lists for key in read_frame_list(path)}
        for mask in masks:
            if mask.is_relative_to(export / CVAT_MASKS):
                with folder.reading(mask):
                    picture = folder.picture(mask.name, mask)
                    yield Labelled(picture, mask, reader(mask), frame_key(mask.name) in held_back)


def find_roboflow(folder: Folder) -> Iterator[Labelled]:
    """Each split's folder holds NAME.jpg, NAME_mask.png, and _classes.csv with rows of `pixel value, class`."""
    for class_list in (path for path in folder.files(".csv") if path.name == "_classes.csv"):
        rows = csv.reader(read_lines(class_list), skipinitialspace=True)
        by_number = {int(row[0]): folder.value_of(row[1]) for row in rows if row[1:] and row[0].strip().isdecimal()}
        for mask in folder.files(".png"):
            if mask.parent == class_list.parent and mask.stem.endswith("_mask"):
                with folder.reading(mask):
                    picture = folder.picture(mask.stem.removesuffix("_mask"), mask)
                    read_values = _reader(by_number, {}, class_list, mask)
                    yield Labelled(picture, mask, read_values, folder.is_held_back(mask.parent))


def _reader(by_number: dict[int, int], by_colour: Palette, class_list: Path, mask: Path) -> ReadValues:
    return lambda _: read_listed_mask(mask, by_number, by_colour, class_list)
