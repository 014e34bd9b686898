"""From class scores to a mask, a shoreline and obstacles.

All searching happens on the network's own grid. Only the results are scaled to the frame.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from shorelinenet.scene.boxes import Box
from shorelinenet.scene.margins import Margins
from shorelinenet.scene.obstacle_boxes import obstacle_boxes
from shorelinenet.scene.water import find_water, shoreline_cells

# The network is too sure of itself. This line, from its logit to the log of the odds that a box holds more than
# water and sky, was fitted on the training frames.
_ODDS_PER_LOGIT, _ODDS_AT_TIE = 0.8, -0.2


@dataclass(unsafe_hash=True)  # a frozen one is slower to make, and a frame can hold hundreds
class Obstacle:
    """Something in the way that is not the shore."""

    box_xyxy: tuple[int, int, int, int]  # in the frame's pixels; the right and bottom edges are exclusive
    score: float  # the chance that something is really there
    id: int | None = None  # the same from frame to frame; None in a still picture
    bearing_deg: float | None = None  # from the bow, positive to starboard; None without a boat file
    range_m: float | None = None  # None without a boat file, or when too far to measure
    colour: str | None = None  # red, green, yellow, orange, blue, white or black; None when unsure


@dataclass(frozen=True, eq=False)
class Scene:
    """What one frame shows. Its grids and rows have the network's resolution and cover the whole frame.

    It shares no memory with later scenes, so it stays valid for as long as it is kept.
    """

    size_wh: tuple[int, int]
    shoreline: np.ndarray  # [points, 2]: x and y in pixels, left to right; empty without water
    obstacles: list[Obstacle]
    navigable: np.ndarray = field(repr=False)  # bool grid
    top_rows: np.ndarray = field(repr=False)  # each column's first navigable row; the grid's height without one
    edge_rows: np.ndarray = field(repr=False)  # the same, to a fraction of a cell
    margins: Margins = field(repr=False)  # in int8 levels; cheaper than logits where a sign or a few cells will do

    @cached_property
    def water_margin(self) -> np.ndarray:
        """A float32 grid: the logit of water over the next class. It is 0 on the water's edge."""
        return self.margins.water * np.float32(self.margins.logits_per_level)

    @cached_property
    def sky_margin(self) -> np.ndarray:
        """A float32 grid: the logit of sky over obstacle."""
        return self.margins.sky * np.float32(self.margins.logits_per_level)

    @cached_property
    def mask(self) -> np.ndarray:
        """uint8 at the frame's size: 0 obstacle, 1 water, 2 sky. Made when first read."""
        return self.mask_at(self.size_wh)

    def mask_at(self, size_wh: tuple[int, int]) -> np.ndarray:
        """A fresh mask of the whole frame, `size_wh` pixels wide and high."""
        return self.margins.mask(size_wh)


def hull_cells(hull: np.ndarray, grid_shape: tuple[int, ...]) -> np.ndarray:
    """The cells of a grid that a hull mask of any size touches."""
    return cv2.resize((hull > 0).astype(np.float32), grid_shape[1::-1], interpolation=cv2.INTER_AREA) > 0


def extract_scene(
    scores: np.ndarray | Margins,
    size_wh: tuple[int, int],
    hull: np.ndarray | None = None,
    frame_bgr: np.ndarray | None = None,
) -> Scene:
    """Find the water, its shoreline and the obstacles in one frame's scores.

    Args:
        scores: float32 logits, [rows, columns, 3], or their margins.
        size_wh: the frame's size, to which the results are scaled.
        hull: a bool grid of the cells that show the boat itself. They hold no water and no obstacle.
        frame_bgr: the frame. Without it there are no colours, and boxes before a shore stop at its waterline.
    """
    margins = scores if isinstance(scores, Margins) else Margins.from_logits(scores)
    water = find_water(margins.water, hull)
    (width, height), (rows, columns) = size_wh, margins.water.shape
    shoreline = np.minimum(shoreline_cells(water) * (width / columns, height / rows), (width - 1, height - 1))
    boxes = obstacle_boxes(margins, water, hull, frame_bgr) if len(shoreline) else []
    obstacles = [
        Obstacle(_in_pixels(box, size_wh, (columns, rows)), _score(box, margins), colour=box.colour) for box in boxes
    ]
    return Scene(size_wh, shoreline, obstacles, *water, margins)


def _in_pixels(box: Box, size_wh: tuple[int, int], grid_wh: tuple[int, int]) -> tuple[int, int, int, int]:
    """Rounded outwards."""
    (width, height), (columns, rows) = size_wh, grid_wh
    right, bottom = math.ceil(box.right * width / columns), math.ceil(box.bottom * height / rows)
    return box.left * width // columns, box.top * height // rows, right, bottom


def _score(box: Box, margins: Margins) -> float:
    """The chance that the box holds something, by its surest cell."""
    logit = -cv2.minMaxLoc(margins.water[box.top : box.bottom, box.left : box.right])[0] * margins.logits_per_level
    return 1 / (1 + math.exp(-_ODDS_PER_LOGIT * logit - _ODDS_AT_TIE))
