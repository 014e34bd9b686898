"""What every backend offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import CLASS_COUNT, INPUT_NAME, OUTPUT_NAME
from shorelinenet.scene.margins import Margins

_Self = TypeVar("_Self", bound="Backend")


class Backend(ABC):
    """One loaded model. Calls may come from any thread, but one at a time."""

    name: str
    detail = ""  # the library and processor that run it, for people
    input_size_wh: tuple[int, int]

    @abstractmethod
    def infer(self, rgb: np.ndarray) -> np.ndarray:
        """From uint8 [height, width, 3] at `input_size_wh` to a fresh array of float32 logits, [rows, columns, 3]."""

    def margins(self, rgb: np.ndarray) -> Margins:
        """As `infer`, in the form that the scene needs. A backend with int8 scores can skip the floats."""
        return Margins.from_logits(self.infer(rgb))

    def close(self) -> None:  # noqa: B027 - most backends hold nothing but memory
        pass

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def check_tensors(path: Path, shapes: Mapping[str, Sequence[int]]) -> tuple[int, int]:
    """Refuse a model whose inputs and outputs, by name, are not ours. Returns the input's width and height."""
    if set(shapes) != {INPUT_NAME, OUTPUT_NAME}:
        if any(name.startswith("shorelinenet_v") and name not in (INPUT_NAME, OUTPUT_NAME) for name in shapes):
            raise ShorelineError(f"{path} is from another version of ShorelineNet: export it again with this one")
        raise ShorelineError(f"{path} is not a ShorelineNet model: make one with shoreline-export")
    rgb, scores = shapes[INPUT_NAME], shapes[OUTPUT_NAME]
    fixed = all(not isinstance(side, str | None) and side > 0 for side in rgb)
    if not fixed or len(rgb) != 4 or len(scores) != 4 or (rgb[0], rgb[3], scores[3]) != (1, 3, CLASS_COUNT):
        raise ShorelineError(f"{path} has tensors of the wrong shape: make it again with shoreline-export")
    return int(rgb[2]), int(rgb[1])


def unreadable(path: Path, error: Exception) -> ShorelineError:
    cause = " ".join(str(error).split())[:160]
    return ShorelineError(f"{path} is cut short, damaged or not a model ({cause}): copy or export it again")
