"""Live sources, against an HTTP camera on loopback and real GStreamer. No V4L2 or CSI device takes part."""

import os
import select
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from helpers import looping, needs
from rig.frames import next_frame
from rig.mjpeg_camera import MjpegCamera
from rig.pictures import encoded, picture
from rig.processes import command_line, descendants, free_port, running, wait_for
from shorelinenet.sources import capture_feed
from shorelinenet.sources.camera import Camera
from shorelinenet.sources.feed import FeedError
from shorelinenet.sources.modes import Wishes

# So that a busy machine does not turn every result stale.
PATIENT = {"max_age_s": 5}


@pytest.fixture
def camera():
    with MjpegCamera() as camera:
        yield camera


def test_each_fault_is_reported_and_clears(camera):
    healthy = camera.jpeg
    faults = {
        "dark": lambda number: encoded(picture(number) // 16),
        "frozen": lambda number: encoded(picture()),
        "stale": lambda number: None,
    }
    with looping(Camera(camera.url), **PATIENT) as seen:
        assert seen.next_status("ok").frame_bgr.shape == (180, 320, 3)
        for status, jpeg in faults.items():
            camera.jpeg = jpeg
            assert seen.next_status(status).reason
            camera.jpeg = healthy
            seen.next_status("ok")
    assert seen.reports[0][1].status == "starting"
    assert (np.diff([report.time_s for _, report in seen.reports]) >= 0).all()


def test_an_outage_does_not_wait_for_a_slow_pace(camera):
    with looping(Camera(camera.url), fps=0.01, **PATIENT) as seen:
        seen.next_status("ok")
        camera.jpeg = lambda number: None
        seen.next_status("stale")


def test_a_paced_camera_counts_the_frames_passed_over(camera):
    with looping(Camera(camera.url, size_wh=(160, 90)), fps=5, **PATIENT) as seen:
        last = seen.next_with(lambda report: report.frame_number == 10 and report.scene)[0]
    first = next(report for _, report in seen.reports if report.scene)
    assert last.scene.size_wh == (160, 90)
    assert last.time_s - first.time_s > 1.5
    assert last.dropped + 10 == pytest.approx(30 * (last.time_s - first.time_s), rel=0.25)


def test_reconnecting_names_the_cause_and_leaks_nothing(camera):
    def held():
        return len(list(Path("/proc/self/fd").iterdir())), threading.active_count()

    before = held()
    with looping(Camera(camera.url), **PATIENT) as seen:
        for status, words in ((401, "password"), (404, "path")):
            camera.status = status
            seen.next_with(lambda report, words=words: report.status == "disconnected" and words in report.reason)
            camera.status = 200
            seen.next_status("ok")
    wait_for(lambda: all(now <= then for now, then in zip(held(), before, strict=True)))


def test_an_absent_camera_is_reported_at_once_and_every_second(tmp_path):
    with looping(Camera(str(tmp_path / "video0"))) as seen:
        wait_for(lambda: sum(report.status == "disconnected" for _, report in seen.reports) >= 3)
    notices = [report for _, report in seen.reports if report.status == "disconnected"]
    assert notices[0].reason == f"no camera at {tmp_path}/video0: plug it in"
    assert min(np.diff([report.time_s for report in notices])) >= 1


@pytest.mark.parametrize(
    ("address", "words"),
    [(f"http://127.0.0.1:{free_port()}/", "refuses"), ("/dev/null", "gives no video")],
    ids=["port", "device"],
)
def test_what_is_not_a_camera_is_explained(address, words):
    with looping(Camera(address)) as seen:
        assert words in seen.next_status("disconnected").reason


def test_a_replugged_camera_is_found_under_its_new_number(tmp_path, monkeypatch):
    """Plain files stand in for the device nodes."""
    monkeypatch.setattr(capture_feed, "_STABLE_NAMES", tmp_path / "by-id")
    link = tmp_path / "by-id/usb-camera"
    link.parent.mkdir()
    feeds = capture_feed.DeviceFeeds(tmp_path / "video0", Wishes())
    for node in (tmp_path / "video0", tmp_path / "video2", tmp_path / "video0"):
        node.touch()
        link.symlink_to(node)
        assert feeds.find() == node
        node.unlink()
        link.unlink()
        with pytest.raises(FeedError, match="plug it in"):
            feeds.find()


@needs("gst-launch-1.0")
@pytest.mark.parametrize("ending", ["", " ! videoconvert ! video/x-raw, format=(string)BGR ! appsink drop=true"])
def test_a_gstreamer_pipeline_delivers_bgr_at_the_size_asked(ending):
    pipeline = f"videotestsrc is-live=true horizontal-speed=4 ! video/x-raw,framerate=30/1{ending}"
    with looping(Camera(pipeline, (322, 242), 15), **PATIENT) as seen:
        bgr = seen.next_with(lambda report: report.scene)[0].frame_bgr  # colour bars are no water, so not ok
    assert bgr.shape == (242, 322, 3)
    assert np.abs(bgr[10].astype(int) - bgr[100]).max() < 8  # upright bars: no row is skewed


@needs("gst-launch-1.0")
def test_a_gstreamer_pipeline_that_ends_is_started_again():
    with looping(Camera("videotestsrc num-buffers=20 pattern=red ! queue"), **PATIENT) as seen:
        for _ in range(2):
            assert np.allclose(seen.next_status("covered").frame_bgr, (0, 0, 255), atol=3)
            assert "ended" in seen.next_status("disconnected").reason


@needs("gst-launch-1.0")
@pytest.mark.parametrize(
    ("pipeline", "words"), [("nosuchsrc ! queue", "no nosuchsrc"), ("filesrc location=/no/such ! queue", "not found")]
)
def test_a_broken_gstreamer_pipeline_is_explained(pipeline, words):
    with looping(Camera(pipeline)) as seen:
        assert words in seen.next_status("disconnected").reason


def test_a_jpeg_that_arrives_damaged_is_unreadable_until_one_is_whole(camera):
    whole = encoded(picture())
    with Camera(camera.url, silence_s=5) as source:
        frames = source.frames()
        for damaged in (whole[: len(whole) * 3 // 10], whole[:3000] + whole[-2:], whole[:3000] + whole[4000:]):
            camera.jpeg = lambda number: whole[:-2]  # without its end's mark, as some cameras send it
            assert next_frame(frames).status == "ok"
            camera.jpeg = lambda number, damaged=damaged: damaged
            next_frame(frames, lambda frame: frame.status == "unreadable")
            assert [next(frames).status for _ in range(3)] == ["unreadable"] * 3


@pytest.mark.parametrize(
    ("size_wh", "shapes"),
    [
        (None, {(320, 240): (320, 240), (320, 180): (320, 180), (2048, 64): (2048, 64), (3840, 128): (1920, 64)}),
        ((160, 90), {(320, 240): (120, 90), (1280, 720): (160, 90)}),
        ((3840, 128), {(3840, 128): (3840, 128)}),
    ],
)
def test_a_stream_keeps_its_shape_and_a_large_one_is_halved_unless_its_size_is_asked_for(camera, size_wh, shapes):
    with Camera(camera.url, size_wh, silence_s=5) as source:
        frames = source.frames()
        for sent_wh, delivered_wh in shapes.items():
            camera.jpeg = lambda number, sent_wh=sent_wh: encoded(picture(number, sent_wh))
            next_frame(frames, lambda frame, wh=delivered_wh: frame.bgr is not None and frame.bgr.shape[1::-1] == wh)


@needs("gst-launch-1.0")
@pytest.mark.parametrize(
    ("caps", "size_wh", "shape"),
    [
        ("width=160,height=180,pixel-aspect-ratio=2/1", None, (180, 320, 3)),
        ("width=320,height=240", (160, 90), (90, 120, 3)),
    ],
)
def test_a_gstreamer_pipelines_picture_is_never_stretched(caps, size_wh, shape):
    with Camera(f"videotestsrc is-live=true pattern=red ! video/x-raw,{caps}", size_wh, silence_s=5) as source:
        bgr = next_frame(source.frames()).bgr
    assert bgr.shape == shape
    assert np.allclose(bgr, (0, 0, 255), atol=3)  # no borders either


@needs("gst-launch-1.0")
def test_a_pipeline_with_a_password_runs_outside_the_process_list(tmp_path):
    path = tmp_path / "key=hunter2"
    with Camera(f"filesrc location={path} ! rawvideoparse format=gray8 width=16 height=8 framerate=10/1") as source:
        frames = source.frames()
        assert "not found" in next_frame(frames, lambda frame: frame.status == "disconnected").reason
        path.write_bytes(bytes([128]) * 16 * 8 * 300)
        assert next_frame(frames).bgr.shape == (8, 16, 3)
        assert "hunter2" not in "".join(map(command_line, descendants(os.getpid()))) + source.name


@pytest.mark.parametrize("kind", ["stream", "pipeline", "pipeline with a password"])
def test_no_child_outlives_a_killed_parent_even_while_the_camera_is_silent(camera, kind):
    if kind != "stream" and not shutil.which("gst-launch-1.0"):
        pytest.skip("needs gst-launch-1.0 on PATH")
    pipeline = "videotestsrc is-live=true ! video/x-raw,framerate=1/60 ! identity name={} ! appsink sync=false"
    address = {
        "stream": camera.url,
        "pipeline": pipeline.format("a"),
        "pipeline with a password": pipeline.format("key=a"),
    }[kind]
    program = (
        "import sys; from shorelinenet.sources.camera import Camera\n"
        "for frame in Camera(sys.argv[1]).frames(): frame.bgr is None or print(flush=True)"
    )
    with running([sys.executable, "-c", program, address], stdout=subprocess.PIPE) as parent:
        assert select.select([parent.stdout], [], [], 30)[0]
        camera.jpeg = lambda number: None
        children = descendants(parent.pid)
    assert children
    wait_for(lambda: not any(map(command_line, children)), timeout_s=5)
