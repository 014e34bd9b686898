"""CSI cameras, with a test double for their GStreamer elements. None of this has met a real sensor."""

import os
from pathlib import Path

import pytest

from helpers import needs
from rig.frames import next_frame
from rig.processes import wait_for
from shorelinenet import ShorelineError
from shorelinenet.sources import csi
from shorelinenet.sources.camera import Camera
from shorelinenet.sources.modes import Wishes

pytestmark = needs("gst-launch-1.0")

HFOV = {"needs_full_width": True}


@pytest.fixture
def board(tmp_path, monkeypatch):
    """A Pi with no camera that we know, until a test says otherwise."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(__file__).with_name("doubles")), prepend=os.pathsep)
    monkeypatch.setattr(csi, "_JETSON_MARKS", [tmp_path / "jetson"])
    monkeypatch.setattr(csi, "_V4L2_NODES", tmp_path)
    return tmp_path


def test_a_jetsons_camera_shows_its_whole_sensor_and_is_ended_gently(board):
    (board / "jetson").touch()
    with Camera("csi:1", silence_s=5) as camera:
        assert next_frame(camera.frames()).bgr.shape == (1232, 1640, 3)
    assert "nvarguscamerasrc sensor-id=1 sensor-mode=3 " in (board / "launched").read_text()
    said = (board / "said").read_text
    wait_for(lambda: said().count("Got EOS") == said().count("Freeing pipeline") == 2)  # once to list the modes


@pytest.mark.parametrize(
    ("wishes", "asked", "delivered"),
    [
        (Wishes(calibrated_wh=(1280, 720), fps=60), "width=1280,height=720,framerate=60/1", "width=1280,height=720"),
        (Wishes((820, 616), None, (3280, 2464)), "width=3280,height=2464,framerate=21/1", "width=820,height=616"),
        (Wishes((3280, 1848), **HFOV), "width=3280,height=1848,framerate=28/1", "width=3280,height=1848"),
        (Wishes((1920, 1080), 29.97), "width=1920,height=1080,framerate=2997/100", "width=1920,height=1080"),
    ],
)
def test_a_jetson_is_asked_for_the_calibrated_mode_at_a_rate_that_it_has(board, wishes, asked, delivered):
    (board / "jetson").touch()
    pipeline = csi.CsiCamera("", wishes).pipeline()
    assert asked in pipeline and pipeline.endswith(delivered)


@pytest.mark.parametrize(
    ("sensor", "wishes", "asked"),
    [
        ("imx219 10-0010", Wishes(**HFOV), "width=1280,height=960"),
        ("imx708_wide", Wishes(), "width=1920,height=1080"),
        ("imx708_wide", Wishes((2304, 1296), **HFOV), "width=2304,height=1296"),
        ("imx708", Wishes((640, 360), calibrated_wh=(1280, 720)), "width=1280,height=720"),
        ("another", Wishes(**HFOV), "width=2304,height=1296"),
    ],
)
def test_a_pi_is_asked_for_a_size_that_needs_its_whole_sensor(board, caplog, sensor, wishes, asked):
    (board / "v4l-subdev0").mkdir()
    (board / "v4l-subdev0/name").write_text(sensor)
    assert csi.CsiCamera("0", wishes).pipeline().startswith(f"libcamerasrc ! video/x-raw,{asked},")
    assert ("modes are unknown" in caplog.text) == (sensor == "another")


@pytest.mark.parametrize("is_jetson", [True, False])
def test_a_cropped_mode_is_refused_under_a_field_of_view(board, is_jetson):
    if is_jetson:
        (board / "jetson").touch()
    with pytest.raises(ShorelineError, match="cuts off the sides"):
        csi.CsiCamera("/base/i2c@1/imx219@10", Wishes((1280, 720), **HFOV)).pipeline()


def test_a_pis_second_camera_needs_its_name(board):
    with pytest.raises(ShorelineError, match="by name"):
        Camera("csi:1")
