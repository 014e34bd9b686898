"""The real V4L2 path, FFmpeg's and ours, against a test double for the camera's driver."""

import subprocess
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

import shorelinenet
from helpers import needs
from rig.frames import next_frame
from rig.pictures import encoded, picture
from rig.processes import BOAT_FILE, records
from shorelinenet.commands import check, mount, run
from shorelinenet.sources.camera import Camera
from shorelinenet.sources.opening import open_camera

pytestmark = needs("cc")

# A 16:9 sensor, whose default mode has the sides cut off.
WEBCAM = ["YUYV 640 480 30", "YUYV 1280 720 10", *(f"MJPG {size} 30" for size in ("640 480", "640 360", "1280 720"))]


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "usb_camera.so"
    source = Path(__file__).with_name("doubles") / "usb_camera.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-o", library, source, "-ldl"], check=True)
    return library


@pytest.fixture
def plug_in(driver, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(driver))
    monkeypatch.setenv("USB_CAMERA_DOUBLE", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def plug_in(modes=WEBCAM):
        Path("modes").write_text("\n".join(modes))
        for code, width, height, _ in map(str.split, modes):
            bgr = picture(0, (int(width), int(height)))
            Path(f"{code}-{width}x{height}").write_bytes(encoded(bgr) if code == "MJPG" else as_yuyv(bgr))
        Path("video0").symlink_to("/dev/zero")
        return str(tmp_path / "video0")

    return plug_in


def as_yuyv(bgr):
    grey = 16 + cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY) * (219 / 255)
    return np.dstack([grey, np.full_like(grey, 128)]).astype(np.uint8).tobytes()


def send(data):
    Path("next").write_bytes(data)
    Path("next").replace("MJPG-1280x720")


def test_a_camera_is_read_through_damage_and_a_replug(plug_in):
    with Camera(plug_in(), silence_s=5) as camera:
        frames = camera.frames()
        first = next_frame(frames)
        assert first.status == "ok"
        assert np.abs(first.bgr.astype(int) - picture(0, (1280, 720))).mean() < 2
        whole = Path("MJPG-1280x720").read_bytes()
        for damaged in (whole[: len(whole) * 3 // 10], b""):
            send(damaged)
            assert "damaged" in next_frame(frames, lambda frame: frame.status == "unreadable").reason
            send(whole)
            next_frame(frames, lambda frame: frame.status == "ok")
        Path("video0").unlink()
        next_frame(frames, lambda frame: "plug it in" in frame.reason)
        Path("busy").touch()
        plug_in()
        next_frame(frames, lambda frame: "in use" in frame.reason)
        Path("busy").unlink()
        assert next_frame(frames).status == "ok"


def test_an_uncompressed_camera_is_read_and_another_mode_is_told_of(plug_in, caplog):
    with Camera(plug_in(WEBCAM[:2]), (1920, 1080), 25, silence_s=5) as camera:
        bgr = next_frame(camera.frames()).bgr
    assert np.abs(bgr[..., 0] - cv2.cvtColor(picture(0, (1280, 720)), cv2.COLOR_BGR2GRAY).astype(int)).mean() < 3
    assert "no such mode, and gives 1280x720 at 10 fps" in caplog.text


def test_a_cropped_size_is_refused_where_the_boat_file_gives_only_a_field_of_view(plug_in):
    Path("boat.toml").write_text(BOAT_FILE)
    with open_camera(plug_in(), (640, 480), None, None, "boat.toml") as camera:
        frame = next_frame(camera.frames(), lambda frame: frame.status != "starting")
    assert frame.status == "disconnected"
    assert "cuts off the sides" in frame.reason and "ask for 640x360" in frame.reason


@pytest.fixture
def calibrated(plug_in):
    Path("boat.toml").write_text('[camera]\nheight_m = 1.0\ncalibration = "lens.yaml"\n')
    Path("lens.yaml").write_text(
        "image_width: 640\nimage_height: 480\ncamera_matrix: [400, 0, 320, 0, 400, 240, 0, 0, 1]\n"
        "distortion_coefficients: [0, 0, 0, 0, 0]\n"
    )
    return plug_in()


def test_shoreline_run_and_watch_ask_for_the_calibrated_size(calibrated):
    assert run.main(f"--camera {calibrated} --boat boat.toml --frames 1 --threads 1 --jsonl out.jsonl".split()) == 0
    assert [(line["width"], line["height"]) for line in records(Path("out.jsonl")) if line["width"]] == [(640, 480)]
    with closing(shorelinenet.watch(Path(calibrated).resolve(), boat="boat.toml", threads=1)) as reports:
        assert next_frame(reports, lambda report: report.scene).scene.size_wh == (640, 480)


def test_shoreline_check_and_mount_ask_for_the_calibrated_size(calibrated, monkeypatch):
    class Seen(Exception):
        pass

    def first_size(camera, fps=None, frames=Camera.frames):
        raise Seen(next_frame(frames(camera)).bgr.shape[1::-1])

    monkeypatch.setattr(Camera, "frames", first_size)
    for command in (check, mount):
        with pytest.raises(Seen, match="640, 480"):
            command.main(["--camera", calibrated, "--boat", "boat.toml"])
