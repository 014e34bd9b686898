"""shoreline-run on files."""

import fcntl
import json
import os
import re
import struct
import subprocess
import sys
import termios
import time

import cv2
import numpy as np
import pytest
from PIL import Image

from rig.pictures import picture, read_video, write_video
from rig.processes import BOAT_FILE, records, shoreline_run, wait_for
from shorelinenet import Detector
from shorelinenet.commands.run import main
from shorelinenet.sources import files


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for number in (1, 2, 10):
        cv2.imwrite(f"in/frame{number}.png", picture(number))
    (tmp_path / "boat.toml").write_text(BOAT_FILE)
    return tmp_path


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def run(arguments):
    return main(["--threads", "1", *arguments.split()])


def test_a_folder_gives_what_the_api_gives(here, capfd, caplog):
    assert run("--input in --jsonl - --masks masks --overlay drawn") == 0
    lines = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert [(line["frame"], line["source"]) for line in lines] == list(
        enumerate(["frame1.png", "frame2.png", "frame10.png"])
    )
    with Detector(threads=1) as detector:
        scene = detector.detect(picture(10))
    assert (lines[2]["status"], lines[2]["width"], lines[2]["height"]) == ("ok", 320, 180)
    assert np.allclose(lines[2]["shoreline"], scene.shoreline, atol=0.051)
    assert lines[2]["obstacles"] == [
        {"box_xyxy": list(o.box_xyxy), "score": round(o.score, 3), "colour": o.colour} for o in scene.obstacles
    ]
    assert np.array_equal(cv2.imread("masks/frame10.png", cv2.IMREAD_UNCHANGED), scene.mask)
    change = np.abs(cv2.imread("drawn/frame10.jpg").astype(int) - picture(10)).mean(axis=2)
    assert np.median(change[scene.mask == 1]) > 8 > np.median(change[scene.mask == 2])
    assert re.search(r"in: 3 frames at [\d.]+ fps, latency [\d.]+ ms", caplog.text)


def test_a_bad_image_is_reported_and_the_rest_go_on(here, caplog):
    (here / "in/frame2.png").write_bytes((here / "in/frame2.png").read_bytes()[:5000])
    assert run("--input in --jsonl out.jsonl --masks masks") == 1
    assert [line["status"] for line in records(here / "out.jsonl")] == ["ok", "unreadable", "ok"]
    assert names(here / "masks") == ["frame1.png", "frame10.png"]
    assert "frame2.png is cut short" in caplog.text


def test_shared_stems_and_odd_names_each_get_a_mask(here):
    cv2.imwrite("in/frame1.jpg", picture())
    (here / "in/frame2.png").rename(here / "in" / os.fsdecode(b"\xe9t\xe9.png"))
    assert run("--input in --masks masks --jsonl out.jsonl") == 0
    assert names(here / "masks") == ["frame1.jpg.png", "frame1.png.png", "frame10.png", os.fsdecode(b"\xe9t\xe9.png")]
    assert len(records(here / "out.jsonl")) == 4


def test_odd_tiny_and_portrait_sizes(here):
    sizes_wh = [(1, 1), (3, 2), (181, 321), (1001, 17)]
    for number, size_wh in enumerate(sizes_wh):
        cv2.imwrite(f"in/odd{number}.png", picture(0, size_wh))
    assert run("--input in --masks masks --overlay out.mp4") == 0
    assert [cv2.imread(f"masks/odd{number}.png").shape[1::-1] for number in range(4)] == sizes_wh
    assert [bgr.shape for bgr in read_video("out.mp4")] == [(180, 320, 3)] * 7


@pytest.mark.parametrize("pace", ["", "--fps 500"])
@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi", ".webm"])
def test_a_video_gives_a_video_frame_for_frame(here, suffix, pace):
    write_video("in.mp4", [picture(number) for number in range(5)], fps=25)
    assert run(f"--input in.mp4 --overlay out{suffix} --jsonl out.jsonl --masks masks {pace}") == 0
    assert [line["time_s"] for line in records(here / "out.jsonl")] == [0, 0.04, 0.08, 0.12, 0.16]
    assert names(here / "masks") == [f"00000{number}.png" for number in range(5)]
    assert len(read_video(f"out{suffix}")) == 5
    assert cv2.VideoCapture(f"out{suffix}").get(cv2.CAP_PROP_FPS) == pytest.approx(25)


