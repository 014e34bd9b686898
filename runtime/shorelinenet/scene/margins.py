"""The network's scores in the form that the scene needs, and the mask that follows from them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from shorelinenet.core.model_format import SKY, WATER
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
        mask = np.zeros(size_wh[::-1], np.uint8)
        wet = self.water > 0
        _paint(mask, SKY, self.sky, (self.sky > 0) & ~wet)
        _paint(mask, WATER, self.water, wet)
        return mask


def _leads(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    obstacle, water, sky = cv2.split(scores)
    return cv2.subtract(water, cv2.max(obstacle, sky), water), cv2.subtract(sky, obstacle, sky)


def _paint(mask: np.ndarray, label: int, margin: np.ndarray, cells: np.ndarray) -> None:
    """Paint the class that `cells` have. Enlarging is slow, so it is kept to the rows where that class ends."""
    (height, width), rows = mask.shape, len(cells)
    # A band enlarges as the whole grid would only if it starts and stops on the border of a pixel.
    bands = _bands_with_edges(cells, step_rows=rows // math.gcd(rows, height))
    painted = 0
    for start, stop in [*bands, [rows, rows]]:
        if painted < start and cells[painted, 0]:
            mask[painted * height // rows : start * height // rows] = label
        if start < stop:
            band = mask[start * height // rows : stop * height // rows]
            enlarged = cv2.resize(margin[start:stop].view(np.uint8) ^ _TIE, (width, len(band)))
            cv2.threshold(enlarged, _TIE, label, cv2.THRESH_BINARY, enlarged)
            cv2.copyTo(enlarged, enlarged, band)
        painted = stop


def _bands_with_edges(cells: np.ndarray, step_rows: int) -> list[list[int]]:
    """Starts and stops, at multiples of `step_rows`, between which all cells are alike."""
    some, every = np.logical_or.reduce(cells, axis=1), np.logical_and.reduce(cells, axis=1)
    edge_follows = (some[:-1] | some[1:]) != (every[:-1] & every[1:]) if len(cells) > 1 else some
    bands: list[list[int]] = []
    for first, last in runs(edge_follows):
        start, stop = first - first % step_rows, min(last - last % step_rows + step_rows, len(cells))
        if bands and start <= bands[-1][1]:
            bands[-1][1] = stop
        else:
            bands.append([start, stop])
    return bands
