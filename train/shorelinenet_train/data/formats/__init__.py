"""The ways in which labelling tools and public data sets lay out their files."""

from dataclasses import replace

from shorelinenet.core.errors import ShorelineError
from shorelinenet_train.data.formats import coco, labelme, named_masks, plain, yolo
from shorelinenet_train.data.formats.folder import Folder, Labelled

# The formats that name their classes. Masks come first, as they are exact where an export holds outlines too.
EXPORTS = (named_masks.find_cvat, named_masks.find_roboflow, coco.find, labelme.find, yolo.find)


def find_frames(folder: Folder) -> list[Labelled]:
    """The labelled frames of the first format that the folder holds."""
    if (frames := plain.find(folder)) or folder.problems:
        return frames
    for find in EXPORTS:
        if frames := list(find(folder)):
            return _once_each(folder, frames)
    folder.refuse_if_faulty()
    raise ShorelineError(
        f"{folder.root} is no data set: it needs the folders images/ and masks/, a MaSTr or LaRS layout, or an export "
        "as COCO, YOLO segmentation, LabelMe JSON, or CVAT's or Roboflow's masks"
    )


def with_label_map(folder: Folder, frames: list[Labelled]) -> list[Labelled]:
    """Plain masks, read by the label map that lies beside their folder, if one does."""
    if not (label_map := folder.root / named_masks.LABEL_MAP).exists():
        return frames
    reader = named_masks.label_map_reader(folder, label_map)
    return [replace(frame, read_values=frame.read_values or reader(frame.label_path)) for frame in frames]


def _once_each(folder: Folder, frames: list[Labelled]) -> list[Labelled]:
    by_picture: dict[object, Labelled] = {}
    for frame in frames:
        if (first := by_picture.setdefault(frame.image_path, frame)) is not frame:
            folder.problems.append(f"{first.label_path} and {frame.label_path} label the same picture: remove one")
    return frames
