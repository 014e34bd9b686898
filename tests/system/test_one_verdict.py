import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT
from rig.isolation import ISOLATED, can_isolate
from shorelinenet import Status

pytest.importorskip("pymavlink", reason="needs the mavlink extra")
IN_ORDER = [
    "starting",
    "disconnected",
    "unreadable",
    "dark",
    "blown_out",
    "covered",
    "misaimed",
    "ok",
    "frozen",
    "stale",
]


def test_every_output_says_the_same_of_every_status(tmp_path):
    """ROS 2 takes part where SHORELINE_ROS_PYTHON names it, as it does in CI."""
    script, ros_python = Path(__file__).with_name("all_outputs.py"), os.environ.get("SHORELINE_ROS_PYTHON")
    with_ros = bool(ros_python) and can_isolate()
    result = subprocess.run(
        [*ISOLATED, ros_python, script, "--ros2"] if with_ros else [sys.executable, script],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "runtime"), str(ROOT)]), "ROS_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    speakers = ["verdict", "json", "preview", "mavlink", "console", *["ros2"] * with_ros]
    assert set(IN_ORDER) == {status.value for status in Status}
    assert json.loads(result.stdout) == [
        dict.fromkeys(speakers, status) | {"overlay is red": status != "ok"} for status in IN_ORDER
    ]
