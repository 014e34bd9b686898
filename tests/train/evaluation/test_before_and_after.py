import numpy as np
import pytest

from shorelinenet import OBSTACLE, WATER
from shorelinenet_train.evaluation.before_and_after import Comparison, advice, table
from shorelinenet_train.evaluation.figures import score_frame


def scores(false_counts, finds_buoy=True):
    """Of frames of open water with one buoy, and so many false specks in each."""
    label = np.full((100, 200), WATER, np.uint8)
    label[10:14, 10:14] = OBSTACLE
    frames = []
    for count in false_counts:
        mask = label.copy() if finds_buoy else np.full_like(label, WATER)
        mask[50:55, 20 : 20 + 10 * count : 10] = OBSTACLE
        frames.append(score_frame(label, mask))
    return frames


KEPT = Comparison("other", scores([0] * 8), scores([0] * 8))
STORMY = [5, 4, 6, 5, 5, 3, 7, 5]


@pytest.mark.parametrize(
    ("after", "other", "wanted"),
    [
        (scores([1] * 8), KEPT, "Use the tuned model"),
        (scores(STORMY[::-1]), KEPT, "no clear difference"),
        (scores([9] * 8), KEPT, "Keep the starting model"),
        (scores([0] * 8, finds_buoy=False), KEPT, "Keep the starting model"),
        (scores([0] * 3), KEPT, "too few frames to judge"),
        ([], KEPT, "too few frames to judge"),
        (scores([1] * 8), Comparison("other", KEPT.before, scores([0] * 8, finds_buoy=False)), "has forgotten"),
    ],
)
def test_the_advice(after, other, wanted):
    assert wanted in advice([Comparison("lake", scores(STORMY[: len(after)]), after)], other)


def test_the_table_shows_four_fifths_fewer_false_obstacles_as_better():
    lines = table([Comparison("lake", scores(STORMY), scores([1] * 8))], KEPT).splitlines()
    assert lines[1] == "lake: better"
    assert [line.split()[-2:] for line in lines[2:6]] == [
        ["0.00", "0.00"],
        ["0.12", "0.03"],
        ["5.00", "1.00"],
        ["8", "8"],
    ]
    assert lines[6] == "other: kept"


def test_a_steady_gain_of_a_few_pixels_is_no_reason_to_change_models():
    label = np.full((100, 200), WATER, np.uint8)
    label[:10] = OBSTACLE
    mask = label.copy()
    mask[10, :6] = OBSTACLE
    comparison = Comparison("lake", [score_frame(label, mask)] * 8, [score_frame(label, label)] * 8)
    assert "no clear difference" in advice([comparison], KEPT)
