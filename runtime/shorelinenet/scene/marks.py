"""Finds channel marks by their paint, where the mask joins them to a shore, a dock or a boat."""

import cv2
import numpy as np

from shorelinenet.scene.boxes import Box, Kind
from shorelinenet.scene.colours import SIDE_PAINTS, paints_of
from shorelinenet.scene.pixels import Pixels
from shorelinenet.scene.regions import outlines

_ABOVE_WATER_CELLS = 1.5  # where paint is looked for; the lowest cell is half water, or wet and dark
_MAX_SEARCHES = 16  # a course has no more marks near enough to matter, and a red quay must not slow the frame
_MIN_HEIGHT_CELLS = 3
_MIN_HEIGHT_PER_WIDTH = 0.6  # a ball just passes, and a hull's stripe does not
_MAX_HEIGHT_PER_WIDTH = 8  # of a spar buoy, against the part of its foot that shows paint
_MIN_FILL = 0.45  # of its box: a cone fills half, and specks of colour on a bank less
_BESIDE_CELLS = 3  # how far the mask may spread around a mark


def add_marks(boxes: list[Box], solid: np.ndarray, navigable: np.ndarray, pixels: Pixels) -> None:
    """Give each red or green mark a box of its own, at its full height. `solid` and `navigable` are bool grids."""
    for paint, foot in _painted_feet(solid, navigable, pixels)[:_MAX_SEARCHES]:
        own_box = _box_around(foot, boxes)
        if own_box and own_box.kind is Kind.AFLOAT:
            continue
        if not (mark := _mark_above(foot, paint, pixels, solid.shape[1])):
            continue
        if own_box := _box_around(mark, boxes):
            own_box.top = min(own_box.top, mark.top)
        elif _has_water_beside(mark, navigable):
            boxes.append(mark)


def _painted_feet(solid: np.ndarray, navigable: np.ndarray, pixels: Pixels) -> list[tuple[int, Box]]:
    """Each stretch of any waterline that has red or green paint just above it, widest first."""
    y, x = np.divmod((solid[:-1] & navigable[1:]).ravel().nonzero()[0], solid.shape[1])
    if not len(x):
        return []
    paints = paints_of(pixels.at(x + 0.5, y + (1 - _ABOVE_WATER_CELLS)))
    painted = (paints < SIDE_PAINTS).nonzero()[0]
    if not len(painted):
        return []
    feet: list[tuple[int, Box]] = []
    for paint, column, row in sorted(zip(*(values[painted].tolist() for values in (paints, x, y)), strict=True)):
        cell = Box(column, row, column + 1, row + 1, Kind.JUTTING)
        # Two buoys in line take turns, column by column.
        for foot_paint, foot in feet[-3:]:
            if foot_paint == paint and column <= foot.right + 1 and foot.top - 3 <= row <= foot.bottom + 2:
                foot.absorb(cell)
                break
        else:
            feet.append((paint, cell))
    return sorted(feet, key=lambda found: -found[1].width)


def _mark_above(foot: Box, paint: int, pixels: Pixels, columns: int) -> Box | None:
    """The patch of paint that stands on `foot`, if it has a buoy's shape."""
    reach = foot.width + 2
    left, right = max(foot.left - reach, 0), min(foot.right + reach, columns)
    top = max(foot.top - _MAX_HEIGHT_PER_WIDTH * reach, 0)
    samples = pixels.at(np.arange(left + 0.5, right), np.arange(top + 0.5, foot.bottom)[:, None])
    painted = paints_of(samples) == paint
    patches = [cv2.boundingRect(rim) for rim in outlines(painted)]
    standing = [(x, y, width, height) for x, y, width, height in patches if top + y + height >= foot.top]
    if not standing:
        return None
    x, y, width, height = max(standing, key=lambda patch: patch[2] * patch[3])
    is_upright = height >= max(_MIN_HEIGHT_CELLS, _MIN_HEIGHT_PER_WIDTH * width)
    goes_on = (x == 0 and left > 0) or (left + x + width == right < columns)  # as a wall or a hull does
    if not is_upright or goes_on or painted[y : y + height, x : x + width].mean() < _MIN_FILL:
        return None
    return Box(left + x, top + y, left + x + width, foot.bottom, Kind.JUTTING, is_post=True)


def _box_around(mark: Box, boxes: list[Box]) -> Box | None:
    """The box that holds this mark and little else."""
    max_width = 1.5 * mark.width + 2 * _BESIDE_CELLS - 1
    return next((box for box in boxes if box.holds_most_of(mark) and box.width <= max_width), None)


def _has_water_beside(mark: Box, navigable: np.ndarray) -> bool:
    """A fender or a painted post on a quay has none."""
    columns = np.s_[max(mark.left - _BESIDE_CELLS, 0) : mark.right + _BESIDE_CELLS]
    return bool(navigable[mark.top : mark.bottom - max(mark.height // 8, 1), columns].any())
