"""The bundled large model, with the real encoder."""

import os
import subprocess
import sys
from pathlib import Path

from shorelinenet import Perception
from shorelinenet.synthetic import sample_frames


def test_the_large_model_runs_by_name_and_reads_a_rendered_frame():
    frame_bgr, truth = next(sample_frames(1, (640, 480), seed=3))
    with Perception("large", threads=2) as perception:
        report = perception.update(frame_bgr, 0.0)
    assert (report.scene.mask == truth).mean() > 0.97
    assert report.model.name == "large"
    assert report.model.sha256


def test_offline_the_first_use_says_what_to_do_in_one_line(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    command = [Path(sys.executable).with_name("shoreline-run"), "--demo", "--engine", "large"]
    result = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert "with an internet connection" in result.stderr.splitlines()[-1]
