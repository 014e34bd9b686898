"""Real ROS 2 on both sides of the real `shoreline-run`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from helpers import ROOT
from rig.isolation import ISOLATED, can_isolate
from rig.known_sea import BOAT
from shorelinenet.core.errors import ShorelineError
from shorelinenet.outputs.ros2 import Ros2Output

REMAPPED = ["--ros-args", "-r", "shoreline/scan:=scan", "-r", "imu/data:=/mavros/imu/data"]
IN_A_SIMULATION = ["-r", "__ns:=/usv", "-p", "use_sim_time:=true"]


@pytest.mark.parametrize(
    ("peer", "topic", "lens", "ros_arguments"),
    [
        (["raw", "simulated", "/usv"], "front/image_raw", "", REMAPPED + IN_A_SIMULATION),
        (["compressed", "real", ""], "/front/image_raw/compressed", "hfov_deg = 90", REMAPPED),
    ],
    ids=["Image, CameraInfo, a namespace and simulated time", "CompressedImage"],
)
def test_frames_come_back_as_scans_until_the_camera_is_covered(tmp_path, peer, topic, lens, ros_arguments):
    if not (python := os.environ.get("SHORELINE_ROS_PYTHON")):
        pytest.skip("needs ROS 2: set SHORELINE_ROS_PYTHON to a Python with rclpy, its messages and this package")
    if not can_isolate():
        pytest.skip("needs unshare, iproute2 and the right to make a network namespace")
    boat_file = tmp_path / "boat.toml"
    boat_file.write_text(f"[camera]\nheight_m = 1.0\npitch_deg = -5\n{lens}\n")
    arguments = "--camera", f"ros2:{topic}", "--boat", boat_file, "--ros2", *ros_arguments
    result = subprocess.run(
        [*ISOLATED, python, Path(__file__).with_name("ros2_peer.py"), *peer, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "runtime"), str(ROOT)]), "ROS_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    seen = json.loads(result.stdout)
    # A buoy is 8 m away at 25 degrees to starboard, and ROS counts counter-clockwise. The far shore hides the
    # horizon, so the range is right only if the IMU's attitude is used.
    assert seen["nearest"] == [pytest.approx(-25, abs=3), pytest.approx(8, rel=0.15)]
    assert seen["marker_xy"] == pytest.approx([7.5, -3.5], rel=0.2)
    assert seen["clear_beams"] > 60 and seen["limits_m"] == [0.5, 32]
    assert seen["stamps_are_the_images"]
    assert seen["mask"] == [512, 288, "mono8", [0, 1, 2]]
    assert seen["blind"] == {"scans": 0, "level": 2, "markers": 0}, "only silence stops Nav2"
    assert not seen["any_scan_all_nan"]
    assert seen["exit"] == 0


def test_without_ros_the_cure_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(ShorelineError, match=r"setup\.bash"):
        Ros2Output(BOAT)


def test_the_nav2_settings_stop_on_silence_and_never_mark_clear_water():
    settings = yaml.safe_load((ROOT / "deploy" / "nav2.yaml").read_text())
    assert 0 < settings["collision_monitor"]["ros__parameters"]["source_timeout"] <= 1
    for costmap in ("local_costmap", "global_costmap"):
        source = settings[costmap][costmap]["ros__parameters"]["obstacle_layer"]["shoreline"]
        assert source["inf_is_valid"] and source["clearing"]
        assert 10 <= source["obstacle_max_range"] < source["raytrace_max_range"] < BOAT.max_range_m
