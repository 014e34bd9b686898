"""The shoreline as it would run without the boats and buoys that stand in front of it."""

import operator
from functools import cache

import cv2
import numpy as np

from shorelinenet.scene.boxes import Box, Kind
from shorelinenet.scene.regions import runs
from shorelinenet.scene.water import Water

LAND_WIDTH_SHARE = 0.5  # of the frame; a boat this wide is so near that a range to it matters more than a box

_MIN_DENT_CELLS = 1.9  # the network's own line wavers by a cell or so
_STEEP_SIDE_SHARE = 0.4  # of a dent's depth, lost within four columns: a hull does that, and a bank does not
_MIN_DEPTH_PER_WIDTH = 0.15  # a dent with gentle sides must be this deep, as a bay's shore is flatter
_BUMP_WIDTH_CELLS = 9
_MIN_BUMP_CELLS = 1.0  # over so few columns, the network's line wavers by less
_MIN_CLIFF_CELLS, _CLIFF_COLUMNS = 7, 3  # a bank, even one that is seen along its length, is less steep


def shore_rows(water: Water, level_edge: np.ndarray) -> np.ndarray:
    """Each column's first row that lies before the shore. Whatever is not water from there down is afloat.

    `level_edge` is what `without_roll` gives.
    """
    rows = water.top_rows.copy()
    _bridge_dents(rows, water.edge_rows, level_edge)
    _bridge_bumps(rows, water.top_rows, level_edge)
    return np.maximum(rows, 0, out=rows)


def without_roll(edge_rows: np.ndarray) -> np.ndarray:
    """The edge, less its median slope."""
    columns = len(edge_rows)
    span = max(columns // 8, 1)  # long enough to see a slope under the ripple of the edge
    drops = sorted((edge_rows[span::4] - edge_rows[:-span:4]).tolist())
    slope = drops[len(drops) // 2] / span if drops else 0.0
    return (edge_rows - slope * np.arange(columns)).astype(np.float32)


def _dent_depths(level_edge: np.ndarray, max_width: int) -> np.ndarray:
    """How far each column lies below the line that bridges all dents up to `max_width`."""
    # Mirrored ends let a boat at the frame's edge count as a dent too.
    return cv2.morphologyEx(level_edge[None], cv2.MORPH_TOPHAT, _window(max_width), borderType=cv2.BORDER_REFLECT)[0]


@cache
def _window(width: int) -> np.ndarray:
    return np.ones((1, width | 1), np.uint8)


def _bridge_dents(rows: np.ndarray, edge_rows: np.ndarray, level_edge: np.ndarray) -> None:
    """A thing that stands before the shore pushes the water's edge down. So does a bank, but more gently."""
    columns = len(rows)
    depths = _dent_depths(level_edge, int(columns * LAND_WIDTH_SHARE))
    listed = depths.tolist()
    padded = 2 * listed[:1] + listed + 2 * listed[-1:]
    for start, stop in runs(depths >= _MIN_DENT_CELLS):
        around = padded[start : stop + 4]
        deepest, steepest = max(around), max(map(abs, map(operator.sub, around[4:], around)))
        has_steep_side = steepest >= max(_MIN_DENT_CELLS, _STEEP_SIDE_SHARE * deepest)
        is_deep = start > 0 and stop < columns and deepest >= _MIN_DEPTH_PER_WIDTH * (stop - start)
        if has_steep_side or is_deep:
            # A row lower than the bridge, which touches the highest points of a ragged shore.
            rows[start:stop] = np.ceil(edge_rows[start:stop] - depths[start:stop]) + 1


def _bridge_bumps(rows: np.ndarray, top_rows: np.ndarray, level_edge: np.ndarray) -> None:
    """A far boat just off the shore only makes a bump in it, a cell or so deep."""
    depths = _dent_depths(level_edge, _BUMP_WIDTH_CELLS)
    for start, stop in runs(depths >= _MIN_BUMP_CELLS / 3):
        is_bump = start > 0 and stop < len(rows) and max(depths[start:stop].tolist()) >= _MIN_BUMP_CELLS
        if is_bump and max((top_rows[start:stop] - rows[start:stop]).tolist()) <= 1:
            rows[start:stop] = top_rows[start:stop] - 2


def step_boxes(shore: np.ndarray, solid: np.ndarray) -> list[Box]:
    """Boats that are too wide to bridge, or lie one behind another along a bank.

    A cliff in the shoreline is where a nearer thing ends. It reaches from there to the next cliff.
    """
    cliffs = _cliffs(shore)
    bounds = [0, *(column for column, _, _ in cliffs), len(shore)]
    boxes = []
    for (column, top, falls), before, after in zip(cliffs, bounds, bounds[2:], strict=False):
        if falls:
            left, right = column, column + _count_below(shore[column:after], top)
        else:
            left, right = column - _count_below(shore[before:column][::-1], top), column
        bottom = int(shore[left:right].max(initial=0))
        if bottom > top and solid[bottom - 1, left:right].any():  # not the boat's own hull
            boxes.append(Box(left, top, right, bottom, Kind.JUTTING, is_stretch=True))
    return boxes


def _cliffs(shore: np.ndarray) -> list[tuple[int, int, bool]]:
    """Left to right: the column after each one's middle, its top row, and whether it falls to the right."""
    drops = shore[_CLIFF_COLUMNS:] - shore[:-_CLIFF_COLUMNS]
    cliffs = []
    for start, stop in runs(np.abs(drops) >= _MIN_CLIFF_CELLS):
        rows = shore[start : stop + _CLIFF_COLUMNS].tolist()
        first, last = rows[0], rows[-1]
        if abs(last - first) >= _MIN_CLIFF_CELLS:
            before_middle = sum(abs(row - first) < abs(row - last) for row in rows)
            cliffs.append((start + before_middle, min(first, last), last > first))
    return cliffs


def _count_below(rows: np.ndarray, top: int) -> int:
    """How many of the first `rows` lie below `top`."""
    return int(np.logical_and.accumulate(rows > top).sum())
