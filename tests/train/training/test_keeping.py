import json
import shutil

import cv2
import numpy as np
import pytest

from shorelinenet import WATER
from shorelinenet.synthetic import sample_frames
from shorelinenet_train import BUNDLED_WEIGHTS
from shorelinenet_train.commands import train
from shorelinenet_train.evaluation import before_and_after
from shorelinenet_train.models import networks
from shorelinenet_train.training import keeping, losses, run

SIZE_WH = (192, 128)


def test_drift_costs_only_where_there_is_no_label_and_a_shift_of_all_scores_is_none():
    old = np.random.default_rng(0).normal(0, 5, (1, 16, 16, 3)).astype(np.float32)
    rendered = np.zeros((1, 16, 16, 6), np.float32)
    rendered[..., -1] = 1
    labelled = np.dstack([losses.object_target(np.full((32, 32), WATER, np.uint8), (16, 16)), np.zeros((16, 16))])

    def loss(target, scores, old_scores):
        return float(keeping.keeping_loss(np.float32(target), np.concatenate([scores, old_scores], axis=-1)))

    assert loss(rendered, old, old + 3) == pytest.approx(loss(rendered, old, old), abs=1e-4)
    assert loss(rendered, old, old[..., ::-1]) > loss(rendered, old, old) + 1
    assert loss(labelled[None], old, old[..., ::-1]) == loss(labelled[None], old, old)


def weedy_frames(count, seed):
    """A place of its own: rafts of weed that the boat may cross, and that the bundled model takes for obstacles."""
    rng = np.random.default_rng(seed)
    for frame_bgr, label in sample_frames(count, SIZE_WH, seed):
        weed = np.zeros_like(label)
        for x, y in rng.integers((0, 80), SIZE_WH, (4, 2)).tolist():
            cv2.ellipse(weed, (x, y), (16, 7), 0, 0, 360, (1,), cv2.FILLED)
        is_weed = (weed > 0) & (label == WATER)
        frame_bgr[is_weed] = rng.normal((150, 40, 170), 12, (is_weed.sum(), 3)).clip(0, 255)
        yield frame_bgr, label


def test_tuning_learns_a_place_keeps_the_rest_reports_it_and_notices_changed_masks(tmp_path, monkeypatch, capsys):
    for module in (keeping, before_and_after):  # fewer and smaller scenes, for speed alone
        monkeypatch.setattr(module, "_RENDERED_SCENES", 12)
        monkeypatch.setattr(module, "_RENDERED_WH", SIZE_WH)
    monkeypatch.setattr(run, "_VALIDATIONS", 1)
    data, out = tmp_path / "weedy", tmp_path / "run"
    for folder in ("images", "masks"):
        (data / folder).mkdir(parents=True)
    for number, (frame_bgr, label) in enumerate(weedy_frames(16, seed=1)):
        cv2.imwrite(str(data / f"images/{number}.png"), frame_bgr)
        cv2.imwrite(str(data / f"masks/{number}.png"), label)
    (data / "val.txt").write_text("\n".join(map(str, range(8))))
    networks.rebuilt(networks.load_model(BUNDLED_WEIGHTS), SIZE_WH).save(start := tmp_path / "start.keras")
    command = [f"--data={data}", f"--out={out}", f"--init={start}", "--epochs=60", "--learning-rate=0.003"]

    assert train.main(command) == 0

    table = (out / "before-and-after.txt").read_text()
    assert "weedy, 8 frames held back: better" in table
    assert "rendered scenes: kept" in table

    finished = json.loads((out / "history.json").read_text())
    shutil.copy(data / "masks/8.png", data / "masks/9.png")
    assert train.main(command) == 1
    assert "weedy has changed" in capsys.readouterr().err
    assert json.loads((out / "history.json").read_text()) == finished
