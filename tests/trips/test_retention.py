import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from rig.processes import wait_for
from rig.staged_trip import StagedSource, record, staged_report
from shorelinenet.outputs.trip import TripRecorder
from shorelinenet.trips.layout import segments_of, trips_in
from shorelinenet.trips.retention import make_room


def minutes(count, blind_at_s=None):
    return [staged_report(t, "dark" if t == blind_at_s else "ok") for t in range(0, 60 * count, 5)]


def numbers(trip):
    return [segment.number for segment in segments_of(trip)]


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_uneventful_segments_go_first_and_then_the_oldest(tmp_path):
    older, newer = record(tmp_path, minutes(3, blind_at_s=90)), record(tmp_path, minutes(3, blind_at_s=125))
    left = []
    while trips_in(tmp_path):
        make_room(tmp_path, 1, size_of(tmp_path))
        left.append([numbers(trip) if trip.exists() else None for trip in (older, newer)])
    # The newer trip's event comes early in its third segment, so the second is kept as its lead-in.
    assert left == [[[2, 3], [1, 2, 3]], [[2], [1, 2, 3]], [[2], [2, 3]], [None, [2, 3]], [None, [3]], [None, None]]


def test_only_the_recorders_own_files_are_removed(tmp_path):
    folder = tmp_path / "trips"
    annotated, favourite, replayed, linked = (record(folder, minutes(1)) for _ in range(4))
    (annotated / "review.html").write_text("mine")
    (folder / "000001.mkv").write_text("mine")
    favourite = favourite.rename(folder / "the day of the swan")
    linked.symlink_to(linked.rename(tmp_path / "elsewhere"))
    make_room(folder, 1, 1, spared=replayed)
    assert [path.name for path in annotated.iterdir()] == ["review.html"] and (folder / "000001.mkv").exists()
    assert numbers(favourite) == numbers(replayed) == numbers(linked) == [1]


def test_another_recorders_open_segment_stays(tmp_path):
    with TripRecorder(tmp_path, StagedSource(), None, None) as recorder:
        for report in minutes(2):
            recorder.write(report)
        wait_for(lambda: recorder.trip and numbers(recorder.trip) == [1, 2])
        make_room(tmp_path, 1, 1)
        assert numbers(recorder.trip) == [2]


def test_a_long_trip_never_passes_its_bound(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (200, 90, 160, 3), np.uint8)
    trip = record(tmp_path, (staged_report(n / 10, frame_bgr=bgr) for n, bgr in enumerate(noise)), 1_000_000)
    assert 700_000 < size_of(tmp_path) <= 1_000_000 and numbers(trip)[0] > 1


@pytest.mark.parametrize(
    ("keep_bytes", "lacking_bytes", "left"),
    [(10**9, 10, [2]), (None, 10, [1, 2]), (10**9, 10**8, [1, 2])],
    ids=["makes room", "not without --keep", "not in vain"],
)
def test_a_nearly_full_disk(tmp_path, monkeypatch, keep_bytes, lacking_bytes, left):
    trip = record(tmp_path, minutes(2))
    disk = SimpleNamespace(total=32 * 10**9, free=500_000_000 - lacking_bytes)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    if left == [2]:
        make_room(tmp_path, 0, keep_bytes)
    else:
        with pytest.raises(OSError, match="nearly full"):
            make_room(tmp_path, 0, keep_bytes)
    assert numbers(trip) == left
