"""What a fine-tuning gained and lost, and what to do about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from shorelinenet import WATER, Detector
from shorelinenet.core.images import read_image
from shorelinenet.synthetic import sample_frames
from shorelinenet_train.data.datasets import DataSet
from shorelinenet_train.evaluation.figures import FrameScore, score_frame

MIN_FRAMES_TO_JUDGE = 6  # with fewer, all of them improving could well be luck
_CLEAR_STANDARD_ERRORS = 2.0
_NOTICEABLE_BADNESS = 0.1  # a frame: less, however steady, is a shift of the water's edge by under a pixel
_RENDERED_SCENES, _RENDERED_WH, _RENDERED_SEED = 32, (512, 384), 99  # not the scenes that tuning sees
_FORGOTTEN_BADNESS = 0.3  # a frame: one more missed or false obstacle in three frames, or 0.3 % of the pixels
_LOST_OBJECT_SHARE, _LOST_OBJECTS = 0.1, 2  # fewer are found or lost by any small change


class Outcome(Enum):
    BETTER = "better"
    SAME = "no clear change"
    WORSE = "worse"
    UNKNOWN = "too few frames to judge"


@dataclass(frozen=True)
class Comparison:
    """Two models' scores on the same frames."""

    title: str
    before: list[FrameScore]
    after: list[FrameScore]

    @property
    def gains(self) -> np.ndarray:
        return np.array([old.badness - new.badness for old, new in zip(self.before, self.after, strict=True)])

    @property
    def loses_objects(self) -> bool:
        """No number of false obstacles removed makes up for this."""
        found_before, found_after = (sum(score.found for score in scores) for scores in (self.before, self.after))
        return found_before - found_after > max(_LOST_OBJECTS, _LOST_OBJECT_SHARE * found_before)

    @property
    def outcome(self) -> Outcome:
        if self.loses_objects:
            return Outcome.WORSE
        if len(gains := self.gains) < MIN_FRAMES_TO_JUDGE:
            return Outcome.UNKNOWN
        standard_error = gains.std(ddof=1) / len(gains) ** 0.5
        if abs(gains.mean()) <= max(_CLEAR_STANDARD_ERRORS * standard_error, _NOTICEABLE_BADNESS):
            return Outcome.SAME
        return Outcome.BETTER if gains.mean() > 0 else Outcome.WORSE


def report(before: Detector, after: Detector, data_sets: Sequence[DataSet]) -> str:
    """A table of both models on each set's held-back frames and on rendered scenes, and advice."""

    def compare(title: str, pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> Comparison:
        comparison = Comparison(title, [], [])
        for frame_bgr, label in pairs:
            comparison.before.append(score_frame(label, before.detect(frame_bgr).mask))
            comparison.after.append(score_frame(label, after.detect(frame_bgr).mask))
        return comparison

    own = [
        compare(
            f"{data_set.name}, {len(data_set.val)} frames held back",
            ((read_image(sample.image_path), sample.read_label()) for sample in data_set.val),
        )
        for data_set in data_sets
    ]
    rendered = sample_frames(_RENDERED_SCENES, _RENDERED_WH, _RENDERED_SEED)
    other = compare(f"other water, {_RENDERED_SCENES} rendered scenes", rendered)
    notes = [f"{data_set.name}: {note}" for data_set in data_sets for note in _cautions(data_set)]
    return "\n".join([table(own, other), "", *notes, advice(own, other)])


def table(own: Sequence[Comparison], other: Comparison) -> str:
    lines = [f"{'':42}{'before':>8}{'after':>8}"]
    verdicts = [each.outcome.value for each in own] + ["forgotten in part" if _has_forgotten(other) else "kept"]
    for comparison, verdict in zip([*own, other], verdicts, strict=True):
        lines.append(f"{comparison.title}: {verdict}")
        old_rows, new_rows = _rows(comparison.before), _rows(comparison.after)
        lines += [f"  {name:40}{old_rows[name]:>8}{new_rows[name]:>8}" for name in old_rows]
    return "\n".join(lines)


def advice(own: Sequence[Comparison], other: Comparison) -> str:
    outcomes = {comparison.outcome for comparison in own}
    if Outcome.WORSE in outcomes:
        return "Keep the starting model: this one is worse on your frames. Look for wrong labels, and tune again."
    if _has_forgotten(other):
        return (
            "This model has forgotten some other water, so use it only where its frames came from. "
            "To keep more, tune with a lower --learning-rate, fewer --epochs, and without --forget."
        )
    if Outcome.BETTER in outcomes:
        return "Use the tuned model: it is better on your frames, and as good on the rendered scenes."
    if Outcome.SAME in outcomes:
        return "Tuning made no clear difference. Label footage on which the boat went wrong, and tune again."
    return (
        f"There are too few frames to judge: it takes {MIN_FRAMES_TO_JUDGE} held back, which a set of 40 varied frames "
        "gives. Label more footage, or watch both models on a recording before you trust this one."
    )


def _has_forgotten(other: Comparison) -> bool:
    return other.loses_objects or other.gains.mean() < -_FORGOTTEN_BADNESS


def _cautions(data_set: DataSet) -> list[str]:
    cautions = []
    if data_set.is_model_labelled:
        cautions.append("a model drew the labels, so the figures measure agreement with it.")
    if data_set.val_looks_like_train:
        cautions.append("the frames held back look like those trained on, so the figures flatter.")
    return cautions


def _rows(scores: Sequence[FrameScore]) -> dict[str, str]:
    if not scores:
        return {}
    confusion = np.sum([score.confusion for score in scores], axis=0)
    percents = 100 * confusion / max(confusion.sum(), 1)
    found, missed = sum(score.found for score in scores), sum(len(score.missed_xyxy) for score in scores)
    rows = {
        "danger taken for water, % of pixels": f"{percents[:, WATER].sum() - percents[WATER, WATER]:.2f}",
        "water taken for danger, % of pixels": f"{percents[WATER].sum() - percents[WATER, WATER]:.2f}",
        "false obstacles a frame": f"{np.mean([len(score.false_xyxy) for score in scores]):.2f}",
    }
    return rows | ({f"small obstacles found, of {found + missed}": str(found)} if found + missed else {})
