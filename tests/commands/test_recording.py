import argparse
import resource

import pytest

import shorelinenet
from rig.mjpeg_camera import MjpegCamera
from rig.pictures import picture, write_video
from rig.processes import BOAT_FILE, records, shoreline_run, wait_for
from shorelinenet.commands.recording import size_bytes
from shorelinenet.commands.run import main
from shorelinenet.trips.layout import trips_in


@pytest.mark.parametrize(("text", "size"), [("20G", 20e9), ("1.5 gb", 1.5e9), ("512MiB", 2**29), ("0", 0)])
def test_sizes(text, size):
    assert size_bytes(text) == size


@pytest.mark.parametrize("text", ["20", "1,5G", "-1G", "20K", "G"])
def test_an_unclear_or_useless_size_is_refused(text):
    with pytest.raises(argparse.ArgumentTypeError):
        size_bytes(text)


def test_a_trip_replays_with_its_own_boat_unless_another_is_given(tmp_path):
    video = write_video(tmp_path / "clip.mp4", [picture(number) for number in range(10)])
    (boat := tmp_path / "boat.toml").write_text(BOAT_FILE + "[scan]\nmax_range_m = 12")
    assert main(["--input", str(video), "--boat", str(boat), "--record", str(tmp_path / "trips")]) == 0
    boat.write_text(BOAT_FILE + "[scan]\nmax_range_m = 9")
    (trip,) = trips_in(tmp_path / "trips")
    assert list(shorelinenet.watch(trip))[-1].scan.max_range_m == 12
    (trip / "boat.toml").write_text("spoiled")
    assert main(["--input", str(trip), "--boat", str(boat), "--jsonl", str(tmp_path / "again.jsonl")]) == 0
    assert records(tmp_path / "again.jsonl")[-1]["scan"]["max_range_m"] == 9


def reports_in(folder):
    return [record for path in sorted(folder.glob("*/*.jsonl")) for record in records(path)]


def test_a_killed_run_loses_only_its_last_moment(tmp_path):
    with MjpegCamera() as camera:
        address = camera.url.replace("://", "://admin:hunter2@")
        with shoreline_run("--camera", address, "--record", tmp_path):
            wait_for(lambda: sum("video_ms" in record for record in reports_in(tmp_path)) > 20)
    (trip,) = trips_in(tmp_path)
    pictures = sum(report.frame_bgr is not None for report in shorelinenet.watch(trip, threads=1))
    assert pictures >= sum("video_ms" in record for record in reports_in(tmp_path)) - 2
    assert not any(b"hunter2" in path.read_bytes() for path in trip.iterdir())


def test_a_write_that_fails_ends_neither_the_run_nor_what_was_recorded(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    with (
        MjpegCamera() as camera,
        shoreline_run("--camera", camera.url, "--record", tmp_path, "--frames", 60, preexec_fn=limit_files) as run,
    ):
        said = run.communicate(timeout=60)[1]
    assert run.returncode == 1 and said.count("cannot write") == 1 and "60 frames" in said and "Traceback" not in said
    assert any(report.frame_bgr is not None for report in shorelinenet.watch(trips_in(tmp_path)[0], threads=1))
