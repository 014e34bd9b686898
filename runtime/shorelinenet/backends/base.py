"""What every backend offers."""

from abc import ABC, abstractmethod
from typing import TypeVar

import numpy as np

_Self = TypeVar("_Self", bound="Backend")


class Backend(ABC):
    """One loaded model. Calls may come from any thread, but one at a time."""

    name: str
    input_size_wh: tuple[int, int]

    @abstractmethod
    def infer(self, rgb: np.ndarray) -> np.ndarray:
        """From uint8 [height, width, 3] at `input_size_wh` to a fresh array of float32 logits, [rows, columns, 3]."""

    def close(self) -> None:  # noqa: B027 - most backends hold nothing but memory
        pass

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
