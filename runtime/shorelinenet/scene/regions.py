"""Regions, runs and edges of bool grids."""

from typing import NamedTuple

import cv2
import numpy as np


class Regions(NamedTuple):
    """Sizes are in cells. Label 0, the background, has no area."""

    labels: np.ndarray  # a grid
    corners: np.ndarray  # [4, labels]: left, top, right and bottom, the last two exclusive
    areas: np.ndarray


def find_regions(cells: np.ndarray) -> Regions:
    """Eight-connected. Measured by horizontal runs, as OpenCV's own statistics visit every cell."""
    padded = cv2.copyMakeBorder(cells.view(np.uint8), 0, 0, 1, 1, cv2.BORDER_CONSTANT).ravel()
    y, x = np.divmod((padded[1:] != padded[:-1]).nonzero()[0], cells.shape[1] + 2)
    y, starts, stops = y[::2], x[::2], x[1::2]
    count, labels = 1, np.zeros(cells.shape, np.int32)
    if len(y):
        band = np.s_[y[0] : y[-1] + 1]
        count, labels[band] = cv2.connectedComponents(cells[band].view(np.uint8))
    owners = labels[y, starts].astype(np.intp)
    corners = np.zeros((4, count), np.intp)
    corners[:2, 1:] = cells.size
    np.minimum.at(corners[0], owners, starts)
    np.minimum.at(corners[1], owners, y)
    np.maximum.at(corners[2], owners, stops)
    np.maximum.at(corners[3], owners, y + 1)
    return Regions(labels, corners, np.bincount(owners, stops - starts, count))


def runs(flags: np.ndarray, max_gap: int = 0) -> list[list[int]]:
    """The start and stop of each run of true flags in a row. Runs that are no more than `max_gap` apart are one."""
    row = flags.tobytes() + b"\0"  # on a short row, searching bytes is far quicker than calling NumPy
    found: list[list[int]] = []
    stop = 0
    while (start := row.find(1, stop)) >= 0:
        stop = row.find(0, start)
        if found and start - found[-1][1] <= max_gap:
            found[-1][1] = stop
        else:
            found.append([start, stop])
    return found


def first_rows(cells: np.ndarray) -> np.ndarray:
    """Each column's first true row; the grid's height where it has none."""
    rows = len(cells)
    start = _first_row(cells)
    heights = np.arange(rows - start, 0, -1, dtype=np.min_scalar_type(rows))[:, None]
    # Several times as fast as argmax down the columns.
    return rows - np.maximum.reduce(cells[start:].view(np.uint8) * heights).astype(int)


def cells_at(grid: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The cell in each column at `rows`, [..., columns]. A row beyond the grid stands for the nearest one."""
    height, columns = grid.shape
    return grid.take(np.minimum(np.maximum(rows, 0), height - 1) * columns + np.arange(columns))


def outlines(cells: np.ndarray) -> list[np.ndarray]:
    """The cells around the rim of each eight-connected region, each as x and y, [cells, 1, 2]."""
    start = _first_row(cells)
    contours, family = cv2.findContours(
        cells[start:].view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=(0, start)
    )
    parents = family[0, :, 3].tolist() if contours else []
    return [contour for contour, parent in zip(contours, parents, strict=True) if parent < 0]  # the rest are holes


def _first_row(cells: np.ndarray) -> int:
    """Of any true cell, or 0. Skipping the sky halves the work on most grids."""
    return int(cells.argmax()) // cells.shape[1]
