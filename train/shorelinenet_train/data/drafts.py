"""A data set that a model has labelled, and the corrections that people make to it.

    images/NAME.jpg         the frames
    images/NAME.json        each mask as outlines, for LabelMe
    masks/NAME.png          the masks
    for-cvat.zip            the masks, as CVAT takes them
    model-labelled.json     where each frame came from, and what the model drew on it

A correction is any label under the folder that differs from what the model drew. No frame's files are written twice.
"""

import json
import logging
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypedDict

import cv2
import numpy as np

from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import read_image
from shorelinenet.core.model_format import SKY
from shorelinenet_train.data.class_names import OWN_NAMES
from shorelinenet_train.data.formats import EXPORTS, labelme
from shorelinenet_train.data.formats.folder import Folder, Labelled, ReadValues, frame_key
from shorelinenet_train.data.formats.named_masks import CVAT_LISTS, CVAT_MASKS, LABEL_MAP
from shorelinenet_train.data.labels import NOT_WATER, OWN_RGB, UNPAINTED, digest
from shorelinenet_train.data.mask_files import read_mask_values, write_mask

log = logging.getLogger(__name__)

RECORD_NAME, CVAT_NAME = "model-labelled.json", "for-cvat.zip"
_OUTLINE_TOLERANCE_PX = 1.0  # keeps an outline to corners few enough to drag
_MIN_OUTLINED_AREA_PX = 4


class Draft(TypedDict):
    footage: str
    time_s: float
    picture: str  # digests
    mask: str


