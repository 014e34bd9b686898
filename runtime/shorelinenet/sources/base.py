"""What every source offers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Generator
from pathlib import Path
from typing import TypeVar

import cv2

from shorelinenet.config.boat import Boat, load_boat
from shorelinenet.core.frame import Frame
from shorelinenet.geometry.pose import BoatState

_Self = TypeVar("_Self", bound="Source")


class Source(ABC):
    """Use as a context manager, and call `frames` once."""

    name: str
    is_live = False
    is_synthetic = False
    is_numbered = True  # its frames have no names of their own
    frame_count: int | None = None  # a video's is an estimate
    own_fps: float | None = None
    dropped = 0
    boat: Boat | None = None  # its own, for a run that names no boat file

    def is_sequence(self, fps: float | None) -> bool:
        """Whether each frame follows from the one before. A rate says so of a folder."""
        return bool(self.is_live or self.own_fps or (fps and self.frame_count != 1))

    @abstractmethod
    def frames(self, fps: float | None = None) -> Generator[Frame, None, None]:
        """At most `fps` a second. A live source never ends, and yields a frame without a picture while it is down."""

    def load_boat(self, path: str | Path) -> Boat:
        """Read a boat file, for a source that may know the lens itself."""
        return load_boat(path)

    def state_for(self, frame: Frame) -> BoatState:
        """How the boat lay at one of these frames, for a source that knows."""
        return BoatState()

    def close(self) -> None:  # noqa: B027 - not every source holds something
        """Ends a live source's `frames`, from any thread. Closing twice is harmless."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def silence_opencv() -> None:
    """Stop OpenCV and its FFmpeg printing their own version of faults that we report. Call before opening any video."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # OpenCV 5 moved it
