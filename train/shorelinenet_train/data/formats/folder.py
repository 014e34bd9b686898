"""What the formats share: a folder's files, the labelled frames found in it, and the faults met on the way."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import IMAGE_SUFFIXES, list_images
from shorelinenet_train.data.class_names import ClassNames

ReadValues = Callable[[tuple[int, int]], np.ndarray]  # from the picture's width and height to its label's values

_LABEL_SUFFIXES = {".json", ".txt", ".yaml", ".yml", ".csv", ".zip"}
_MASK_FOLDERS = re.compile(r"Segmentation(Class|Object).*|.*masks")
_HELD_BACK = re.compile(r"(.*[\W_])?(val|valid|validation|test)\d*", re.IGNORECASE)  # as in instances_val2017
_MAX_FILES = 1_000_000  # COCO itself has a fifth of that
_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Labelled:
    """A picture and the file that labels it. `read_values` is None for a mask that comes with no class names."""

    image_path: Path
    label_path: Path
    read_values: ReadValues | None = None
    is_held_back: bool = False


class MissingPictureError(ShorelineError):
    """A label file names a picture that the folder lacks."""


class Folder:
    """A data set's folder, while it is being read. Faults are gathered, so that one message can name them all."""

    def __init__(self, root: Path, class_names: ClassNames, may_lack_pictures: bool = False) -> None:
        self.root = root
        self._may_lack_pictures = may_lack_pictures
        self.problems: list[str] = []
        self.names_met: set[str] = set()
        self._class_names = class_names
        self._documents: dict[Path, Any] = {}

    def value_of(self, class_name: str) -> int:
        self.names_met.add(class_name)
        return self._class_names.value_of(class_name)

    @cached_property
    def _files(self) -> list[Path]:
        files: list[Path] = []
        for parent, folders, _ in os.walk(self.root, followlinks=True):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            files += list_images(Path(parent), IMAGE_SUFFIXES | _LABEL_SUFFIXES)
            if len(files) > _MAX_FILES:
                raise ShorelineError(f"{self.root} holds over {_MAX_FILES} files: name the data set's own folder")
        return files

    def files(self, *suffixes: str) -> list[Path]:
        """At any depth, each folder's in name order."""
        return [path for path in self._files if path.suffix.lower() in suffixes]

    def json_files(self, *keys: str) -> Iterator[tuple[Path, dict[str, Any]]]:
        """The JSON files that have all of `keys`, each with its content."""
        for path in self.files(".json"):
            if path not in self._documents:
                self._documents[path] = None
                with self.reading(path):
                    document = json.loads(path.read_bytes())
                    if isinstance(document, dict):
                        document.pop("imageData", None)  # LabelMe's copy of the whole picture
                        self._documents[path] = document
            if (document := self._documents[path]) and all(key in document for key in keys):
                yield path, document

    @cached_property
    def _pictures(self) -> dict[str, list[Path]]:
        pictures = defaultdict(list)
        for path in self.files(*IMAGE_SUFFIXES):
            if not any(map(_MASK_FOLDERS.fullmatch, path.parent.relative_to(self.root).parts)):
                pictures[frame_key(path.name)].append(path)
        return pictures

    def has_picture(self, name: str) -> bool:
        return frame_key(name) in self._pictures

    def picture(self, name: str, label_path: Path) -> Path:
        """The picture that a label file calls `name`, which may be a path on the computer that it was drawn on."""
        if not (candidates := self._pictures.get(frame_key(name))):
            raise MissingPictureError(
                f"{label_path} labels {name!r}, which is not in {self.root}: "
                "export the labels with their images, or copy those to an images/ folder there"
            )
        # Of pictures that share a name, the one whose path shares most words with the label's.
        clues = _words(f"{label_path.relative_to(self.root).with_suffix('')}/{name}")
        likeness = [len(clues & _words(str(path.relative_to(self.root)))) for path in candidates]
        best = [path for path, count in zip(candidates, likeness, strict=True) if count == max(likeness)]
        if len(best) > 1 and len({path.read_bytes() for path in best}) > 1:
            raise ShorelineError(f"{label_path} could label {best[0]} or {best[1]}: rename or remove one")
        return best[0]

    def is_held_back(self, label_path: Path) -> bool:
        """Whether a folder of this name, or a file for a whole split, is meant for validation or testing."""
        return any(map(_HELD_BACK.fullmatch, label_path.relative_to(self.root).parts))

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Notes a fault in the file `path`, and goes on to the next."""
        try:
            yield
        except ShorelineError as error:
            if not (self._may_lack_pictures and isinstance(error, MissingPictureError)):
                self.problems.append(str(error))
        except KeyError as error:
            self.problems.append(f"{path} lacks {error}: export it again")
        except (ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
            self.problems.append(f"{path} is damaged or in another format ({error}): export it again")

    def refuse_if_faulty(self) -> None:
        if problems := list(dict.fromkeys(self.problems)):
            unshown = len(problems) - _PROBLEMS_SHOWN
            ending = f"; and {unshown} more" if unshown > 0 else ""
            raise ShorelineError("; ".join(problems[:_PROBLEMS_SHOWN]) + ending)


def _words(path_text: str) -> set[str]:
    return set(re.split(r"[\W_]+", path_text))


def frame_key(name: str) -> str:
    """A frame's name, as lists and other file systems may spell it."""
    path = PureWindowsPath(unicodedata.normalize("NFC", name))
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def read_lines(path: Path) -> list[str]:
    """A text file's lines, without blank ones and comments."""
    data = path.read_bytes()
    try:
        lines = data.decode(json.detect_encoding(data)).splitlines()
    except UnicodeDecodeError as error:
        raise ShorelineError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    return [line for line in map(str.strip, lines) if line and not line.startswith("#")]


def read_frame_list(path: Path) -> list[str]:
    return list(dict.fromkeys(frame_key(line.strip('"')) for line in read_lines(path)))


def check_drawn_size(drawn_wh: tuple[Any, Any], size_wh: tuple[int, int], what: object) -> None:
    if tuple(map(int, drawn_wh)) != size_wh:
        raise ShorelineError(
            f"{what} was drawn on {drawn_wh[0]}x{drawn_wh[1]} pixels, but its image is {size_wh[0]}x{size_wh[1]}: "
            "use the images that were labelled"
        )
