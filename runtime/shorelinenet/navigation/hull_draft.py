"""Finds the boat's own hull in a clip: its edges stay where they are, while all else moves."""

import cv2
import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.scene.extraction import Scene
from shorelinenet.scene.regions import first_rows

_GRID_WH = 256, 192
_MIN_FRAMES = 20  # in fewer, a ripple can keep its place by chance
_NOISE_LEVELS = 2.0  # weaker edges have no direction worth counting
# Steadiness is 1 where an edge points the same way in every frame, and near 0 on moving water.
_MIN_EDGE_STEADINESS = 0.3
_MIN_OUTLINE_STEADINESS = 0.4
_MAX_STEADY_WATER_SHARE = 0.5
_GAP_CELLS = 7  # a hull's outline has gaps where it is as dark as the water
_MIN_PART_SHARE = 0.002  # of the frame


class HullDraft:
    """Give it frames from a boat under way, with their scenes, and then ask for the `mask`."""

    def __init__(self) -> None:
        self._count = 0
        self._water_counts = np.zeros(_GRID_WH[::-1], np.float32)
        self._directions = np.zeros((2, *_GRID_WH[::-1]), np.float32)
        self._size_wh = 0, 0

    def add(self, frame_bgr: np.ndarray, scene: Scene) -> None:
        grey = cv2.cvtColor(cv2.resize(frame_bgr, _GRID_WH, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)
        # Broad shading, such as a sky's reflection, keeps its place too, so only the fine detail counts.
        detail = grey - cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 2)
        slopes = np.array(np.gradient(detail))
        self._directions += slopes / (np.hypot(*slopes) + _NOISE_LEVELS)
        self._water_counts += cv2.resize(scene.navigable.astype(np.float32), _GRID_WH)
        self._count, self._size_wh = self._count + 1, scene.size_wh

    def mask(self) -> np.ndarray:
        """uint8 at the frames' size: 255 on the boat and on a lens's rim, from the horizon down."""
        if self._count < _MIN_FRAMES:
            raise ShorelineError(f"{self._count} frames are too few to find the hull: film some seconds, under way")
        steadiness = cv2.blur(np.hypot(*self._directions) / self._count, (3, 3))
        is_water = self._water_counts > self._count / 2
        edges = _closed(steadiness > _MIN_EDGE_STEADINESS)
        if not is_water.any() or edges[is_water].mean() > _MAX_STEADY_WATER_SHARE:
            raise ShorelineError("no moving water shows, so the hull cannot be told from it: film under way")

        tops = first_rows(is_water)
        horizon_rows = np.minimum(tops, np.median(tops[tops < len(is_water)]))
        below = np.arange(len(is_water))[:, None] >= horizon_rows
        open_water = _open_water(is_water & ~edges, tops)
        hull = _steady_parts(below & ~open_water, open_water, steadiness)
        return cv2.resize(hull.view(np.uint8) * 255, self._size_wh, interpolation=cv2.INTER_NEAREST)


def _closed(cells: np.ndarray) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_GAP_CELLS, _GAP_CELLS))
    return cv2.morphologyEx(cells.view(np.uint8), cv2.MORPH_CLOSE, disc).view(bool)


def _open_water(unbroken: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """The water that reaches towards the horizon. What the network takes for water on a deck is fenced off by edges."""
    unbroken = ~_closed(~unbroken)
    count, labels = cv2.connectedComponents(unbroken.view(np.uint8), connectivity=4)
    is_far = np.arange(len(labels)) < np.median(tops[tops < len(labels)]) + 2 * _GAP_CELLS
    is_open = np.bincount(labels[is_far].ravel(), minlength=count) > _GAP_CELLS**2
    is_open[0] = False
    return is_open[labels.astype(np.intp)]


def _steady_parts(candidates: np.ndarray, open_water: np.ndarray, steadiness: np.ndarray) -> np.ndarray:
    """Those that enter from the frame's border and have a steady outline. A bank's outline wanders."""
    candidates = ~_closed(~candidates)  # so that a thin far shore joins nothing together
    count, labels = cv2.connectedComponents(candidates.view(np.uint8))
    by_water = cv2.dilate(open_water.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    steadiest_nearby = cv2.dilate(steadiness, np.ones((_GAP_CELLS, _GAP_CELLS), np.uint8))
    hull = np.zeros_like(candidates)
    for label in range(1, count):
        part = labels == label
        enters = part[-1].any() or part[:, 0].any() or part[:, -1].any()
        outline = steadiest_nearby[part & by_water]
        if enters and part.mean() >= _MIN_PART_SHARE and outline.size and np.median(outline) >= _MIN_OUTLINE_STEADINESS:
            hull |= part
    return hull
