"""Labelled frames on disk: finding them, checking them and splitting them."""

import json
import logging
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import IMAGE_SUFFIXES, list_images, read_image
from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet_train.data.labels import IGNORE, NOT_WATER, read_mask_values, values_in

log = logging.getLogger(__name__)

_LAYOUTS = (
    ("images", "masks"),
    ("images", "semantic_masks"),
    ("MaSTr1325_images_512x384", "MaSTr1325_masks_512x384"),
)
_VALIDATION_SHARE = 0.15
_LOOK_ALIKE_CORRELATION = 0.92
_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Sample:
    image_path: Path
    mask_path: Path
    water_only: bool
    water_value: int = WATER

    def read_label(self) -> np.ndarray:
        table = np.arange(256, dtype=np.uint8)
        table[255] = IGNORE
        table[self.water_value] = WATER
        table[OBSTACLE] = NOT_WATER if self.water_only else OBSTACLE
        return cv2.LUT(read_mask_values(self.mask_path), table)


@dataclass(frozen=True)
class DataSet:
    name: str
    train: list[Sample]
    val: list[Sample]
    has_own_split: bool


def open_data_set(root: Path) -> DataSet:
    """Check every frame and mask under `root`. Without lists or split folders, all frames are in `train`."""
    if not root.is_dir():
        raise ShorelineError(f"{root} is not a folder")
    name = root.resolve().name
    if any(split_folders := [_folders(root / split) for split in ("train", "val")]):
        train, val = (_pairs(*folders, root / split / "image_list.txt") if folders else []
                      for split, folders in zip(("train", "val"), split_folders, strict=True))  # fmt: skip
        has_own_split = bool(val)
    elif folders := _folders(root):
        train_list, val_list = root / "train.txt", root / "val.txt"
        has_own_split = train_list.exists() or val_list.exists()
        val = _pairs(*folders, val_list) if val_list.exists() else []
        train = _pairs(*folders, train_list if has_own_split else root / "image_list.txt")
        if not train_list.exists():
            held = set(val)
            train = [pair for pair in train if pair not in held]
        elif shared := set(train) & set(val):
            raise ShorelineError(f"{min(shared)[0]} is in both train.txt and val.txt: keep it in one")
    else:
        raise ShorelineError(
            f"{root} is no data set: it needs the folders images/ and masks/, or a MaSTr or LaRS layout"
        )
    samples = _checked(train + val, root)
    return DataSet(name, samples[: len(train)], samples[len(train) :], has_own_split)


def _folders(root: Path) -> tuple[Path, Path] | None:
    layouts = ((root / images, root / masks) for images, masks in _LAYOUTS)
    return next((pair for pair in layouts if all(folder.is_dir() for folder in pair)), None)


def _key(name: str) -> str:
    """A frame's name, as lists and other file systems may spell it."""
    path = PureWindowsPath(unicodedata.normalize("NFC", name))
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def _by_key(folder: Path) -> dict[str, list[Path]]:
    paths = defaultdict(list)
    for path in list_images(folder):
        paths[_key(path.name)].append(path)
    return dict(paths)


def _read_list(path: Path) -> list[str]:
    data = path.read_bytes()
    try:
        lines = data.decode(json.detect_encoding(data)).splitlines()
    except UnicodeDecodeError as error:
        raise ShorelineError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    names = (line.strip().strip('"') for line in lines)
    return list(dict.fromkeys(_key(name) for name in names if name and not name.startswith("#")))


def _pairs(image_folder: Path, mask_folder: Path, list_path: Path) -> list[tuple[Path, Path]]:
    images, masks = _by_key(image_folder), _by_key(mask_folder)
    pairs, problems = [], []
    for key in _read_list(list_path) if list_path.exists() else images:
        found_masks = masks.get(key) or masks.get(f"{key}m")
        if key not in images:
            problems.append(f"{list_path} names {key!r}, which is not in {image_folder}")
        elif not found_masks:
            problems.append(f"{images[key][0]} has no mask in {mask_folder}")
        elif len(twins := max(images[key], found_masks, key=len)) > 1:
            problems.append(f"{twins[0]} and {twins[1].name} share one name: rename or remove one")
        else:
            pairs.append((images[key][0], found_masks[0]))
    _refuse(problems)
    return pairs


