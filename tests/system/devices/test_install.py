"""deploy/install.sh on JetPack 6's Python, whose NumPy is older than LiteRT accepts."""

import os
import shutil

import pytest

pytestmark = pytest.mark.slow


def test_a_numpy_that_is_too_old_stays_for_the_system_and_its_opencv_is_still_used(
    shell, clone, rendered_set, assert_same_masks, tmp_path
):
    python = shell("uv", "python", "find", "--system", os.environ.get("OLDEST_PYTHON", "3.10")).strip()
    # The user's site folder stands in for the system's.
    system, prefix = tmp_path / "system/lib/python3.10/site-packages", tmp_path / "prefix"
    environment = os.environ | {"PYTHONUSERBASE": str(tmp_path / "system")}
    shell(
        "uv",
        "pip",
        "install",
        "--python",
        python,
        "--target",
        system,
        "numpy==1.21.5",
        "opencv-python-headless==4.8.0.76",
    )
    shutil.rmtree(*system.glob("opencv*.dist-info"))

    shell(clone / "deploy/install.sh", "--python", python, "--prefix", prefix, env=environment)
    versions = "import cv2, numpy; print(cv2.__file__, numpy.__version__)"
    assert shell(python, "-c", "import numpy; print(numpy.__version__)", env=environment) == "1.21.5\n"
    assert shell(prefix / "bin/python", "-c", versions, env=environment).split() == [
        str(system / "cv2/__init__.py"),
        "1.26.4",
    ]
    shell(
        prefix / "bin/shoreline-run", "--input", rendered_set / "images", "--masks", tmp_path / "masks", env=environment
    )
    assert_same_masks(rendered_set / "images", tmp_path / "masks")

    shell(clone / "deploy/uninstall.sh", "--prefix", prefix)
    assert not prefix.exists()
