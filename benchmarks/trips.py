"""What recording costs at 720p, how true a replay is, and how long an hour's review takes.

    python -m benchmarks.trips [--footage VIDEO_OR_FOLDER]

The camera is an MJPEG server on loopback, and the autopilot a pymavlink double. The pictures are the rendered demo,
or your own footage scaled to 1280x720.
"""

import argparse
import json
import os
import re
import resource
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from rig.live_trip import live_and_replayed, range_differences, record_live_trip
from rig.mjpeg_camera import MjpegCamera
from rig.pictures import encoded, write_video
from rig.processes import BOAT_FILE, records, shoreline_run
from rig.staged_trip import record, staged_report
from shorelinenet.commands.review import main as review
from shorelinenet.config.saving import boat_files
from shorelinenet.sources.files import open_input
from shorelinenet.synthetic import demo_boat, demo_frames
from shorelinenet.trips.layout import Segment, segments_of, trips_in

SIZE_WH, FPS = (1280, 720), 30
PICTURES, TIMED_FRAMES = 75, 150


def footage(path: Path | None) -> list[np.ndarray]:
    if path is None:
        return list(islice(demo_frames(SIZE_WH), PICTURES))
    with open_input(path) as source:
        return [cv2.resize(frame.bgr, SIZE_WH) for frame in islice(source.frames(), PICTURES)]


def rate_and_cpu(*options: object) -> tuple[float, float]:
    """A run's frames a second, and its processor time in seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with shoreline_run(*options, "--frames", TIMED_FRAMES) as run:
        said = run.communicate()[1]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return float(re.findall(r"frames at ([\d.]+) fps", said)[-1]), sum(after[:2]) - sum(before[:2])


def print_costs(folder: Path, pictures: list[np.ndarray], boat_file: str) -> None:
    (boat := folder / "boat.toml").write_text(boat_file)
    jpegs = list(map(encoded, pictures))
    print("| Source | Frames/s | With --record | Processor time added, ms a frame |\n| --- | --- | --- | --- |")

    def row(name: str, *source: object) -> None:
        plain_fps, plain_s = rate_and_cpu(*source, "--boat", boat)
        fps, cpu_s = rate_and_cpu(*source, "--boat", boat, "--record", folder)
        print(f"| {name} | {plain_fps:.1f} | {fps:.1f} | {1000 * (cpu_s - plain_s) / TIMED_FRAMES:.1f} |")

    for fps in (FPS, 2 * FPS):
        with MjpegCamera(fps) as camera:
            camera.jpeg = lambda number: jpegs[number % len(jpegs)]
            row(f"camera at {fps} frames/s", "--camera", camera.url)
    row("video file, unpaced", "--input", write_video(folder / "clip.mp4", 2 * pictures))
    size_bytes = sum(path.stat().st_size for path in trips_in(folder)[0].iterdir())
    print(f"\nSpace at {FPS} frames/s: {size_bytes / TIMED_FRAMES * FPS * 3600 / 1e9:.1f} GB an hour")


def print_replay(folder: Path, pictures: list[np.ndarray], boat_file: str) -> None:
    trip = record_live_trip(folder, list(map(encoded, pictures)), pictures[0].shape, PICTURES, boat_file)
    pairs = live_and_replayed(trip)
    same = sum(live["status"] == again["status"] for live, again in pairs)
    shares = range_differences(pairs)
    print(
        f"Replay: {same} of {len(pairs)} statuses are the same; of the scans' ranges, "
        f"{np.mean(shares <= 0.01):.1%} are within 1 % and {np.mean(shares <= 0.1):.1%} within 10 %"
    )


def print_review(folder: Path, pictures: list[np.ndarray]) -> None:
    """One minute with two stops and a blind spell is recorded, and repeated to make the hour."""

    def minute():
        for number in range(60 * FPS):
            time_s = number / FPS
            status = "dark" if 50 < time_s < 53 else "ok"
            buoy = (10, 3.0) if 10 < time_s % 20 < 14 else (10, 20.0)
            yield staged_report(time_s, status, buoy=buoy, north_m=time_s, frame_bgr=pictures[number % PICTURES])

    trip = record(folder, minute())
    originals = [(segment.video, records(segment.reports)) for segment in segments_of(trip)]
    for index in range(len(originals), 60 * len(originals)):
        minutes, part = divmod(index, len(originals))
        copy, (video, lines) = Segment(trip, index + 1), originals[part]
        os.link(video, copy.video)
        later = (line | {"time_s": line["time_s"] + 60 * minutes} for line in lines)
        copy.reports.write_text("".join(json.dumps(line) + "\n" for line in later))
    began_s, began_cpu_s = time.monotonic(), time.process_time()
    review([str(trip)])
    took_s, cpu_s = time.monotonic() - began_s, time.process_time() - began_cpu_s
    page_mb = (trip / "review.html").stat().st_size / 1e6
    print(f"Review of an hour: {took_s:.0f} s ({cpu_s:.0f} s of processor time), for a page of {page_mb:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--footage", type=Path, help="a video or a folder of frames, in place of the rendered demo")
    options = parser.parse_args()
    pictures = footage(options.footage)
    boat_file = BOAT_FILE if options.footage else boat_files(demo_boat(), "boat.toml")["boat.toml"].decode()
    with tempfile.TemporaryDirectory() as scratch:
        costs, replay, hour = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(3))
        print_costs(costs, pictures, boat_file)
        print_replay(replay, pictures, boat_file)
        print_review(hour, pictures)


if __name__ == "__main__":
    main()
