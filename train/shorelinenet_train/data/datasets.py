"""Labelled frames on disk: finding them, checking them and splitting them."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import read_image
from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet_train.data import formats
from shorelinenet_train.data.class_names import ClassNames
from shorelinenet_train.data.drafts import Drafts
from shorelinenet_train.data.formats.folder import Folder, Labelled
from shorelinenet_train.data.labels import IGNORE, NOT_WATER, UNPAINTED, digest, values_in
from shorelinenet_train.data.mask_files import WHITE, read_mask_values
from shorelinenet_train.data.misreads import find_misreads

log = logging.getLogger(__name__)

_VALIDATION_SHARE = 0.15
_LOOK_ALIKE_CORRELATION = 0.92
_FRAMES_NAMED = 20


@dataclass(frozen=True)
class Sample:
    """A picture and its label. `read_values` reads a label that is not a plain mask file."""

    image_path: Path
    mask_path: Path  # may label other frames too
    water_only: bool
    water_value: int = WATER
    read_values: Callable[[], np.ndarray] | None = field(default=None, compare=False)

    def read_label(self) -> np.ndarray:
        """uint8 at the picture's size: OBSTACLE, WATER, SKY, NOT_WATER or IGNORE."""
        table = np.arange(256, dtype=np.uint8)
        table[WHITE] = IGNORE
        table[self.water_value] = WATER
        table[[OBSTACLE, UNPAINTED]] = NOT_WATER if self.water_only else OBSTACLE
        return cv2.LUT(self.read_values() if self.read_values else read_mask_values(self.mask_path), table)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the picture or with its label as read, but not when their files are copied or saved again."""
        return digest(self.image_path.read_bytes(), self.read_label())


@dataclass(frozen=True)
class DataSet:
    name: str
    train: list[Sample]
    val: list[Sample]
    has_own_split: bool
    is_model_labelled: bool = False
    val_looks_like_train: bool = False

    @property
    def fingerprint(self) -> str:
        return digest(*(sample.fingerprint.encode() for sample in self.train + self.val))


def open_data_set(root: Path, class_names: ClassNames | None = None, trust_masks: bool = False) -> DataSet:
    """Find and check every frame and label under `root`. Without lists or split folders, all frames are in `train`.

    `class_names` reads the formats that name their classes. `trust_masks` lets in labels that look misread.
    """
    if not root.is_dir():
        cure = ": unpack it, and name the folder" if root.suffix.lower() == ".zip" else ""
        raise ShorelineError(f"{root} is not a folder{cure}")
    class_names = class_names or ClassNames()
    drafts = Drafts(root)
    folder = Folder(root, class_names, may_lack_pictures=drafts.exist)  # a draft is thrown out by deleting its picture
    frames = formats.find_frames(folder)
    frames = drafts.with_corrections(folder, frames) if drafts.exist else formats.with_label_map(folder, frames)
    folder.refuse_if_faulty()
    if folder.names_met and not drafts.exist:
        _check_names(folder, class_names)
    samples = _checked(folder, frames)
    if not trust_masks:
        _refuse_misreads(root, [sample for sample in samples.values() if not drafts.is_untouched(sample.mask_path)])
    train = [sample for frame, sample in samples.items() if not frame.is_held_back]
    val = [sample for frame, sample in samples.items() if frame.is_held_back]
    return DataSet(root.resolve().name, train, val, bool(val) or formats.plain.has_lists(root), drafts.exist)


def _check_names(folder: Folder, class_names: ClassNames) -> None:
    if WATER not in map(class_names.value_of, folder.names_met):
        raise ShorelineError(
            f"no class of {folder.root} is named water (it has {', '.join(sorted(folder.names_met)[:_FRAMES_NAMED])}): "
            "say which is, as in --classes sea=water"
        )
    log.info("%s is read as %s", folder.root, class_names.describe(folder.names_met))


def _checked(folder: Folder, frames: list[Labelled]) -> dict[Labelled, Sample]:
    """Read every picture and label once. What a value means depends on the values of the whole set."""
    samples, values = {}, {}
    for frame in frames:
        with folder.reading(frame.label_path):
            height, width = read_image(frame.image_path).shape[:2]
            read_values = partial(frame.read_values, (width, height)) if frame.read_values else None
            mask = read_values() if read_values else read_mask_values(frame.label_path)
            if mask.shape != (height, width):
                size = f"{mask.shape[1]}x{mask.shape[0]}"
                raise ShorelineError(f"{frame.label_path} is {size}, but its image is {width}x{height}")
            if (held := values_in(mask)) == {UNPAINTED}:
                log.warning("%s is left out, as nothing is drawn on it", frame.image_path)
                continue
            values[frame] = held
            samples[frame] = Sample(frame.image_path, frame.label_path, water_only=False, read_values=read_values)
    all_values = set().union(*values.values())
    water_only, is_black_and_white = SKY not in all_values, all_values <= {0, WHITE}
    if water_only and not is_black_and_white:
        folder.problems += [
            f"{frame.label_path} holds only 0 and 255, while other masks use 1 for water: save them all one way"
            for frame, held in values.items()
            if held == {0, WHITE}
        ]
    folder.refuse_if_faulty()
    if not samples:
        raise ShorelineError(f"{folder.root} holds no labelled frames")
    water_value = WHITE if is_black_and_white else WATER
    return {frame: replace(s, water_only=water_only, water_value=water_value) for frame, s in samples.items()}


def _refuse_misreads(root: Path, samples: list[Sample]) -> None:
    names_by_cause = defaultdict(list)
    for path, cause in find_misreads((sample.image_path, sample.read_label()) for sample in samples).items():
        names_by_cause[cause].append(path.stem)
    findings = []
    for cause, names in names_by_cause.items():
        unnamed = f" and {len(names) - _FRAMES_NAMED} more" if len(names) > _FRAMES_NAMED else ""
        findings.append(f"in {', '.join(names[:_FRAMES_NAMED])}{unnamed}, {cause}")
    if findings:
        raise ShorelineError(
            f"masks of {root} are probably misread: {'; '.join(findings)}. Save them with 0 obstacle, 1 water and "
            "2 sky, or name their classes in a labelmap.txt. If they are right, add --trust-masks"
        )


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
    if all_alike := not held.any():
        log.warning("%s: every frame looks like another, so its validation figures will flatter", data_set.name)
        held[first_held:] = True
    train, val = ([sample for sample, side in zip(samples, held, strict=True) if side == wanted] for wanted in (0, 1))
    return replace(data_set, train=train, val=val, val_looks_like_train=all_alike)


def _look(sample: Sample) -> np.ndarray:
    """A unit vector of the frame's coarse detail. Row means go, as every seascape is bright above and dark below."""
    thumbnail = cv2.resize(read_image(sample.image_path), (16, 12), interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = (thumbnail - thumbnail.mean(axis=1, keepdims=True)).ravel()
    return detail / (np.linalg.norm(detail) + 1e-6)
