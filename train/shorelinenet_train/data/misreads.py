"""Telling when a mask's numbers do not mean what we take them to mean.

Where the classes lie settles the plain cases. An odd mask may be right, as under a bridge or before a wall, so it is
also held against what the bundled model is sure that it sees. People label the frames that this model gets wrong, so
only a class that is missed as a whole counts against a mask.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from shorelinenet import Detector
from shorelinenet.core.images import read_image
from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet.core.resize import resize_frame
from shorelinenet_train.data.labels import IGNORE

_GRID_WH = (64, 48)
_BAND_ROWS = 6  # the top and the bottom eighth of the grid
_MIN_CLASS_SHARE = 0.02  # of the frame; less may be a slip of the brush
_SURE_LOGITS = 4.0  # odds of 55 to 1
_CERTAIN_LOGITS = 6.0  # an int8 model's margins end at about 6.5
_MIN_SEEN_SHARE = 0.1  # of the frame, which the model must be sure of
_MAX_OVERLAP = 0.1
_MAX_SKY_GRAIN = 2.0  # grey levels; the model takes white water for sky, but no sky is as rough

_SWAPPED = "the sky lies below the water, so the classes look swapped"
_WATER_ON_TOP = "the water lies only at the top, so the classes look swapped"
_WATER_ELSEWHERE = "the water is painted where the picture shows none, so the classes look swapped"
_WATER_UNPAINTED = "the water is left unpainted, which reads as obstacle"
_SKY_AS_WATER = "the sky is painted as water"
_SKY_UNPAINTED = "the sky is left unpainted, which reads as obstacle"


def find_misreads(labels: Iterable[tuple[Path, np.ndarray]]) -> dict[Path, str]:
    """From pictures' paths and their labels, the pictures whose labels are probably misread, each with the cause."""
    causes, water_on_top, frame_count = {}, [], 0
    with ExitStack() as stack:
        detector = cache(lambda: stack.enter_context(Detector(threads=1)))
        for path, whole_label in labels:
            frame_count += 1
            label = cv2.resize(whole_label, _GRID_WH, interpolation=cv2.INTER_NEAREST_EXACT)
            top, bottom = label[:_BAND_ROWS], label[-_BAND_ROWS:]
            if np.mean(top == WATER) > 0.5 > np.mean(bottom == WATER):
                water_on_top.append(path)
            is_usual = np.mean(bottom == WATER) > 0.5 > np.isin(top, (WATER, OBSTACLE)).mean()
            if _has_sky_below_water(label):
                causes[path] = _SWAPPED
            elif not is_usual and (cause := _contradiction(label, read_image(path), detector())):
                causes[path] = cause
    # One such frame may look down from a quay. Most of a set do not.
    return dict.fromkeys(water_on_top if 2 * len(water_on_top) > frame_count else (), _WATER_ON_TOP) | causes


def _has_sky_below_water(label: np.ndarray) -> bool:
    sky_rows, water_rows = np.nonzero(label == SKY)[0], np.nonzero(label == WATER)[0]
    if min(len(sky_rows), len(water_rows)) < _MIN_CLASS_SHARE * label.size:
        return bool(np.mean(label[-_BAND_ROWS:] == SKY) > 0.5 > np.mean(label[:_BAND_ROWS] == SKY))
    return bool(np.median(sky_rows) > np.percentile(water_rows, 75))


def _contradiction(label: np.ndarray, frame_bgr: np.ndarray, detector: Detector) -> str | None:
    scene = detector.detect(frame_bgr)
    water_margin, sky_margin = (cv2.resize(grid, _GRID_WH) for grid in (scene.water_margin, scene.sky_margin))
    is_labelled = label != IGNORE
    seen_water = is_labelled & (water_margin > _SURE_LOGITS)
    seen_sky = is_labelled & (water_margin < -_SURE_LOGITS) & (sky_margin > _SURE_LOGITS)
    seen_sky &= _grain(frame_bgr) < _MAX_SKY_GRAIN
    painted_water = label == WATER
    if seen_water.mean() > _MIN_SEEN_SHARE and painted_water[seen_water].mean() < _MAX_OVERLAP:
        if painted_water.any() and np.mean(water_margin[painted_water] > 0) < _MAX_OVERLAP:
            return _WATER_ELSEWHERE
        # A hazy hill close ahead is rightly without water, and the model's likeliest error, so it must be surer here.
        is_seascape = seen_sky.mean() > _MIN_SEEN_SHARE and np.median(water_margin[seen_water]) > _CERTAIN_LOGITS
        if is_seascape and not painted_water.any():
            return _WATER_UNPAINTED
    if seen_sky.mean() > _MIN_SEEN_SHARE:
        if painted_water[seen_sky].mean() > 1 - _MAX_OVERLAP:
            return _SKY_AS_WATER
        if np.mean(label[seen_sky] == OBSTACLE) > 1 - _MAX_OVERLAP:
            return _SKY_UNPAINTED
    return None


def _grain(frame_bgr: np.ndarray) -> np.ndarray:
    """For each cell of the grid, how far its pixels stray from their neighbours, in grey levels."""
    grey = cv2.cvtColor(resize_frame(frame_bgr, (4 * _GRID_WH[0], 4 * _GRID_WH[1])), cv2.COLOR_BGR2GRAY)
    return cv2.resize(cv2.absdiff(grey, cv2.blur(grey, (5, 5))), _GRID_WH, interpolation=cv2.INTER_AREA)
