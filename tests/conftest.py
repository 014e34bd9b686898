import os
from pathlib import Path

import cv2
import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real labelled frames, which the repository may not hold."""
    if not (folder := os.environ.get("SHORELINE_DATA")):
        pytest.skip("needs real frames: set SHORELINE_DATA to the folder that holds mastr1325")
    return Path(folder)


@pytest.fixture(scope="session")
def rendered_set(tmp_path_factory):
    """A small data set of synthetic frames."""
    from shorelinenet.synthetic import sample_frames

    root = tmp_path_factory.mktemp("data") / "rendered"
    (root / "images").mkdir(parents=True)
    (root / "masks").mkdir()
    for index, (frame_bgr, mask) in enumerate(sample_frames(8, (512, 384), 11)):
        cv2.imwrite(str(root / "images" / f"{index}.jpg"), frame_bgr)
        cv2.imwrite(str(root / "masks" / f"{index}.png"), mask)
    return root


@pytest.fixture(scope="session")
def frame_bgr():
    from shorelinenet.synthetic import sample_frames

    return next(sample_frames(1, (640, 480), seed=3))[0]


@pytest.fixture
def short_gate(monkeypatch):
    """Engines are gated on two frames, not sixteen: these tests are about what happens round the gate."""
    from shorelinenet.inference import parity

    rendered_inputs = parity.rendered_inputs
    monkeypatch.setattr(parity, "rendered_inputs", lambda _, size_wh, seed: rendered_inputs(2, size_wh, seed))
