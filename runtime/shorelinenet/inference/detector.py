"""One frame in, one scene out."""

import threading
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.limits import check_frame_size
from shorelinenet.core.resize import network_input
from shorelinenet.inference.backends.base import Backend
from shorelinenet.scene.extraction import Scene, extract_scene, hull_cells


class Detector:
    """Finds water, shoreline and obstacles. Safe to share between threads.

    `model` is a model file or an open backend; by default, the bundled model on the best backend present.
    `hull` is a mask of any size, true where the frame shows the boat itself.
    """

    def __init__(
        self,
        model: str | Path | Backend | None = None,
        *,
        backend: str | None = None,
        threads: int | None = None,
        hull: np.ndarray | None = None,
    ) -> None:
        if not isinstance(model, Backend):
            from shorelinenet.inference.choice import open_backend

            model = open_backend(None if model is None else Path(model), backend, threads)
        self.backend = model
        self._hull = hull
        self._lock = threading.Lock()
        self._closed = False

    def detect(self, frame_bgr: np.ndarray) -> Scene:
        """`frame_bgr` is uint8, as OpenCV reads it: BGR, BGRA or grey."""
        return self.scene(self.scores(self.input_for(frame_bgr)), frame_bgr)

    # The steps of `detect`, for a caller that overlaps them.

    def input_for(self, frame_bgr: np.ndarray) -> np.ndarray:
        return network_input(as_bgr(frame_bgr), self.backend.input_size_wh)

    def scores(self, rgb: np.ndarray) -> np.ndarray:
        with self._lock:
            if self._closed:
                raise ShorelineError("this Detector is closed")
            return self.backend.infer(rgb)

    def scene(self, scores: np.ndarray, frame_bgr: np.ndarray) -> Scene:
        if self._hull is not None and (self._hull.shape != scores.shape[:2] or self._hull.dtype != bool):
            self._hull = hull_cells(self._hull, scores.shape)
        return extract_scene(scores, (frame_bgr.shape[1], frame_bgr.shape[0]), self._hull)

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                self.backend.close()

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def as_bgr(frame: np.ndarray) -> np.ndarray:
    if not isinstance(frame, np.ndarray):
        raise ShorelineError(f"a frame must be a NumPy array, not {type(frame).__name__}: did reading it fail?")
    channels = frame.shape[2] if frame.ndim == 3 else 1
    if frame.ndim not in (2, 3) or channels not in (1, 3, 4) or not frame.size:
        raise ShorelineError(f"a frame must have the shape (height, width, 3), not {frame.shape}")
    check_frame_size(frame.shape[1], frame.shape[0], "the frame")
    if frame.dtype != np.uint8:
        raise ShorelineError(f"the range of this {frame.dtype} frame is ambiguous: pass uint8, from 0 to 255")
    return frame if channels == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)
