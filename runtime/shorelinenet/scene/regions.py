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


def runs(flags: np.ndarray) -> list[list[int]]:
    """The start and stop of each run of true flags in a row."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    return (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2).tolist()


def first_rows(cells: np.ndarray) -> np.ndarray:
    """Each column's first true row; the grid's height where it has none."""
    rows = cells.argmax(axis=0)
    rows[(rows == 0) & ~cells[0]] = len(cells)
    return rows
