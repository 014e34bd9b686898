"""The recorder, and the source that reads what it wrote."""

import shutil
import threading
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from rig.known_sea import scene_of, sea
from rig.pictures import picture, read_video
from rig.processes import records, wait_for
from rig.staged_trip import StagedSource, record, staged_report
from shorelinenet import ShorelineError
from shorelinenet.outputs import trip as trip_module
from shorelinenet.outputs.trip import TripRecorder
from shorelinenet.sources.files import open_input
from shorelinenet.trips.video import VideoEncoder

SCENE_WH = scene_of(sea()).size_wh


def replayed(trip):
    with open_input(trip) as source:
        return [(frame, source.state_for(frame)) for frame in source.frames()]


def test_frames_come_back_with_their_times_and_the_autopilots_state(tmp_path):
    times_s = [0.5, 0.5004, 0.61, 59.9, 61.0, 61.2]
    reports = [staged_report(t, north_m=t, mode="AUTO", frame_bgr=picture(9 * n)) for n, t in enumerate(times_s)]
    trip = record(tmp_path, [staged_report(0.0, "starting", "loading the model"), *reports])
    (notice, _), *frames = replayed(trip)
    assert (notice.is_notice, notice.status, notice.reason) == (True, "starting", "loading the model")
    for (frame, state), report in zip(frames, reports, strict=True):
        assert (frame.time_s, state) == (report.time_s, report.state)
        assert cv2.PSNR(frame.bgr, cv2.resize(report.frame_bgr, SCENE_WH)) > 34
    assert [len(read_video(path)) for path in sorted(trip.glob("*.mkv"))] == [4, 2]
    assert reports[0].to_dict().items() <= records(trip / "000001.jsonl")[1].items()


def test_frames_of_any_size_come_back_at_it(tmp_path):
    sizes_wh = [(321, 181), (320, 240), (2560, 1440)]
    reports = [staged_report(n, frame_bgr=picture(0, size_wh)) for n, size_wh in enumerate(sizes_wh)]
    reports = [replace(each, scene=scene_of(np.ones(each.frame_bgr.shape[:2], np.uint8))) for each in reports]
    assert [frame.bgr.shape[1::-1] for frame, _ in replayed(record(tmp_path, reports))] == sizes_wh


def test_no_password_and_no_broken_name_reaches_a_trip(tmp_path):
    address = "rtsp://admin:hunter2@camera/\udce5?token=hunter2"
    report = replace(staged_report(0, "disconnected", f"refused by {address}"), source=address)
    trip = record(tmp_path, [report], source=StagedSource(address))
    assert not any(b"hunter2" in path.read_bytes() for path in trip.iterdir())
    assert replayed(trip)[0][0].reason.startswith("refused by rtsp://")


def test_a_run_that_never_starts_leaves_no_trip(tmp_path):
    record(tmp_path, [staged_report(0, "starting")])
    assert not list(tmp_path.iterdir())


def test_a_stalled_disk_holds_nothing_up_and_costs_pictures_before_reports(tmp_path, monkeypatch):
    disk_answers = threading.Event()
    monkeypatch.setattr(VideoEncoder, "sync", lambda _: disk_answers.wait())
    monkeypatch.setattr(trip_module, "_MAX_WAITING_BYTES", 5 * picture().nbytes)
    with TripRecorder(tmp_path, StagedSource(is_live=True), None, None) as recorder:
        for number in range(40):
            recorder.write(staged_report(number / 10))
        disk_answers.set()
        wait_for(lambda: recorder.trip and len(records(recorder.trip / "000001.jsonl")) == 40)
    assert 5 <= len(replayed(recorder.trip)) <= 7


def test_recording_resumes_when_a_full_disk_has_room_again(tmp_path, monkeypatch, caplog):
    disk = SimpleNamespace(total=10**10, free=10**10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    monkeypatch.setattr(trip_module, "_RETRY_AFTER_S", 0)
    with TripRecorder(tmp_path, StagedSource(is_live=True), None, None) as recorder:
        recorder.write(staged_report(0))
        wait_for(lambda: recorder.trip)
        disk.free = 0
        recorder.write(staged_report(60))
        wait_for(lambda: recorder.has_failed)
        disk.free = disk.total
        recorder.write(staged_report(61))
    assert [frame.time_s for frame, _ in replayed(recorder.trip)] == [0, 61]
    assert "nearly full" in caplog.text


def test_a_trip_that_is_cut_anywhere_gives_only_its_own_whole_pictures(tmp_path):
    trip = record(tmp_path, [staged_report(number / 10) for number in range(8)])
    whole = {frame.time_s: frame.bgr for frame, _ in replayed(trip)}
    files = {path: path.read_bytes() for path in sorted(trip.glob("000001.*"))}
    rng, counts = np.random.default_rng(0), set()
    for path, data in list(files.items()) * 12:
        path.write_bytes(data[: rng.integers(len(data))] + bytes(int(rng.choice([0, 300]))))
        frames = [frame for frame, _ in replayed(trip) if frame.bgr is not None]
        assert all(np.array_equal(frame.bgr, whole[frame.time_s]) for frame in frames)
        counts.add(len(frames))
        path.write_bytes(data)
    assert max(counts) >= 5


def test_a_hole_in_the_video_is_unreadable_until_the_next_key_frame(tmp_path):
    trip = record(tmp_path, [staged_report(number / 10) for number in range(40)])
    whole, data = replayed(trip), bytearray((trip / "000001.mkv").read_bytes())
    hole = len(data) // 3
    data[hole : hole + 4096] = bytes(4096)
    (trip / "000001.mkv").write_bytes(data)
    frames = [frame for frame, _ in replayed(trip)]
    assert (frames[0].status, frames[29].status, frames[30].status) == ("ok", "unreadable", "ok")
    assert all(new.bgr is None or np.array_equal(new.bgr, old.bgr) for new, (old, _) in zip(frames, whole, strict=True))


def test_a_lost_video_is_unreadable(tmp_path):
    trip = record(tmp_path, [staged_report(time_s) for time_s in range(5)])
    (trip / "000001.mkv").unlink()
    assert {(frame.status, frame.bgr) for frame, _ in replayed(trip)} == {("unreadable", None)}


def test_what_is_not_a_trip_is_named(tmp_path):
    trip = record(tmp_path, [staged_report(0)])
    with pytest.raises(ShorelineError, match=f"folder of trips.*{trip.name}"):
        open_input(tmp_path)
    for manifest, named in [('{"trip_format": 2}', "newer format"), ("{", "damaged")]:
        (trip / "trip.json").write_text(manifest)
        with pytest.raises(ShorelineError, match=named):
            open_input(trip)
