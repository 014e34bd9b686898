"""Choosing the frames that will teach the most: unlike each other, and wrong in the boat's own model."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from shorelinenet import Detector, Scene
from shorelinenet.scene.margins import Margins
from shorelinenet_train.data.labels import IGNORE
from shorelinenet_train.evaluation.figures import score_frame
from shorelinenet_train.labelling.footage import Still
from shorelinenet_train.models.teacher import sure_label

SURVEYED_PER_PICK = 4  # the fast model looks at this many frames, or up to twice as many, for each one that is picked
_JUDGED_PER_PICK = 2  # the large model, which takes fifty times as long, at this many
_LOOK_WH = (32, 24)
_SAME_LOOK_LEVELS = 1.0  # frames that differ by less differ only by the camera's noise
_DOUBTFUL_LOGITS = 2.0
_MIN_SURE_SHARE = 0.5  # a label that is mostly "unsure" shows a scene that the large model does not know either
_PLAIN_FRAME_WORTH = 0.2  # against a frame of average interest: frames that the model gets right are needed too


class Pick(NamedTuple):
    still: Still
    label: np.ndarray
    disagreement: float  # each false or missed obstacle counts 1, and so does each 1 % of the frame


def pick_frames(stills: Sequence[Still], count: int, fast: Detector, large: Detector) -> list[Pick]:
    """Up to `count` of the stills, in order, each labelled by `large`. The same stills give the same picks."""
    looks, doubts = [], []
    for still in tqdm(stills, "looking through the footage", disable=None):
        frame_bgr = still.picture()
        looks.append(cv2.resize(frame_bgr, _LOOK_WH, interpolation=cv2.INTER_AREA).ravel())
        doubts.append(_doubt(fast.detect(frame_bgr)))
    shortlist = varied(np.array(looks), np.array(doubts), _JUDGED_PER_PICK * count)
    judged = {index: _judged(stills[index], fast, large) for index in tqdm(shortlist, "labelling", disable=None)}
    sure = [index for index, pick in judged.items() if np.mean(pick.label != IGNORE) >= _MIN_SURE_SHARE]
    if not sure:
        return []
    chosen = varied(np.array(looks)[sure], np.array([judged[index].disagreement for index in sure]), count)
    return [judged[sure[position]] for position in chosen]


def varied(looks: np.ndarray, interests: np.ndarray, count: int) -> list[int]:
    """Up to `count` rows of `looks`, in order. Each is the farthest from those before it, weighted by its interest."""
    looks = looks.astype(np.float32)
    # The root keeps one spoilt stretch of footage from taking every place.
    worths = _PLAIN_FRAME_WORTH + np.sqrt(interests / max(interests.mean(), 1e-9))
    distances = np.full(len(looks), 255.0)
    chosen: list[int] = []
    while len(chosen) < count and distances.any():
        chosen.append(int(np.argmax(distances * worths)))
        distances = np.minimum(distances, np.abs(looks - looks[chosen[-1]]).mean(axis=1))
        distances[distances < _SAME_LOOK_LEVELS] = 0
    return sorted(chosen)


def _doubt(scene: Scene) -> float:
    """What the fast model alone can tell of a frame's interest, in the units of `Pick.disagreement`."""
    return len(scene.obstacles) + 100 * float(np.mean(np.abs(scene.water_margin) < _DOUBTFUL_LOGITS))


def _judged(still: Still, fast: Detector, large: Detector) -> Pick:
    frame_bgr = still.picture()
    fast_scores, large_scores = (detector.backend.infer(detector.input_for(frame_bgr)) for detector in (fast, large))
    label = sure_label(frame_bgr, large_scores, fast_scores)
    # Against the large model's own mask, since the label leaves "unsure" just where the two differ over small things.
    large_mask, fast_mask = (
        Margins.from_logits(scores).mask(label.shape[::-1]) for scores in (large_scores, fast_scores)
    )
    return Pick(still, label, score_frame(large_mask, fast_mask).badness)
