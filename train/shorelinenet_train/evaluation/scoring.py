"""Scoring a detector on labelled frames, through the boat's own path."""

from collections.abc import Callable, Iterable

from shorelinenet import Detector
from shorelinenet.core.images import read_image
from shorelinenet_train.data.datasets import Sample
from shorelinenet_train.evaluation.conditions import Condition
from shorelinenet_train.evaluation.figures import Figures, PooledFigures, score_frame


def evaluate(
    detector: Detector,
    samples: Iterable[Sample],
    condition: Condition | None = None,
    on_frame: Callable[..., None] | None = None,
) -> Figures:
    """`on_frame` gets each frame's name, picture, label, mask and score."""
    pooled = PooledFigures()
    for sample in samples:
        pair = read_image(sample.image_path), sample.read_label()
        frame_bgr, label = condition(pair) if condition else pair
        scene = detector.detect(frame_bgr)
        score = score_frame(label, scene.mask, [obstacle.box_xyxy for obstacle in scene.obstacles])
        pooled.add(score)
        if on_frame:
            on_frame(sample.image_path.stem, frame_bgr, label, scene.mask, score)
    return pooled.figures()
