"""Reads a frame at places on the network's grid."""

import numpy as np


class Pixels:
    """A few hundred samples of the full frame cost less than a smaller copy, and keep a far buoy's colour pure."""

    def __init__(self, frame_bgr: np.ndarray, grid_shape: tuple[int, ...]) -> None:
        height, self._width = frame_bgr.shape[:2]
        self._listed_bgr = frame_bgr.reshape(-1, 3)
        self._cell_height, self._cell_width = height / grid_shape[0], self._width / grid_shape[1]

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """BGR at `x` and `y`, which are in cells and broadcast together.

        Past the frame's left or right edge it reads on from the other, which is the best guess at what lies there.
        """
        places = (y * self._cell_height).astype(int) * self._width + (x * self._cell_width).astype(int)
        return self._listed_bgr.take(places, axis=0, mode="clip")
