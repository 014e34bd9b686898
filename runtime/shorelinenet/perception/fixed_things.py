"""What stays fixed in the picture while the water moves is on the lens or on the boat, and not in the way."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from shorelinenet.core.status import Fault, Status
from shorelinenet.scene.extraction import Scene

FIXED_THING = Fault(
    Status.COVERED, "something is fixed on the lens or the boat: clean it, or run shoreline-mount --hull"
)

_CELLS_WH = 64, 48
_SAMPLE_EVERY_S, _SAMPLES = 0.25, 5  # one second, in which a boat afloat always moves a little
_MIN_WATER_CHANGE = 4  # in levels; calmer water proves nothing
_MIN_STILL_CHANGE, _STILL_SHARE = 2, 0.25  # of the water's change; the first allows for noise
_MIN_CELLS = 15  # half a percent of the frame. Anything smaller is left to the tracker
_MIN_STILL_SHARE = 0.7  # of a thing's cells: those on its edge hold some water
_MAX_WAVERING_SHARE = 0.35  # of its cells. The network's outline wavers; a plain hull's moves
# The camera has surely moved if the water's far edge has, by two degrees or so, or if much of the land has changed.
_MOVED_EDGE_SHARE = 0.02  # of the frame's height
_MOVED_CHANGE, _MOVED_SHARE = 12, 0.25
# A stopped boat may lie too still to prove a finding again, so it stands until its pixels change, or for this long.
_RELEASE_CHANGE, _HOLD_S = 12, 10.0


class _Sample(NamedTuple):
    levels: np.ndarray
    water: np.ndarray
    edge_shares: np.ndarray  # how far down the frame the water begins, in each column


class FixedThingCheck:
    """Give it every picture of one sequence, in order. It looks at four a second."""

    def __init__(self) -> None:
        self._samples: deque[_Sample] = deque(maxlen=_SAMPLES)
        self._sampled_s = self._found_s = -np.inf
        self._found: tuple[np.ndarray, np.ndarray] | None = None  # its cells, and their levels

    def fault(self, grey: np.ndarray, scene: Scene, below: np.ndarray, time_s: float) -> Fault | None:
        """`below` is a bool grid of any size: what lies below the horizon, and is not the known hull."""
        if not 0 <= time_s - self._sampled_s < _SAMPLE_EVERY_S:
            self._sampled_s = time_s
            levels = cv2.resize(grey, _CELLS_WH, interpolation=cv2.INTER_AREA)
            self._samples.append(_Sample(levels, _as_cells(scene.navigable), scene.top_rows / len(scene.navigable)))
            if self._found and (_has_changed(*self._found, levels) or abs(time_s - self._found_s) > _HOLD_S):
                self._found = None
            if len(self._samples) == _SAMPLES and (cells := self._find(_as_cells(below))) is not None:
                self._found, self._found_s = (cells, levels), time_s
        return None if self._found is None else FIXED_THING

    def _find(self, below: np.ndarray) -> np.ndarray | None:
        levels, water, edge_shares = map(np.array, zip(*self._samples, strict=True))
        change = np.ptp(levels, axis=0)
        always_water, never_water = water.min(axis=0), ~water.max(axis=0)
        if min(np.count_nonzero(always_water), np.count_nonzero(never_water)) < _MIN_CELLS:
            return None
        water_change = _quantile(change[always_water], 0.75)
        has_land_moved = np.mean(change[never_water] >= _MOVED_CHANGE) >= _MOVED_SHARE
        if has_land_moved and water_change <= _MIN_STILL_CHANGE:
            return always_water  # even a mirror would move with the land: this is a cover that passes for water
        if water_change < _MIN_WATER_CHANGE:
            return None
        still = change <= max(_MIN_STILL_CHANGE, _STILL_SHARE * water_change)
        has_moved = has_land_moved or _quantile(np.ptp(edge_shares, axis=0), 0.5) >= _MOVED_EDGE_SHARE

        _, labels = cv2.connectedComponents((~always_water & below).view(np.uint8))
        for label in np.flatnonzero(np.bincount(labels[never_water & below]) >= _MIN_CELLS):
            reach = labels == label
            thing = reach & never_water
            # From a boat that lies still, a pier is fixed too. It does not reach under the bow.
            if (has_moved or thing[-1].any()) and _is_fixed(thing, reach, still):
                return thing & still
        return None


def _quantile(values: np.ndarray, share: float) -> float:
    """NumPy's own takes longer than this whole check."""
    return float(np.sort(values)[int(share * len(values))])


def _as_cells(grid: np.ndarray) -> np.ndarray:
    return cv2.resize(grid.view(np.uint8), _CELLS_WH, interpolation=cv2.INTER_NEAREST).view(bool)


def _is_fixed(thing: np.ndarray, reach: np.ndarray, still: np.ndarray) -> bool:
    keeps_outline = np.count_nonzero(reach & ~thing) <= _MAX_WAVERING_SHARE * np.count_nonzero(thing)
    return bool(keeps_outline and still[thing].mean() >= _MIN_STILL_SHARE)


def _has_changed(cells: np.ndarray, then: np.ndarray, now: np.ndarray) -> bool:
    return _quantile(cv2.absdiff(then, now)[cells], 0.75) > _RELEASE_CHANGE
