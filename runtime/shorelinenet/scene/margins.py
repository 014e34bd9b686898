"""The network's scores in the form that the scene needs, and the mask that follows from them."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet.scene.regions import runs

_LEVELS_PER_FLOAT_LOGIT = 16  # about as fine as an int8 model's, and a byte then reaches 8 logits: 99.97 %
_TIE = 128  # a margin of 0, as an unsigned byte


class Margins(NamedTuple):
    """By how much one class leads, as int8 grids. A tie, which int8 scores make common, goes to the obstacle."""

    water: np.ndarray  # over the better of obstacle and sky
    sky: np.ndarray  # over obstacle
    logits_per_level: float

    @classmethod
    def from_int8(cls, scores: np.ndarray, logits_per_level: float) -> "Margins":
        """From a quantised model's `scores`, [rows, columns, 3], which may be overwritten afterwards."""
        return cls(*_leads(scores), logits_per_level)

    @classmethod
    def from_logits(cls, scores: np.ndarray) -> "Margins":
        """From float32 `scores`, [rows, columns, 3]."""
        water, sky = (
            cv2.addWeighted(lead, _LEVELS_PER_FLOAT_LOGIT, lead, 0, 0, dtype=cv2.CV_8S) for lead in _leads(scores)
        )
        return cls(water, sky, 1 / _LEVELS_PER_FLOAT_LOGIT)

    def mask(self, size_wh: tuple[int, int]) -> np.ndarray:
        """A fresh uint8 picture of classes, whose edges lie where the enlarged margins pass through 0."""
        mask = np.empty(size_wh[::-1], np.uint8)
        wet = self.water > 0
        is_sky = (self.sky > 0) > wet
        # Enlarging is slow, so it is kept to the rows where a class ends.
        for rows, pixels, has_edge in _bands(is_sky, mask):
            if has_edge:
                _enlarge(self.sky[rows], SKY, pixels)
            else:
                pixels.fill(SKY if is_sky[rows.start, 0] else OBSTACLE)
        for rows, pixels, has_edge in _bands(wet, mask):
            if has_edge:
                water = _enlarge(self.water[rows], WATER, np.empty_like(pixels))
                cv2.copyTo(water, water, pixels)
            elif wet[rows.start, 0]:
                pixels.fill(WATER)
        return mask


def _leads(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    obstacle, water, sky = cv2.split(scores)
    return cv2.subtract(water, cv2.max(obstacle, sky), water), cv2.subtract(sky, obstacle, sky)


def _enlarge(margin: np.ndarray, label: int, out: np.ndarray) -> np.ndarray:
    """Fill `out` with `label` where the margin, at that size, is positive, and elsewhere with 0."""
    cv2.resize(margin.view(np.uint8) ^ _TIE, out.shape[::-1], out)
    return cv2.threshold(out, _TIE, label, cv2.THRESH_BINARY, out)[1]


def _bands(cells: np.ndarray, mask: np.ndarray) -> Iterator[tuple[slice, np.ndarray, bool]]:
    """Top to bottom: some rows of the grid, their part of `mask`, and whether they hold both kinds of cell."""
    height, rows = len(mask), len(cells)
    # A band enlarges as the whole grid would only if it starts and stops on the border of a pixel.
    borders = [0, *_edge_band_borders(cells, step_rows=rows // math.gcd(rows, height)), rows]
    for number, (start, stop) in enumerate(pairwise(borders)):
        if start < stop:
            yield slice(start, stop), mask[start * height // rows : stop * height // rows], number % 2 == 1


def _edge_band_borders(cells: np.ndarray, step_rows: int) -> list[int]:
    """The start and stop of each band that holds an edge, in turn, at multiples of `step_rows`."""
    rows = len(cells)
    some, every = np.logical_or.reduce(cells, axis=1), np.logical_and.reduce(cells, axis=1)
    edge_follows = (some[:-1] | some[1:]) != (every[:-1] & every[1:]) if rows > 1 else some
    borders: list[int] = []
    for first, last in runs(edge_follows):
        start, stop = first - first % step_rows, min(last - last % step_rows + step_rows, rows)
        if borders and start <= borders[-1]:
            borders[-1] = stop
        else:
            borders += [start, stop]
    return borders
