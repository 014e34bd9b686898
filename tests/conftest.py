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
