"""Errors in range and bearing on rendered scenes, tracking on a real river, and the time that both take.

python -m benchmarks.navigation [--engine FILE] [--data FOLDER]
"""

import argparse
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from rig.buoy_course import GRID_WH, RANGES_M, errors, rocking_course
from rig.flicker import tracking_figures
from rig.known_sea import BOAT, true_scene
from shorelinenet import Detector, Scene
from shorelinenet.commands import Parser, positive_int, run_command
from shorelinenet.core.images import list_images, read_image
from shorelinenet.navigation.navigator import Navigator


def update_ms(blobs: int) -> float:
    """The median CPU time of tracking and ranging, with the horizon fit, for that many specks that keep their place."""
    rng = np.random.default_rng(0)
    mask = np.ones(GRID_WH[::-1], np.uint8)
    mask[:90] = 2
    for place in rng.permutation(42 * 16)[:blobs]:
        mask[94 + 6 * (place // 42) :, 2 + 6 * (place % 42) :][:3, :3] = 0
    scene, navigator, spent_s = true_scene(mask), Navigator(BOAT), []
    for number in range(100):
        began_s = time.thread_time()
        navigator.update(scene, number / 30)
        spent_s.append(time.thread_time() - began_s)
    return 1000 * float(np.median(spent_s))


def print_table(header: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n| {header} |\n|{' --- |' * (header.count('|') + 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |")


def print_ranging(detector: Detector, count: int) -> None:
    readers: dict[str, Callable[[np.ndarray, np.ndarray], Scene]] = {
        "true": lambda _, mask: true_scene(mask),
        "true, on the network's grid": lambda _, mask: true_scene(mask, GRID_WH),
        "network": lambda frame, _: detector.detect(frame),
    }
    results = defaultdict(list)
    for frame, mask, attitude, placed in rocking_course(count):
        for name, read in readers.items():
            scene = read(frame, mask)
            results[name, "autopilot"] += errors(scene, attitude, placed)
            results[name, "horizon"] += errors(scene, None, placed)

    def summary(rows: np.ndarray) -> Iterator[str]:
        found = rows[~np.isnan(rows[:, 1])]
        yield f"{len(found)} of {len(rows)}"
        for values in (found[:, 1], *(found[found[:, 0] == range_m, 2] for range_m in RANGES_M), found[:, 3]):
            yield f"{np.median(values):.1f} / {values.max():.1f}" if len(values) else "-"

    at_ranges = " | ".join(f"Range at {range_m} m, %" for range_m in RANGES_M)
    print_table(
        f"Mask | Attitude from | Buoys found | Bearing, degrees | {at_ranges} | Scan, %",
        ([*key, *summary(np.array(rows))] for key, rows in results.items()),
    )


def benchmark(options: argparse.Namespace) -> int:
    cv2.setNumThreads(1)
    with Detector(options.engine, threads=1) as detector:
        print("Errors as median / worst.")
        print_ranging(detector, options.frames)
        if options.data:
            scenes = [detector.detect(read_image(path)) for path in list_images(Path(options.data, "river-sequence"))]
            print_table(
                "Played at, fps | Single-frame obstacles, raw | Tracked | Seen for 0.5 s | Of those, reported",
                ([fps, *tracking_figures(scenes, fps)] for fps in (10, 30)),
            )
        else:
            print("\nNo tracking figures: give --data, or set SHORELINE_DATA to the folder that holds river-sequence.")
    print_table("Obstacles | Tracking and ranging, CPU ms", ([blobs, f"{update_ms(blobs):.1f}"] for blobs in (5, 300)))
    return 0


if __name__ == "__main__":
    parser = Parser(description=__doc__.splitlines()[0])
    parser.add_argument("--engine", type=Path, help="a model file (default: the bundled model)")
    parser.add_argument("--data", default=os.environ.get("SHORELINE_DATA"), help="the folder that holds river-sequence")
    parser.add_argument("--frames", type=positive_int, default=60, help="rendered frames (default: 60)")
    raise SystemExit(run_command(parser, benchmark, None))
