"""Finds boats that lie so close to the shore that they hardly dent the water's edge."""

import cv2
import numpy as np

from shorelinenet.scene.boxes import Box, Kind
from shorelinenet.scene.pixels import Pixels
from shorelinenet.scene.regions import runs
from shorelinenet.scene.water import Water

_MAX_WIDTH_CELLS = 49  # a longer hull is near enough to make a dent of its own
_MIN_WIDTH_CELLS = 6  # a shorter bright patch is as likely a rock or a window
_MAX_GAP_CELLS = 2  # a fender or a shadow
_ABOVE_WATER_CELLS = np.array([[1.2], [2.2]])  # above a boot stripe, and below a far boat's deck
_MIN_BRIGHTER = 40  # grey levels, in the dimmest channel, so that sunlit leaves and sand do not count
_MIN_MEAN_BRIGHTER = 50
_MIN_DENT_CELLS = 0.6  # a house or a quay is as bright, but stands no nearer than the shore
_FLANK_CELLS = 6  # the network's edge slopes down to a hull over a few columns
# What is as white and as long as a yacht in the sun needs only the hint of a dent.
_GLEAMING, _MIN_GLEAMING_CELLS, _MIN_GLEAMING_DENT_CELLS = 100, 10, 0.25
_HEIGHT_PER_WIDTH = 0.25  # of a yacht with its cabin, which windows make hard to follow
_WINDOW = np.ones((1, _MAX_WIDTH_CELLS), np.uint8)


def pale_hulls(water: Water, level_edge: np.ndarray, pixels: Pixels) -> list[Box]:
    """Most hulls are paler than the land. `level_edge` is the water's edge without the boat's roll."""
    samples = pixels.at(np.arange(0.5, len(level_edge)), water.edge_rows - _ABOVE_WATER_CELLS)
    blue, green, red = samples.transpose(2, 0, 1)
    paleness = np.maximum(*np.minimum(np.minimum(blue, green), red))
    brighter = cv2.morphologyEx(paleness[None], cv2.MORPH_TOPHAT, _WINDOW)[0]
    edge = level_edge.tolist()
    hulls = []
    for left, right in runs(brighter >= _MIN_BRIGHTER, _MAX_GAP_CELLS):
        width = right - left
        if width < _MIN_WIDTH_CELLS:
            continue
        mean_brighter, dent = sum(brighter[left:right].tolist()) / width, _dent_depth(edge, left, right)
        stands_off = mean_brighter >= _MIN_MEAN_BRIGHTER and dent >= _MIN_DENT_CELLS
        gleams = mean_brighter >= _GLEAMING and width >= _MIN_GLEAMING_CELLS and dent >= _MIN_GLEAMING_DENT_CELLS
        feet = water.top_rows[left:right].tolist()
        height = max(round(_HEIGHT_PER_WIDTH * width), 2)
        if (stands_off or gleams) and max(feet) - min(feet) <= height <= min(feet):  # a waterline is nearly level
            hulls.append(Box(left, min(feet) - height, right, max(feet), Kind.JUTTING, is_stretch=True))
    return hulls


def _dent_depth(edge: list[float], left: int, right: int) -> float:
    """How far a stretch lies below the line between its flanks. A thing at the frame's edge has none."""
    before, after = edge[max(left - _FLANK_CELLS, 0) : left], edge[right : right + _FLANK_CELLS]
    if not before or not after:
        return 0.0
    return sum(edge[left:right]) / (right - left) - (min(before) + min(after)) / 2
