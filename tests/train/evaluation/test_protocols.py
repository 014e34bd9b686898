"""Small cases in the benchmarks' own formats. Each expected value is worked out in the comment beside it."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from shorelinenet import OBSTACLE, SKY, WATER, Detector
from shorelinenet.inference.backends.base import Backend
from shorelinenet_train.commands.evaluate import main
from shorelinenet_train.evaluation.protocols import lars, modd2_scoring
from shorelinenet_train.evaluation.scoreboard import score_data_set

LEVEL_EDGE = np.array([[1.0, 40], [np.nan, 3], [200, 40]])  # water from row 41, counting from 1


def sea(*boxes, edge_row=40):
    mask = np.full((100, 200), WATER, np.uint8)
    mask[:edge_row] = OBSTACLE
    for x, y, width, height in boxes:
        mask[y - 1 : y + height, x - 1 : x + width] = OBSTACLE
    return mask


def modd2(mask, *obstacles, min_area_px=25):
    return modd2_scoring.score_frame(mask, LEVEL_EDGE, np.array(obstacles, float), (200, 100), min_area_px)


@pytest.mark.parametrize(
    ("predicted", "true", "counts"),
    [
        ([(50, 60, 10, 10)], [(50, 60, 10, 10)], (1, 0, 0)),
        ([(120, 60, 10, 10)], [(50, 60, 10, 10)], (0, 1, 1)),
        ([], [(50, 60, 4, 6)], (0, 0, 0)),  # 24 px is under the threshold
        ([(50, 60, 5, 5)], [(50, 60, 4, 6)], (0, 0, 0)),  # and a detection on it is dropped
        ([(50, 60, 2, 2)], [], (0, 0, 0)),  # a 3x3 detection is too small to be false
        ([], [(50, 30, 20, 20)], (0, 0, 0)),  # large obstacles are never missed
        ([(55, 50, 8, 8)], [(50, 30, 40, 40)], (0, 0, 0)),  # nor is a detection inside one false
        ([(50, 60, 8, 8), (62, 60, 8, 8)], [], (0, 1, 0)),  # 12^2 / (2 * 14^2) < 1: merged
        ([(50, 60, 8, 8), (71, 60, 8, 8)], [], (0, 2, 0)),  # 21^2 / (2 * 14^2) > 1: apart
        ([(50, 60, 20, 10)], [(50, 60, 9, 10), (61, 60, 9, 10)], (2, 0, 0)),  # one detection, two matches
        ([(50, 30, 10, 40)], [(50, 60, 10, 10)], (1, 0, 0)),  # joined to the land, so found indirectly
    ],
)
def test_modd2_counting(predicted, true, counts):
    assert modd2(sea(*predicted), *true)[1:] == counts


def test_modd2_raised_threshold_drops_small_boxes():
    assert modd2(sea(), (50, 60, 9, 10))[1:] == (0, 0, 1)
    assert modd2(sea(), (50, 60, 9, 10), min_area_px=98)[1:] == (0, 0, 0)


def test_modd2_edge_error_is_a_root_mean_square_that_large_obstacles_dent():
    assert modd2(sea()).edge_error_px == 0
    assert modd2(sea(edge_row=43)).edge_error_px == 3
    # 50 of 200 columns are 10 rows off: sqrt(50 * 100 / 200).
    assert modd2(sea(), (51, 30, 49, 20)).edge_error_px == 5


def test_modd2_takes_sky_in_the_water_for_water_and_scales_a_smaller_mask():
    mask = sea()
    mask[60:80, 50:70] = SKY
    assert modd2(mask) == (0, 0, 0, 0)
    assert modd2(sea((51, 61, 19, 19))[::2, ::2], (50, 60, 20, 20))[1:] == (1, 0, 0)


def lars_panoptic():
    panoptic = np.zeros((100, 200, 3), np.uint8)
    panoptic[:20, :, 0], panoptic[20:40, :, 0], panoptic[40:, :, 0] = 5, 1, 3
    panoptic[60:70, 20:30], panoptic[60:70, 60:70] = (11, 1, 0), (11, 2, 0)
    return panoptic


def lars_prediction():
    mask = sea(edge_row=41)
    mask[:20] = SKY
    mask[60:68, 20:30] = mask[60:67, 60:70] = OBSTACLE  # 80 % is found; 70 % is not more than 70 %
    mask[80, 150] = mask[45, 150] = OBSTACLE  # one stray pixel is false, unless within 10 of the shore
    return mask


def test_lars_counting():
    # The band is rows 35 to 44, and row 40 is wrong.
    assert lars.count_frame(lars_prediction(), lars_panoptic()).tolist() == [1, 1, 1, 1800, 2000]


class ColourReadingBackend(Backend):
    """A test double that reads each pixel's class from its colour: red obstacle, green water, blue sky."""

    name, input_size_wh = "double", (200, 100)

    def infer(self, rgb):
        return rgb.astype(np.float32) / 50


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path, quality=100, subsampling=0)


