import json
import os
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT
from rig.known_sea import BOAT
from shorelinenet.core.errors import ShorelineError
from shorelinenet.outputs.ros2 import Ros2Output

# Discovery multicasts, so ROS 2 gets a network of its own with nothing but loopback.
ISOLATED = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def test_a_buoy_to_starboard_reaches_a_real_subscriber_until_the_reports_stop(tmp_path):
    if not (python := os.environ.get("SHORELINE_ROS_PYTHON")):
        pytest.skip("needs ROS 2: set SHORELINE_ROS_PYTHON to a Python with rclpy, its messages and OpenCV")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs unshare, iproute2 and the right to make a network namespace")
    paths = os.pathsep.join([str(ROOT / "runtime"), str(ROOT / "tests"), str(ROOT), os.environ.get("PYTHONPATH", "")])
    result = subprocess.run(
        [*ISOLATED, python, ROOT / "tests" / "outputs" / "ros2_peer.py"],
        env=os.environ | {"PYTHONPATH": paths, "ROS_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=90,
    )
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    seen = json.loads(result.stdout)
    scan = seen["scan"]
    assert scan["hit_deg"] == pytest.approx(-30, abs=1), "ROS counts counter-clockwise"
    assert scan["range_m"] == pytest.approx(10, rel=0.05)
    assert 80 <= scan["clear"] <= 88
    assert 0.19 < scan["age_s"] < 5, "it is stamped at capture"
    assert scan["limits_m"] == seen["blind_limits_m"] == [0.5, 32]
    assert seen["mask"] == [512, 384, "mono8", [0, 1, 2]]
    assert (seen["ok"], seen["stale"], seen["exit"]) == (0, 2, 0)


def test_without_ros_the_cure_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(ShorelineError, match=r"setup\.bash"):
        Ros2Output(BOAT)