def test_an_untrusted_frame_says_so_in_every_file(here):
    cv2.imwrite("dark.png", picture() // 16)
    assert run("--input dark.png --overlay out.png --jsonl out.jsonl --masks masks --boat boat.toml") == 0
    (line,) = records(here / "out.jsonl")
    assert (line["status"], line["scan"]) == ("dark", None)
    with Image.open("masks/dark.png") as mask:
        assert mask.info["status"] == "dark"
    drawn = cv2.imread("out.png")
    assert drawn[90, 0, 2] > 200 > 60 > drawn[90, 0, 0]
    assert np.array_equal(drawn[60:170, 10:-10], picture()[60:170, 10:-10] // 16)


def test_the_demo_is_tracked_ranged_and_labelled_synthetic(here):
    assert run("--demo --frames 10 --jsonl out.jsonl") == 0
    lines = records(here / "out.jsonl")
    assert [(line["status"], line["synthetic"]) for line in lines] == [("ok", True)] * 10
    assert lines[-1]["obstacles"][0].keys() == {"box_xyxy", "score", "colour", "id", "bearing_deg", "range_m"}
    assert (
        0 < min(lines[-1]["scan"]["ranges_m"]) <= max(lines[-1]["scan"]["ranges_m"]) <= lines[-1]["scan"]["max_range_m"]
    )


def test_fps_makes_a_folder_a_paced_and_tracked_sequence(here):
    for number in range(11, 16):
        cv2.imwrite(f"in/frame{number}.png", picture(number, (768, 432)))
    began_s = time.monotonic()
    assert run("--input in --fps 10 --jsonl out.jsonl") == 0
    assert time.monotonic() - began_s > 0.7
    lines = records(here / "out.jsonl")
    assert [line["time_s"] for line in lines] == [number / 10 for number in range(8)]
    assert "id" in lines[-1]["obstacles"][0]


def test_later_frames_are_decoded_while_the_first_is_worked_on(here, monkeypatch):
    read, read_image = [], files.read_image_and_aspect
    monkeypatch.setattr(files, "read_image_and_aspect", lambda path: read.append(path) or read_image(path))
    with files.open_input("in") as source:
        next(source.frames())
        wait_for(lambda: len(read) == 3)


def test_a_rate_out_of_reach_is_reported(caplog):
    assert run("--input in --fps 100000") == 0
    assert "fps (short of --fps 100000)" in caplog.text


def test_a_second_run_keeps_the_first_ones_records(here):
    write_video("in.mp4", [picture(number) for number in range(3)])
    outputs = "--input in.mp4 --jsonl out.jsonl --overlay out.mp4 --masks masks"
    assert run(outputs) == 0
    first = [(here / name).read_bytes() for name in ("out.jsonl", "out.mp4", "masks/000002.png")]
    assert run(f"{outputs} --frames 2") == run(f"{outputs} --frames 1") == 0
    assert [(here / name).read_bytes() for name in ("out.1.jsonl", "out.1.mp4", "masks/earlier-1/000002.png")] == first
    assert [len(records(here / name)) for name in ("out.2.jsonl", "out.jsonl")] == [2, 1]
    assert names(here / "masks") == ["000000.png", "earlier-1", "earlier-2"]


def test_another_file_with_a_masks_name_is_kept(here):
    assert run("--input in --masks masks") == 0
    (here / "masks/frame1.png").write_bytes(b"somebody's labels")
    assert run("--input in --masks masks") == 0
    assert {path.name: path.read_bytes() for path in here.glob("masks/earlier-1/*")} == {
        "frame1.png": b"somebody's labels"
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--input missing.mp4", "does not exist"),
        ("--input empty.mp4", "is empty"),
        ("--input empty.jpg", "is empty"),
        ("--input notes.txt", "not an image or a video"),
        ("--input notes.jpg", "not a JPEG"),
        ("--input notes.mp4", "damaged"),
        ("--input bare", "holds no images"),
        ("--input rtsp://me:hunter2@127.0.0.1/x", "--camera"),
        ("--camera notes.mp4", "--input"),
        ("--input in --camera-size 640x480", "go with --camera"),
        ("--input in --engine missing.tflite", "missing.tflite"),
        ("--input in --engine notes.tflite", "notes.tflite"),
        ("--input in --engine empty.tflite", "empty.tflite"),
        ("--input in --boat missing.toml", "missing.toml"),
        ("--input in --mavlink udpout:127.0.0.1:14550", "--boat"),
        ("--input in --masks in", "also an input"),
        ("--input in/frame1.png --masks in", "holds the input"),
        ("--input in/frame1.png --overlay in/../in/frame1.png", "also an input"),
        ("--input in --masks notes.txt", "is a file"),
        ("--input in --masks notes.txt/masks", "cannot make the folder"),
        ("--input in --overlay out.jpg", "must be a video"),
        ("--input in --overlay out.gif", "must be a video"),
        ("--input in --preview http", "[HOST:]PORT"),
    ],
)
def test_a_mistake_gets_one_line_and_costs_nothing(here, capfd, arguments, words):
    (here / "bare").mkdir()
    for suffix in (".txt", ".jpg", ".mp4", ".tflite"):
        (here / f"empty{suffix}").touch()
        (here / f"notes{suffix}").write_text("Some words.\n" * 500)
    (here / "out.jsonl").write_text("earlier\n")
    before = {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}
    assert run(f"{arguments} --jsonl out.jsonl") == 1
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert words in err and "hunter2" not in err
    assert {path: path.read_bytes() for path in here.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("flag", ["--input", "--camera", "--jsonl", "--boat"])
def test_an_option_given_twice_is_refused(capfd, flag):
    with pytest.raises(SystemExit, match="2"):
        run(f"{flag} in {flag} in")
    assert f"{flag} is given twice" in capfd.readouterr().err


def test_a_misplaced_url_is_not_echoed_with_its_password(capfd):
    with pytest.raises(SystemExit):
        run("--demo rtsp://me:hunter2@127.0.0.1/x")
    assert "rtsp://***@127.0.0.1/x" in capfd.readouterr().err


def test_a_terminal_gets_a_progress_bar(here):
    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    with shoreline_run("--input", "in", "--fps", 3, stderr=terminal) as process:
        assert process.wait(60) == 0
    shown = os.read(screen, 65536).decode()
    os.close(screen), os.close(terminal)
    assert "3/3" in shown and "obstacles" in shown


def test_the_command_loads_nothing_heavy_that_it_does_not_use():
    code = "import sys; from shorelinenet.commands.run import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "--input", "in", "--backend", "tflite", "--masks", "masks"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "cv2" in loaded
    assert not loaded & {"tensorflow", "onnxruntime", "pymavlink", "tqdm", "http.server", "shorelinenet_train"}
