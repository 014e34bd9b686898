"""What a live run leaves behind when it is stopped, killed or starved of room."""

import fcntl
import json
import os
import resource
import signal
import socket
import subprocess
import time
from urllib.request import urlopen

import cv2
import pytest

from rig.mjpeg_camera import MjpegCamera
from rig.pictures import read_video
from rig.processes import BOAT_FILE, free_port, records, shoreline_run, wait_for


@pytest.fixture
def camera(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with MjpegCamera() as camera:
        yield camera


def pictured(path):
    return [line for line in records(path) if line["width"]]


def wait_for_recording(path, length_s):
    wait_for(lambda: (lines := pictured(path)) and lines[-1]["time_s"] - lines[0]["time_s"] > length_s)


def recorded_s(path):
    lines = pictured(path)
    return lines[-1]["time_s"] - lines[0]["time_s"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_every_file_whole(camera, tmp_path, number):
    with shoreline_run("--camera", camera.url, "--jsonl", "a.jsonl", "--masks", "m", "--overlay", "a.mp4") as process:
        wait_for_recording(tmp_path / "a.jsonl", 1)
        process.send_signal(number)
        log = process.communicate(timeout=30)[1]
    assert process.returncode == 0
    assert "latency" in log.splitlines()[-1] and "Traceback" not in log
    assert (tmp_path / "a.jsonl").read_text().endswith("}\n")
    lines, masks = pictured(tmp_path / "a.jsonl"), list((tmp_path / "m").iterdir())
    assert 0 <= len(lines) - len(masks) <= 1  # the signal may fall between two outputs
    assert all(cv2.imread(str(path)) is not None for path in masks)
    assert len(read_video("a.mp4")) / 30 == pytest.approx(recorded_s(tmp_path / "a.jsonl"), abs=0.3)
    assert lines[-1]["unix_time_s"] == pytest.approx(time.time(), abs=30)


def test_a_signal_stops_a_file_early_and_says_so(camera, tmp_path):
    with shoreline_run("--demo", "--jsonl", "a.jsonl", "--overlay", "a.mp4") as process:
        wait_for_recording(tmp_path / "a.jsonl", 0.1)
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    assert 0 <= len(records(tmp_path / "a.jsonl")) - len(read_video("a.mp4")) <= 1


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_hard_kill_loses_only_the_last_moments(camera, tmp_path, name):
    with shoreline_run("--camera", camera.url, "--jsonl", "a.jsonl", "--overlay", name, "--fps", 10) as process:
        wait_for_recording(tmp_path / "a.jsonl", 4)
        process.kill()
    assert len(read_video(name)) / 10 > recorded_s(tmp_path / "a.jsonl") - 2


def test_a_full_disk_does_not_stop_perception(camera, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    port = free_port()
    outputs = "--jsonl", "a.jsonl", "--overlay", "a.mp4", "--preview", port
    with shoreline_run("--camera", camera.url, *outputs, preexec_fn=limit_file_size) as process:
        complaints = (line for line in process.stderr if line.startswith("cannot write"))
        assert {next(complaints).split(":")[0] for _ in range(2)} == {"cannot write a.jsonl", "cannot write a.mp4"}
        frame = previewed(port)["frame"]
        wait_for(lambda: previewed(port)["frame"] > frame + 10)
        process.terminate()
        assert list(complaints) == []
        assert process.wait(30) == 1
    assert (tmp_path / "a.jsonl").read_text().endswith("}\n")


def previewed(port):
    try:
        with urlopen(f"http://127.0.0.1:{port}/state.json") as answer:
            return json.load(answer)
    except OSError:
        return {"frame": -1}


def test_a_pipe_that_nobody_reads_stalls_neither_perception_nor_the_exit(camera):
    port, (unread, pipe) = free_port(), os.pipe()
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
    with shoreline_run("--camera", camera.url, "--jsonl", "-", "--preview", port, stdout=pipe) as process:
        wait_for(lambda: previewed(port)["frame"] > 40)
        process.terminate()
        assert "standard output was too slow" in process.communicate(timeout=30)[1]
    os.close(unread), os.close(pipe)


def test_a_closed_pipe_ends_a_run_that_has_no_other_output(camera):
    with shoreline_run("--camera", camera.url, "--jsonl", "-", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) == 1
        assert "Traceback" not in process.stderr.read()


def test_a_password_shows_nowhere(camera, tmp_path):
    port, url = free_port(), camera.url.replace("//", "//me:hunter2@") + "?token=hunter2"
    camera.status = 401
    with shoreline_run("--camera", url, "--jsonl", "a.jsonl", "--preview", port) as process:
        pages = [wait_for(lambda: "password" in (page := previewed(port)).get("reason", "") and page)]
        camera.status = 200
        pages.append(wait_for(lambda: "jpeg" in (page := previewed(port)) and page))
        process.terminate()
        log = process.communicate(timeout=30)[1]
    assert "user name or password" in log
    assert "hunter2" not in log + (tmp_path / "a.jsonl").read_text() + str(pages)


def test_the_autopilot_is_blocked_until_the_camera_works_and_when_it_stops(camera, tmp_path):
    mavlink = pytest.importorskip("pymavlink.dialects.v20.common")
    (tmp_path / "boat.toml").write_text(BOAT_FILE)
    healthy, camera.jpeg = camera.jpeg, lambda number: None
    with socket.socket(type=socket.SOCK_DGRAM) as autopilot:
        autopilot.bind(("127.0.0.1", 0))
        autopilot.settimeout(30)

        def is_blocked():
            while (message := mavlink.MAVLink(None).parse_char(autopilot.recv(1024))).get_type() != "OBSTACLE_DISTANCE":
                pass
            return set(message.distances) == {message.min_distance}

        url = f"udpout:127.0.0.1:{autopilot.getsockname()[1]}"
        with shoreline_run("--camera", camera.url, "--boat", "boat.toml", "--mavlink", url):
            assert all(is_blocked() for _ in range(10))
            camera.jpeg = healthy
            wait_for(lambda: not is_blocked())
            camera.jpeg = lambda number: None
            wait_for(is_blocked)