class Drafts:
    """The model-labelled frames in the folder `root`, which need not exist yet."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.exist = (root / RECORD_NAME).exists()
        try:
            self.by_name: dict[str, Draft] = json.loads((root / RECORD_NAME).read_bytes()) if self.exist else {}
        except ValueError as error:
            raise ShorelineError(f"{root / RECORD_NAME} is damaged ({error}): restore it from a copy") from None

    def is_untouched(self, label_path: Path) -> bool:
        """Whether a label file is a mask just as the model drew it."""
        draft = self.by_name.get(frame_key(label_path.name))
        is_mask = label_path.parent == self.root / "masks"
        return draft is not None and is_mask and digest(read_mask_values(label_path)) == draft["mask"]

    def with_corrections(self, folder: Folder, frames: list[Labelled]) -> list[Labelled]:
        """`frames`, each with the label that a tool has saved for it in place of its mask."""
        for archive in folder.files(".zip"):
            if archive.name != CVAT_NAME and not archive.with_suffix("").is_dir():
                folder.problems.append(f"{archive} may hold corrections: unpack it to {archive.with_suffix('')}")
        saved = defaultdict(list)
        for find in EXPORTS:
            for found in find(folder):
                saved[frame_key(found.image_path.name)].append(found)
        corrected = []
        for frame in frames:
            with folder.reading(frame.label_path):
                corrected.append(self._corrected(frame, saved[frame_key(frame.image_path.name)]))
        correction_count = sum(not self.is_untouched(frame.label_path) for frame in corrected)
        log.info("%s: %d model-labelled frames, %d of them corrected", self.root, len(frames), correction_count)
        return corrected

    def _corrected(self, frame: Labelled, saved: list[Labelled]) -> Labelled:
        draft = self.by_name.get(frame_key(frame.image_path.name))
        corrections = {digest(read_mask_values(frame.label_path)): frame}
        for found in saved:
            assert found.read_values
            if not labelme.is_unchanged_draft(found.label_path):
                read_values = partial(_read_correction, found.read_values)
                label = read_values(read_image(frame.image_path).shape[1::-1])
                if (label != NOT_WATER).any():  # or else nothing is drawn
                    corrections[digest(label)] = replace(frame, label_path=found.label_path, read_values=read_values)
        if draft:
            corrections.pop(draft["mask"], None)
        if len(corrections) > 1:
            first, second, *_ = (correction.label_path for correction in corrections.values())
            raise ShorelineError(f"{first} and {second} both correct {frame.image_path.name}: keep the right one")
        return next(iter(corrections.values()), frame)

    def holds(self, jpeg: bytes) -> bool:
        """Whether this picture was ever added. One that has been deleted since was not wanted."""
        picture = digest(jpeg)
        return any(draft["picture"] == picture for draft in self.by_name.values())

    def add(self, name: str, jpeg: bytes, label: np.ndarray, footage: str, time_s: float) -> None:
        """Write a frame, its mask and its outlines, under `name` or, if that is taken, a longer one."""
        images, masks = self.root / "images", self.root / "masks"
        images.mkdir(parents=True, exist_ok=True)
        masks.mkdir(exist_ok=True)
        self._save_record()  # so that the folder is known as ours, however early the run ends
        taken = {text.casefold() for text in (*self.by_name, *(p.stem for p in (*images.iterdir(), *masks.iterdir())))}
        name = frame_key(f"{name}.jpg")
        while name.casefold() in taken:
            name += f"-{digest(jpeg)[:6]}"
        write_mask(label, masks / f"{name}.png")
        with replacing(images / f"{name}.jpg") as scratch:
            scratch.write_bytes(jpeg)
        with replacing(images / f"{name}.json") as scratch:
            scratch.write_text(json.dumps(labelme.draft(_outlines(label), f"{name}.jpg", label.shape[::-1])))
        self.by_name[name] = Draft(footage=footage, time_s=time_s, picture=digest(jpeg), mask=digest(label))
        self._save_record()

    def _save_record(self) -> None:
        with replacing(self.root / RECORD_NAME) as scratch:
            scratch.write_text(json.dumps(self.by_name, indent=1))

    def pack_for_cvat(self, labels: Iterable[tuple[str, np.ndarray]]) -> None:
        """Write frames' names and labels in CVAT's format "Segmentation mask 1.1"."""
        # Black is CVAT's background, so "unsure" takes grey there.
        colours = [(128, 128, 128) if colour == (0, 0, 0) else colour for colour in OWN_RGB]
        lines = ["background:0,0,0::"]
        lines += ["{}:{},{},{}::".format(name, *colours[value]) for value, name in OWN_NAMES.items()]
        with replacing(self.root / CVAT_NAME) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            archive.writestr(LABEL_MAP, "\n".join(lines) + "\n")
            names = []
            for name, label in labels:
                names.append(name)
                mask_bgr = np.array(colours, np.uint8)[:, ::-1][label]
                archive.writestr(f"{CVAT_MASKS}/{name}.png", cv2.imencode(".png", mask_bgr)[1].tobytes())
            archive.writestr(f"{CVAT_LISTS}/default.txt", "\n".join(names) + "\n")


def _read_correction(read_values: ReadValues, size_wh: tuple[int, int]) -> np.ndarray:
    """Somebody who draws only a frame's water has not called its sky an obstacle."""
    label = read_values(size_wh)
    return label if (label == SKY).any() else np.where(label == UNPAINTED, NOT_WATER, label).astype(np.uint8)


def _outlines(label: np.ndarray) -> list[tuple[str, list[list[int]]]]:
    """Each region's class name and outer corners, the largest first, so that what it encloses is painted over it."""
    regions = []
    for value, name in OWN_NAMES.items():
        contours, family = cv2.findContours((label == value).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        for contour, (*_, parent) in zip(contours, family[0] if contours else (), strict=True):
            corners = cv2.approxPolyDP(contour, _OUTLINE_TOLERANCE_PX, closed=True)
            if parent < 0 and (area_px := cv2.contourArea(contour)) >= _MIN_OUTLINED_AREA_PX:
                regions.append((area_px, name, (corners if len(corners) > 2 else contour)[:, 0].tolist()))
    return [(name, corners) for _, name, corners in sorted(regions, reverse=True)]
