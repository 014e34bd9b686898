import json
import threading
import time

import numpy as np
import pytest

from rig.known_sea import BOAT
from rig.pictures import picture
from rig.processes import BOAT_FILE
from shorelinenet import Perception, ShorelineError, __version__
from shorelinenet.synthetic.nature import Weather
from shorelinenet.synthetic.renderer import Renderer


@pytest.fixture
def perception(tmp_path):
    (tmp_path / "boat.toml").write_text(BOAT_FILE)
    with Perception(boat=tmp_path / "boat.toml", threads=1) as perception:
        yield perception


@pytest.fixture(scope="module")
def open_sea():
    return Renderer(BOAT.camera, (512, 384), Weather(), np.random.default_rng(0)).render([])[0]


def test_a_black_frame_is_dark_and_has_no_scan(perception):
    report = perception.update(np.zeros((360, 640), np.uint8), 0)
    assert (report.status, report.scan, report.to_dict()["status"]) == ("dark", None, "dark")


def test_it_starts_no_thread_and_reads_no_clock(perception, open_sea, monkeypatch):
    threads = threading.active_count()
    with monkeypatch.context() as patch:
        for clock in ("time", "monotonic", "perf_counter"):
            patch.delattr(time, clock)
        report = perception.update(open_sea, 12.5)
    assert (report.status, report.time_s, threading.active_count()) == ("ok", 12.5, threads)


def test_the_record_says_where_its_attitude_came_from(perception, open_sea):
    assert perception.update(open_sea, 0).to_dict()["attitude"]["source"] == "horizon"
    record = perception.update(open_sea, 0.1, attitude=np.float32([0.5, -0.25])).to_dict()
    assert record["attitude"] == {"roll_deg": 0.5, "pitch_deg": -0.25, "source": "autopilot"}
    assert json.loads(json.dumps(record, allow_nan=False)) == record


def test_the_first_record_names_the_version_and_the_model(perception):
    first, second = (perception.update(picture(number), number / 30).to_dict() for number in range(2))
    assert (first["version"], first["model"]["name"], len(first["model"]["sha256"])) == (__version__, "bundled", 64)
    assert not {"version", "model"} & second.keys()


def test_a_camera_that_points_at_the_sky_is_misaimed(perception, open_sea):
    report = perception.update(open_sea, 0, attitude=(0, 60))
    assert (report.status, report.scan) == ("misaimed", None)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ((None, 0), "NumPy array"),
        ((picture(), "now"), "time_s"),
        ((picture(), np.nan), "time_s"),
        ((picture(), 0, (1, 2, 3)), "attitude"),
        ((picture(), 0, (np.nan, 0)), "attitude"),
        ((picture(), 0, 5), "attitude"),
    ],
)
def test_a_wrong_argument_is_named(perception, arguments, named):
    with pytest.raises(ShorelineError, match=named):
        perception.update(*arguments)
