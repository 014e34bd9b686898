"""A live trip with an autopilot and a troubled camera, and how its replay differs from it."""

import math

import numpy as np

import shorelinenet
from rig.mjpeg_camera import MjpegCamera
from rig.pictures import encoded
from rig.processes import BOAT_FILE, free_port, records, shoreline_run, wait_for
from rig.rover_double import RoverDouble
from shorelinenet.trips.layout import trips_in


def recorded(folder):
    """The records of every trip in a folder, so far."""
    return [record for path in sorted(folder.glob("*/*.jsonl")) for record in records(path)]


def record_live_trip(folder, jpegs, shape, good_frames, boat_file=BOAT_FILE):
    """The camera plays `jpegs`, and in between goes dark, freezes, is capped and stalls. Returns the trip's folder.

    Args:
        folder: Where the trip and its boat file go.
        jpegs: The good pictures, which go round. Fewer than 70 would count as a frozen loop.
        shape: Their array shape.
        good_frames: How many trusted frames to wait for, before the first trouble and after the last.
        boat_file: Its text.
    """
    (boat := folder / "boat.toml").write_text(boat_file)
    address = f"127.0.0.1:{free_port()}"
    rng = np.random.default_rng(0)
    dark, capped = ([encoded(rng.integers(low, low + 5, shape, np.uint8)) for _ in range(9)] for low in (5, 110))

    with MjpegCamera() as camera, RoverDouble(f"udpin:{address}") as rover:

        def good(number):
            rover.roll_deg, rover.latitude_deg = 0.3 * math.sin(number / 9), 52 + number * 3e-7
            return jpegs[number % len(jpegs)]

        def show(jpeg, count, is_wanted):
            camera.jpeg, before = jpeg, len(recorded(folder))
            wait_for(lambda: sum(map(is_wanted, recorded(folder)[before:])) >= count, timeout_s=60)

        def is_steering(record):
            return record["status"] == "ok" and "latitude_deg" in record["autopilot"]

        camera.jpeg = good
        options = "--camera", camera.url, "--boat", boat, "--mavlink", f"udpout:{address}", "--record", folder
        with shoreline_run(*options) as run:
            show(good, good_frames, is_steering)
            show(lambda number: dark[number % 9], 3, lambda record: record["status"] == "dark")
            show(lambda number: jpegs[0], 3, lambda record: record["status"] == "frozen")
            show(good, 5, is_steering)
            show(lambda number: capped[number % 9], 3, lambda record: record["status"] == "covered")
            show(lambda number: None, 1, lambda record: "notice" in record)
            show(good, good_frames, is_steering)
            run.terminate()
            run.communicate(timeout=60)
    return trips_in(folder)[-1]


def live_and_replayed(trip):
    """Pairs of JSON records."""
    replayed = [report.to_dict() for report in shorelinenet.watch(trip, threads=1)]
    return list(zip(recorded(trip.parent), replayed, strict=True))


def range_differences(pairs):
    """For each bearing of each scan, how much the replay's range differs, as a share of the live one."""
    shares = []
    for live, again in ((live["scan"], again["scan"]) for live, again in pairs if live["scan"] and again["scan"]):
        again_m = dict(zip(again["bearings_deg"], again["ranges_m"], strict=True))
        for bearing_deg, range_m in zip(live["bearings_deg"], live["ranges_m"], strict=True):
            shares.append(abs(again_m.get(bearing_deg, 0) / range_m - 1))
    return np.array(shares)
