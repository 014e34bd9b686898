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
from shorelinenet.scene.margins import Margins


class Detector:
    """Finds water, shoreline and obstacles in single frames. Safe to share between threads.

    It does not judge whether a frame can be trusted: `Perception` does. Close it, or use it in a `with` block.

    Args:
        model: a model file or an open backend. By default, the bundled model.
        backend: `tensorrt`, `tflite` or `onnx`. By default, the best one present that runs the model.
        threads: how many CPU threads the network may use.
        hull: a mask of any size, true where the frame shows the boat itself.

    Raises:
        ShorelineError: if the model cannot be read, or no backend can run it.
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
        """Find the mask, the shoreline and the obstacles in one frame.

        Args:
            frame_bgr: uint8 of any size, as OpenCV reads it: BGR, BGRA or grey. It is neither changed nor kept.

        Raises:
            ShorelineError: if that is no such frame, or the detector is closed.
        """
        frame_bgr = as_bgr(frame_bgr)
        return self.scene(self.scores(self.input_for(frame_bgr)), frame_bgr)

    # The steps of `detect`, for a caller that overlaps them.

    def input_for(self, frame_bgr: np.ndarray) -> np.ndarray:
        """The frame as the network takes it: a fresh uint8 RGB array."""
        return network_input(as_bgr(frame_bgr), self.backend.input_size_wh)

    def scores(self, rgb: np.ndarray) -> Margins:
        """Run the network on what `input_for` gave. Callers on other threads wait their turn."""
        with self._lock:
            if self._closed:
                raise ShorelineError("this Detector is closed")
            return self.backend.margins(rgb)

    def scene(self, scores: Margins, frame_bgr: np.ndarray) -> Scene:
        """Finish a frame, given its `scores`."""
        if self._hull is not None and (self._hull.shape != scores.water.shape or self._hull.dtype != bool):
            self._hull = hull_cells(self._hull, scores.water.shape)
        return extract_scene(scores, (frame_bgr.shape[1], frame_bgr.shape[0]), self._hull, as_bgr(frame_bgr))

    def close(self) -> None:
        """Free the model. A second call does nothing."""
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
