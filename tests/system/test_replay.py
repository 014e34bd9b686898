from itertools import islice

import numpy as np
import pytest

from rig.live_trip import live_and_replayed, range_differences, record_live_trip
from rig.pictures import encoded
from shorelinenet.config.boat import SCAN_ERROR_SHARE
from shorelinenet.config.saving import boat_files
from shorelinenet.synthetic import demo_boat, demo_frames

pytest.importorskip("pymavlink", reason="needs the mavlink extra")


def test_a_live_trip_with_an_autopilot_replays_to_the_same_statuses_and_scans(tmp_path):
    frames = list(islice(demo_frames((512, 288)), 75))
    boat_file = boat_files(demo_boat(), "boat.toml")["boat.toml"].decode()
    trip = record_live_trip(tmp_path, list(map(encoded, frames)), frames[0].shape, 10, boat_file)
    pairs = live_and_replayed(trip)

    for key in ("frame", "time_s", "status"):
        assert [live[key] for live, _ in pairs] == [again[key] for _, again in pairs]
    told = [(live, again) for live, again in pairs if "roll_deg" in live["autopilot"]]
    assert told and all(live["attitude"] == again["attitude"] for live, again in told)
    assert {"starting", "ok", "dark", "frozen", "covered", "stale"} <= {live["status"] for live, _ in pairs}
    assert pairs[-1][0]["autopilot"]["mode"] == "AUTO"
    # Compression can move a far waterline by a cell, and which frames a live run takes differs from run to run.
    usual, far_off = np.percentile(range_differences(pairs), [50, 90])
    assert usual < 0.01 and far_off < SCAN_ERROR_SHARE
