import shutil

import cv2
import numpy as np
import pytest

from shorelinenet import OBSTACLE, SKY, WATER, ShorelineError
from shorelinenet_train.data.datasets import open_data_set

OTHER_NUMBERINGS = [(0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0), (0, 1, 0), (0, 0, 2), (1, 1, 1)]


def with_masks(source, root, change, names):
    shutil.copytree(source, root)
    for name in names:
        path = str(root / f"masks/{name}.png")
        cv2.imwrite(path, change(cv2.imread(path, cv2.IMREAD_GRAYSCALE)))
    return root


@pytest.mark.parametrize("numbers", OTHER_NUMBERINGS)
def test_just_the_frames_with_other_numbers_are_named(rendered_set, tmp_path, numbers):
    root = with_masks(rendered_set, tmp_path / "set", lambda mask: np.uint8(numbers)[mask], "25")
    with pytest.raises(ShorelineError, match="probably misread") as refusal:
        open_data_set(root)
    findings = str(refusal.value).partition("misread:")[2].partition("Save")[0]
    assert sorted(filter(str.isdecimal, findings)) == ["2", "5"]
    assert len(open_data_set(root, trust_masks=True).train) == 8


def test_sky_left_as_background_is_named_as_the_cause(rendered_set, tmp_path):
    root = with_masks(rendered_set, tmp_path / "set", lambda mask: np.uint8([SKY, WATER, OBSTACLE])[mask], "2")
    with pytest.raises(ShorelineError, match="in 2, the sky is left unpainted"):
        open_data_set(root)


@pytest.mark.parametrize("name", ["mastr1325", "usvinland", "dasha-river", "varied-water"])
def test_public_sets_with_their_bridges_and_rapids_pass(real_data, name):
    assert open_data_set(real_data / name).val
