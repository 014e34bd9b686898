"""The places in the training frames that a model gets wrong, which deserve more of its next lessons."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from shorelinenet import OBSTACLE, WATER, Detector
from shorelinenet.sources.sampling import spread
from shorelinenet_train.data.labels import MARGIN_KERNEL, NOT_WATER, OBJECT, OBJECT_AREA_PX
from shorelinenet_train.training.prepare import Prepared

_MAX_FRAMES = 2000
_MAX_PER_FRAME = 2  # of each kind, so that one badly labelled frame cannot take over
_MIN_FOUND_SHARE = 0.6


class Spot(NamedTuple):
    frame_index: int
    x: float
    y: float


def hard_spots(detector: Detector, frames: Sequence[Prepared]) -> list[list[Spot]]:
    """One list for each kind of error that occurs: missed objects, and water and danger taken for each other."""
    missed: list[Spot] = []
    confused: list[Spot] = []
    for index in tqdm(spread(len(frames), _MAX_FRAMES), "finding the model's errors", disable=None):
        frame_bgr, label = frames[index].read()
        mask = detector.detect(frame_bgr).mask
        missed += (Spot(index, *point) for point in _missed_objects(label, mask)[:_MAX_PER_FRAME])
        confused += (Spot(index, *point) for point in _confused_patches(label, mask)[:_MAX_PER_FRAME])
    return [spots for spots in (missed, confused) if spots]


def _missed_objects(label: np.ndarray, mask: np.ndarray) -> list[list[float]]:
    count, owners, stats, centres = cv2.connectedComponentsWithStats((label == OBJECT).view(np.uint8))
    found_px = np.bincount(owners[mask == OBSTACLE], minlength=count)
    return centres[1:][(found_px < _MIN_FOUND_SHARE * stats[:, cv2.CC_STAT_AREA])[1:]].tolist()


def _confused_patches(label: np.ndarray, mask: np.ndarray) -> list[list[float]]:
    """The largest first. An error within a few pixels of the labelled edge may be the label's own."""
    water, land = (
        cv2.erode(cells.view(np.uint8), MARGIN_KERNEL)
        for cells in (label == WATER, (label == OBSTACLE) | (label == NOT_WATER))
    )
    _, _, stats, centres = cv2.connectedComponentsWithStats(np.where(mask == WATER, land, water))
    areas_px = stats[1:, cv2.CC_STAT_AREA]
    order = np.argsort(-areas_px, kind="stable")
    return centres[1:][order[areas_px[order] >= OBJECT_AREA_PX[0]]].tolist()