def save_frame(path, mask):
    save(path, 255 * np.eye(3, dtype=np.uint8)[mask])


def scored(root, masks_dir):
    return score_data_set(Detector(ColourReadingBackend()), root, None, False, root / "worst.jpg", masks_dir)


@pytest.fixture
def modd2_root(tmp_path):
    sequence, root = "kope67-00-00000010-00000012", tmp_path / "modd2"
    hull = np.zeros((100, 200), bool)
    hull[85:, 150:180] = True
    save(root / "USV_parts_masks/kope67_L.png", hull)
    (root / "annotationsV2" / sequence / "ground_truth").mkdir(parents=True)
    for frame, edge_row, obstacles in ((10, 90, []), (11, 41, [[50, 60, 9, 9]]), (12, 43, [])):
        mask = sea((50, 60, 9, 9), (155, 88, 15, 12), edge_row=edge_row)
        save_frame(root / "video_data" / sequence / f"frames/{frame:08d}L.jpg", mask)
        annotations = {"sea_edge": LEVEL_EDGE, "obstacles": np.array(obstacles, float)}
        savemat(root / "annotationsV2" / sequence / f"ground_truth/{frame:08d}L.mat", {"annotations": annotations})
    return root


def test_modd2_folder_skips_the_first_frame_and_the_hull(modd2_root, tmp_path):
    standard, raised = scored(modd2_root, tmp_path / "out").values()
    assert standard == pytest.approx(
        {"frames": 2, "edge_error_px": 2, "edge_deviation_px": 2**0.5, "tp": 1, "fp": 1, "fn": 0, "f": 200 / 3}
    )
    assert (raised["tp"], raised["fp"], raised["fn"]) == (0, 1, 0)
    written = Image.open(tmp_path / "out/seq01/shorelinenet/00000011L_pred.png")
    assert (written.getpixel((0, 0)), written.getpixel((0, 99))) == ((0, 0, 0), (255, 0, 0))


def test_lars_folder(tmp_path):
    split, panoptic = tmp_path / "lars/val", lars_panoptic()
    save_frame(split / "images/a.jpg", lars_prediction())
    save(split / "panoptic_masks/a.png", panoptic)
    save(split / "semantic_masks/a.png", np.select([panoptic[..., 0] == 3, panoptic[..., 0] == 5], [1, 2]).astype("u1"))
    (split / "image_list.txt").write_text("a\n")
    figures = scored(split.parent, tmp_path / "out")["LaRS"]
    miou = 100 * (4150 / 4402 + 11598 / 11850 + 1) / 3  # 50 obstacle pixels are missed, and 202 imagined
    assert [figures[key] for key in ("miou", "mu", "f1", "q")] == pytest.approx([miou, 90, 50, miou / 2])
    colours = {colour for _, colour in Image.open(tmp_path / "out/shorelinenet/a.png").getcolors()}
    assert colours == {(247, 195, 37), (41, 167, 224), (90, 75, 164)}


def test_mods_gets_masks_for_its_left_frames(tmp_path):
    for side in "LR":
        save_frame(tmp_path / f"mods/sequences/kope100-1/frames/00000010{side}.jpg", lars_prediction())
    scored(tmp_path / "mods", tmp_path / "out")
    [written] = (tmp_path / "out").rglob("*.png")
    assert written == tmp_path / "out/shorelinenet/kope100-1/00000010L.png"
    assert Image.open(written).getpixel((0, 0)) == (0, 255, 0)


def test_the_command_scores_the_bundled_model_and_draws_its_worst_frames(rendered_set, tmp_path, capsys):
    assert main(["--data", str(rendered_set), "--out", str(tmp_path), "--conditions"]) == 0
    results = json.loads((tmp_path / "figures.json").read_text())
    assert results["rendered"]["water_iou"] > 90
    assert results["rendered: roll, 15 degrees"]["frames"] == results["rendered"]["frames"] == 8
    assert f"{results['rendered']['miou']:.2f}" in capsys.readouterr().out
    assert cv2.imread(str(tmp_path / "worst-rendered.jpg")).shape == (768, 2048, 3)


def test_a_damaged_annotation_is_named(modd2_root, tmp_path, capsys):
    next(modd2_root.rglob("00000011L.mat")).write_bytes(b"")
    assert main(["--data", str(modd2_root), "--out", str(tmp_path)]) == 1
    assert "00000011L.mat is not a MODD2 annotation" in capsys.readouterr().err
