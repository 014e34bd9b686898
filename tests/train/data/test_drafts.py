"""Corrections to a model-labelled set, saved the way that each tool saves them."""

import json
import shutil
import zipfile

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from shorelinenet import OBSTACLE, SKY, WATER, ShorelineError
from shorelinenet_train.data.datasets import open_data_set
from shorelinenet_train.data.drafts import Drafts
from shorelinenet_train.data.labels import IGNORE, LARS_RGB, NOT_WATER, UNPAINTED

BUOY = np.s_[90:97, 20:31]
BUOY_CORNERS = [[20, 90], [30, 90], [30, 96], [20, 96]]


def drafted_label():
    label = np.full((120, 160), WATER, np.uint8)
    cv2.fillPoly(label, [np.array([(0, 0), (160, 0), (160, 53), (0, 40)])], (SKY,))
    cv2.circle(label, (40, 35), 14, (NOT_WATER,), cv2.FILLED)
    cv2.circle(label, (110, 85), 12, (IGNORE,), cv2.FILLED)
    return cv2.circle(label, (110, 85), 6, (OBSTACLE,), cv2.FILLED)


def with_buoy():
    label = drafted_label()
    label[BUOY] = OBSTACLE
    return label


def jpeg(level):
    return cv2.imencode(".jpg", np.full((120, 160, 3), level, np.uint8))[1].tobytes()


@pytest.fixture
def root(tmp_path):
    drafts = Drafts(tmp_path / "lake")
    for level, name in enumerate("ab"):
        drafts.add(name, jpeg(level), drafted_label(), "trip.mp4", level)
    drafts.pack_for_cvat((name, drafted_label()) for name in "ab")
    return drafts.root


def labels(root):
    return {sample.image_path.stem: sample.read_label() for sample in open_data_set(root).train}


def in_an_editor(root):
    mask = Image.open(root / "masks/a.png").convert("RGB")
    ImageDraw.Draw(mask).rectangle((20, 90, 30, 96), LARS_RGB[OBSTACLE])
    mask.save(root / "masks/a.png")


def in_labelme(root, name="a", add=({"label": "buoy", "shape_type": "polygon", "points": BUOY_CORNERS},)):
    path = root / f"images/{name}.json"
    document = json.loads(path.read_text())
    shapes = [shape | {"points": np.array(shape["points"], float).tolist()} for shape in document["shapes"]]
    path.write_text(json.dumps(document | {"shapes": [*shapes, *add], "imageData": "AAAA"}, indent=2))


def in_cvat(root):
    """An export holds every frame of the task, changed or not, and no pictures."""
    zipfile.ZipFile(root / "for-cvat.zip").extractall(root / "from cvat")
    mask = Image.open(path := root / "from cvat/SegmentationClass/a.png").copy()
    ImageDraw.Draw(mask).rectangle((20, 90, 30, 96), LARS_RGB[OBSTACLE])
    mask.save(path)


def test_without_corrections_the_masks_are_read_exactly(root):
    in_labelme(root, add=())
    assert all(np.array_equal(label, drafted_label()) for label in labels(root).values())


@pytest.mark.parametrize("correct", [in_an_editor, in_labelme, in_cvat])
def test_a_correction_comes_back_in_and_is_new_data(root, correct):
    before = open_data_set(root).fingerprint
    correct(root)
    found = labels(root)
    assert np.array_equal(found["b"], drafted_label())
    assert (found["a"][BUOY] == OBSTACLE).all()
    assert (found["a"] != with_buoy()).mean() <= (0.01 if correct is in_labelme else 0)  # outlines are simplified
    assert not np.isin(found["a"][:60, 60:], (OBSTACLE, UNPAINTED)).any()
    assert open_data_set(root).fingerprint != before


def test_a_cvat_export_does_not_hide_a_later_correction_of_another_frame(root):
    in_cvat(root)
    in_labelme(root, "b")
    assert all((label[BUOY] == OBSTACLE).all() for label in labels(root).values())


def test_two_different_corrections_of_one_frame_are_both_named(root):
    in_cvat(root)
    in_labelme(root)
    with pytest.raises(ShorelineError, match=r"a\.png and .*a\.json both correct a\.jpg"):
        labels(root)


def test_an_export_that_is_still_packed_is_not_passed_over(root):
    shutil.copy(root / "for-cvat.zip", root / "task_7.zip")
    with pytest.raises(ShorelineError, match=r"task_7\.zip may hold corrections"):
        labels(root)


def test_drawing_only_the_water_afresh_does_not_call_the_sky_land(root):
    water = {"label": "water", "shape_type": "rectangle", "points": [[0, 60], [160, 120]]}
    (root / "images/a.json").write_text(json.dumps({"shapes": [water], "imagePath": "a.jpg"}))
    assert labels(root)["a"][[10, 100], 5].tolist() == [NOT_WATER, WATER]


def test_deleting_a_picture_takes_its_frame_out_whatever_labels_are_left(root):
    in_cvat(root)
    (root / "images/a.jpg").unlink()
    assert list(labels(root)) == ["b"]
    assert Drafts(root).holds(jpeg(0))


def test_another_picture_of_the_same_name_gets_files_of_its_own(root):
    in_an_editor(root)
    Drafts(root).add("A", jpeg(9), drafted_label(), "other.mp4", 0)
    found = labels(root)
    assert len(found) == 3
    assert np.array_equal(found["a"], with_buoy())