def _checked(pairs: list[tuple[Path, Path]], root: Path) -> list[Sample]:
    if not pairs:
        raise ShorelineError(f"{root} holds no labelled frames")
    problems, values = [], {}
    counts_by_third = np.zeros((3, 256))
    for image_path, mask_path in pairs:
        try:
            (height, width), mask = read_image(image_path).shape[:2], read_mask_values(mask_path)
        except ShorelineError as error:
            problems.append(str(error))
            continue
        if mask.shape != (height, width):
            problems.append(f"{mask_path} is {mask.shape[1]}x{mask.shape[0]}, but its image is {width}x{height}")
        values[mask_path] = values_in(mask)
        for counts, third in zip(counts_by_third, np.array_split(mask[::4, ::4], 3), strict=True):
            counts += np.bincount(third.ravel(), minlength=256)
    all_values = set().union(*values.values())
    black_and_white = all_values <= {0, 255}
    if not black_and_white:
        problems += [
            f"{path} holds only 0 and 255, while other masks use 1 for water: save them all one way"
            for path, held in values.items()
            if held == {0, 255} and SKY not in all_values
        ]
    _refuse(problems)
    water_value = 255 if black_and_white else WATER
    top_share, _, bottom_share = counts_by_third[:, water_value] / np.maximum(counts_by_third.sum(axis=1), 1)
    if bottom_share < 0.15 and top_share > 2 * bottom_share + 0.05:
        raise ShorelineError(
            f"the masks of {root} put the water at the top of the picture, so their classes look swapped: "
            "save them with 0 obstacle, 1 water, 2 sky, or with white water on black"
        )
    return [Sample(*pair, SKY not in all_values, water_value) for pair in pairs]


def _refuse(problems: list[str]) -> None:
    if problems:
        unshown = len(problems) - _PROBLEMS_SHOWN
        raise ShorelineError("; ".join(problems[:_PROBLEMS_SHOWN]) + (f"; and {unshown} more" if unshown > 0 else ""))


def with_validation(data_set: DataSet) -> DataSet:
    """Hold back the last run of frames, less those that look like a training frame, if the set has no split."""
    samples = data_set.train
    if data_set.has_own_split or len(samples) < 2:
        return data_set
    first_held = len(samples) - max(1, round(len(samples) * _VALIDATION_SHARE))
    looks = np.stack([_look(sample) for sample in samples])
    held = np.arange(len(samples)) >= first_held
    newly_trained = ~held
    while newly_trained.any() and held.any():
        trained = looks[newly_trained]
        alike = np.array([(trained @ look).max() for look in looks[held]]) > _LOOK_ALIKE_CORRELATION
        newly_trained = np.zeros_like(held)
        newly_trained[np.flatnonzero(held)[alike]] = True
        held &= ~newly_trained
    if not held.any():
        log.warning("%s: every frame looks like another, so its validation figures will flatter", data_set.name)
        held[first_held:] = True
    train, val = ([sample for sample, side in zip(samples, held, strict=True) if side == wanted] for wanted in (0, 1))
    return DataSet(data_set.name, train, val, has_own_split=False)


def _look(sample: Sample) -> np.ndarray:
    """A unit vector of the frame's coarse detail. Row means go, as every seascape is bright above and dark below."""
    thumbnail = cv2.resize(read_image(sample.image_path), (16, 12), interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = (thumbnail - thumbnail.mean(axis=1, keepdims=True)).ravel()
    return detail / (np.linalg.norm(detail) + 1e-6)
