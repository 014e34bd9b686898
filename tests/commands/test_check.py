import re
import shutil
import subprocess
import sys

import cv2
import pytest

from inference.gpu import tensorrt_double, without_tensorrt
from shorelinenet.commands import check
from shorelinenet.inference import choice
from shorelinenet.inference.choice import BUNDLED_TFLITE
from shorelinenet.sources import hardware
from shorelinenet.sources.base import silence_opencv
from shorelinenet.sources.sampling import sample_input


@pytest.fixture
def run_check(capsys, monkeypatch, short_gate):
    monkeypatch.setattr(check, "_TIMED_RUNS", 2)
    return lambda *arguments: (check.main(["--frames", "2", *map(str, arguments)]), "".join(capsys.readouterr()))


@without_tensorrt
def test_each_backend_is_measured_or_explained(run_check):
    code, text = run_check()
    assert code == 0
    assert "all synthetic" in text
    assert len(re.findall(r"parity +passed against the bundled float model.*\n +speed +[\d.]+ fps", text)) == 2
    assert re.search("tensorrt +not installed.*nvidia-jetpack", text)
    assert run_check("--backend", "tensorrt")[0] == 1


def test_tensorrt_is_proved_on_the_users_frames_and_fails_when_it_goes_wrong(
    run_check, tmp_path, frame_bgr, monkeypatch
):
    cv2.imwrite(str(tmp_path / "lake.png"), frame_bgr)
    with tensorrt_double(tmp_path):
        code, text = run_check("--backend", "tensorrt", "--input", tmp_path)
        assert (code, "synthetic" in text, "1 at 640x480" in text) == (0, False, True)
        monkeypatch.setenv("DOUBLE_FAULT", "wrong")
        code, text = run_check("--backend", "tensorrt", "--input", tmp_path)
        assert (code, "FAILED" in text) == (1, True)


def test_the_large_model_is_timed_and_not_held_to_the_small_ones_answers(run_check, monkeypatch):
    monkeypatch.setattr(choice, "large_model_path", lambda: choice.BUNDLED_INT8_ONNX)  # the real one is 350 MB
    code, text = run_check("--engine", "large")
    assert (code, "speed" in text, "parity" in text) == (0, True, False)


def test_a_plain_install_still_gets_a_parity():
    script = (
        "import sys; sys.modules['onnx'] = sys.modules['onnxruntime'] = None;"
        "from shorelinenet.commands import check; check._TIMED_RUNS = 1; sys.exit(check.main())"
    )
    text = subprocess.check_output(
        [sys.executable, "-c", script, "--frames", "2", "--engine", BUNDLED_TFLITE], text=True
    )
    assert "passed against LiteRT's plain kernels" in text


@pytest.mark.skipif(not shutil.which("gst-launch-1.0"), reason="needs gstreamer1.0-tools")
def test_frames_come_from_a_camera(run_check):
    code, text = run_check(
        "--backend", "tflite", "--camera", "videotestsrc is-live=true ! video/x-raw,width=320,height=240"
    )
    assert "2 at 320x240, from the camera" in text
    assert code == ("FAILED" in text)  # colour bars are not water


def test_a_missing_camera_is_named(run_check, tmp_path, monkeypatch):
    monkeypatch.setattr(check, "_CAMERA_PATIENCE_S", 0.2)
    code, text = run_check("--camera", tmp_path / "video0")
    assert (code, "video0 gave no usable picture" in text) == (1, True)


def with_cameras(root, nodes):
    for number, (name, index) in nodes.items():
        (node := root / f"sys/class/video4linux/video{number}").mkdir(parents=True)
        (node / "name").write_text(f"{name}\n")
        (node / "index").write_text(f"{index}\n")
    return root


def test_a_jetson_and_its_usb_cameras_are_recognised(tmp_path):
    files = {
        "sys/firmware/devicetree/base/model": "NVIDIA Jetson Orin Nano\0",
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.0, GCID: 1, BOARD: generic\n",
        "dev/video1": "",
        "dev/v4l/by-id/.keep": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "dev/v4l/by-id/usb-cam").symlink_to("../../video1")
    with_cameras(tmp_path, {1: ("HD Webcam", 0), 2: ("HD Webcam", 1), 3: ("Unmapped", 0)})
    assert hardware.describe_device(tmp_path).startswith("NVIDIA Jetson Orin Nano (L4T R36 (release), REVISION: 4.0)")
    usb, hidden = hardware.describe_cameras(tmp_path)
    assert usb == f"--camera {tmp_path}/dev/v4l/by-id/usb-cam: HD Webcam"
    assert "--device" in hidden


def test_each_csi_camera_is_listed_by_its_own_number(tmp_path):
    jetson = {0: ("HD Webcam", 0), 2: ("vi-output, imx219 9-0010", 0), 10: ("vi-output, imx477 10-001a", 1)}
    assert hardware.describe_cameras(with_cameras(tmp_path / "jetson", jetson))[1:] == [
        "--camera csi:0: vi-output, imx219 9-0010",
        "--camera csi:1: vi-output, imx477 10-001a",
    ]
    pi = {0: ("rp1-cfe-csi2_ch0", 0), 1: ("rp1-cfe-embedded", 1), 8: ("rp1-cfe-csi2_ch0", 0), 20: ("pispbe-input", 0)}
    lines = hardware.describe_cameras(with_cameras(tmp_path / "pi", pi))
    assert [line.split()[1] for line in lines] == ["csi:0:", "csi:NAME:"]


def test_a_video_is_sampled_from_end_to_end(tmp_path, frame_bgr):
    silence_opencv()  # heeded only before the process's first video
    writer = cv2.VideoWriter(str(tmp_path / "trip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (64, 48))
    for level in range(0, 200, 2):
        writer.write(0 * frame_bgr[:48, :64] + level)
    writer.release()
    levels = [frame.mean() for frame in sample_input(tmp_path / "trip.avi", 5, lambda frame: frame)]
    assert levels == pytest.approx([0, 50, 100, 150, 198], abs=25)  # half the gap between them
