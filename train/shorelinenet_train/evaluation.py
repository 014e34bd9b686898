"""Scoring a detector on labelled frames, through the boat's own path."""

from collections.abc import Iterable

import numpy as np

from shorelinenet import Detector
from shorelinenet.images import read_image
from shorelinenet_train.datasets import Sample
from shorelinenet_train.figures import Figures, FrameScore, Tally, score_frame


def score_detection(detector: Detector, frame_bgr: np.ndarray, label: np.ndarray) -> tuple[FrameScore, np.ndarray]:
    scene = detector.detect(frame_bgr)
    return score_frame(label, scene.mask, [obstacle.box_xyxy for obstacle in scene.obstacles]), scene.mask


def evaluate(detector: Detector, samples: Iterable[Sample]) -> Figures:
    tally = Tally()
    for sample in samples:
        tally.add(score_detection(detector, read_image(sample.image_path), sample.read_label())[0])
    return tally.figures()
