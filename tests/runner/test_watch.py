import threading
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import pytest

from rig.known_sea import BOAT
from rig.mjpeg_camera import MjpegCamera
from rig.pictures import picture, write_video
from rig.processes import BOAT_FILE, records, wait_for
from shorelinenet import ShorelineError, watch
from shorelinenet.commands.run import main
from shorelinenet.geometry.pose import BoatState
from shorelinenet.runner.loop import RunSettings, reports_from
from shorelinenet.sources.opening import open_demo


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures = [picture(number, (512, 288)) for number in range(6)]
    write_video("in.mp4", pictures)
    Path("0").mkdir()
    for number, bgr in enumerate(pictures):
        cv2.imwrite(f"0/{number}.png", bgr // (16 if number == 2 else 1))
    Path("0/3.png").write_bytes(b"damaged")
    Path("boat.toml").write_text(BOAT_FILE)


def timeless(record):
    return record | {"latency_ms": None}


@pytest.mark.parametrize(
    ("options", "source", "settings"),
    [
        ("--input in.mp4 --boat boat.toml", Path("in.mp4"), {"boat": "boat.toml"}),
        ("--input 0", "0", {}),
        ("--input 0 --fps 50 --boat boat.toml", "0", {"fps": 50, "boat": Path("boat.toml")}),
        ("--input 0/1.png", "0/1.png", {}),
        ("--demo", "demo", {}),
    ],
)
def test_it_gives_the_commands_records(options, source, settings):
    main([*options.split(), "--frames", "6", "--threads", "1", "--jsonl", "out.jsonl"])
    watched = [timeless(report.to_dict()) for report in islice(watch(source, threads=1, **settings), 6)]
    assert watched and watched == list(map(timeless, records(Path("out.jsonl"))))


def test_a_camera_gives_notices_then_frames_and_leaving_the_loop_closes_it():
    with MjpegCamera() as camera:
        before = set(threading.enumerate())
        for number, report in enumerate(watch(camera.url, camera_size=(160, 90), max_age_s=5)):
            assert number or (report.status, report.model.name) == ("starting", "bundled")
            if report.status == "ok":
                break
        assert report.to_dict()["unix_time_s"] == pytest.approx(time.time(), abs=10)
        assert report.frame_bgr.shape == (90, 160, 3)
        wait_for(lambda: set(threading.enumerate()) <= before)


@pytest.mark.parametrize(
    ("source", "settings", "named"),
    [("missing.mp4", {}, "does not exist"), ("in.mp4", {"camera_fps": 5}, "a camera"), ("in.mp4", {"fps": 0}, "fps")],
)
def test_a_mistake_is_named(source, settings, named):
    with pytest.raises(ShorelineError, match=named):
        next(watch(source, **settings))


def test_the_attitude_is_that_of_the_exposure():
    asked_s, boat = [], replace(BOAT, camera=replace(BOAT.camera, latency_s=0.08))
    with open_demo() as source:
        report = next(
            reports_from(source, RunSettings(boat, fps=30, state_at=lambda at_s: asked_s.append(at_s) or BoatState()))
        )
    assert asked_s == [pytest.approx(report.captured_s - 0.08, abs=1e-6)]
