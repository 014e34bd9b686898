"""Errors in range and bearing on rendered scenes, tracking on a real river, and the time that both take.

python benchmarks/navigation.py [--engine FILE] [--data FOLDER]
"""

import argparse
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from shorelinenet import Detector, Obstacle, Scene
from shorelinenet.boat import Boat
from shorelinenet.commands import Parser, positive_int, run_command
from shorelinenet.geometry import Attitude, Camera
from shorelinenet.images import list_images, read_image
from shorelinenet.lens import Lens
from shorelinenet.navigator import Navigator
from shorelinenet.synthetic import craft, nature
from shorelinenet.synthetic.renderer import Card, Renderer, Sprite
from shorelinenet.synthetic.scenes import rocking
from shorelinenet.synthetic.truth import true_scene

BOAT = Boat(Camera(Lens.from_hfov(90), height_m=1.0))
SIZE_WH = 1280, 720
GRID_WH = 256, 192
RANGES_M = 5, 10, 15, 20
SAME_OBJECT_IOU = 0.3

Placed = list[tuple[float, float]]  # the true bearing in degrees and range in metres of each buoy


def rocking_course(count: int, boat: Boat = BOAT) -> Iterator[tuple[np.ndarray, np.ndarray, Attitude, Placed]]:
    """Four buoys, placed anew in each frame, from a boat that rocks through 10 degrees of roll and 5 of pitch."""
    rng = np.random.default_rng(0)
    renderer = Renderer(boat.camera, SIZE_WH, nature.Weather(), rng)
    buoys = [
        (Sprite(craft.channel_buoy(craft.RED)), 1.3),
        (Sprite(craft.channel_buoy(craft.GREEN)), 1.3),
        (Sprite(craft.ball_buoy(craft.ORANGE)), 0.5),
        (Sprite(craft.ball_buoy(craft.WHITE)), 0.5),
    ]
    for time_s in 0.37 * np.arange(count):
        bearings_deg = rng.permutation([-32, -11, 11, 32]) + rng.uniform(-4, 4, 4)
        placed = list(zip(bearings_deg.tolist(), rng.permutation(RANGES_M).tolist(), strict=True))
        cards = [Card.facing(sprite, *place, tall_m) for (sprite, tall_m), place in zip(buoys, placed, strict=True)]
        attitude = rocking(time_s, 10, 5)
        yield *renderer.render(cards, attitude, time_s), attitude, placed


def errors(scene: Scene, attitude: Attitude | None, placed: Placed, boat: Boat = BOAT) -> list[tuple[float, ...]]:
    """For each buoy: its range, the bearing's error in degrees, and the box's and the scan's range errors in %.

    An obstacle within 3 degrees counts as the buoy, however wrong its range. With none, the errors are NaN.
    """
    obstacles, scan = Navigator(boat, False, lambda _: attitude).update(scene, 0, 0)
    assert scan
    rows = []
    for bearing_deg, range_m in placed:
        near = [(o.range_m or math.inf, o.bearing_deg) for o in obstacles if abs(o.bearing_deg - bearing_deg) <= 3]
        seen_m, seen_deg = min(near, default=(math.nan, math.nan))
        scanned_m = np.min(scan.ranges_m[np.abs(scan.bearings_deg - bearing_deg) <= 1])
        rows.append((range_m, abs(seen_deg - bearing_deg), *(100 * abs(m / range_m - 1) for m in (seen_m, scanned_m))))
    return rows


def overlaps(obstacle: Obstacle, others: list[Obstacle]) -> np.ndarray:
    """Intersection over union."""
    box, boxes = np.array(obstacle.box_xyxy), np.array([other.box_xyxy for other in others]).reshape(-1, 4)
    shared = np.maximum(np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2]), 0).prod(axis=1)
    return shared / (np.prod(box[2:] - box[:2]) + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) - shared)


def chains(frames: list[list[Obstacle]]) -> list[list[tuple[int, Obstacle]]]:
    """Boxes linked from frame to frame by overlap alone, without the tracker's ids."""
    found: list[list[tuple[int, Obstacle]]] = []
    for number, obstacles in enumerate(frames):
        running = [chain for chain in found if chain[-1][0] == number - 1]
        for obstacle in obstacles:
            fits = overlaps(obstacle, [chain[-1][1] for chain in running])
            if fits.max(initial=0) >= SAME_OBJECT_IOU:
                running.pop(int(fits.argmax())).append((number, obstacle))
            else:
                found.append([(number, obstacle)])
    return found


def single_frame_count(frames: list[list[Obstacle]]) -> int:
    """Boxes that are not matched in the frame before or in the frame after."""
    return sum(
        overlaps(obstacle, before + after).max(initial=0) < SAME_OBJECT_IOU
        for before, obstacles, after in zip(frames, frames[1:], frames[2:], strict=False)
        for obstacle in obstacles
    )


def tracking_figures(scenes: list[Scene], fps: float) -> tuple[int, int, int, int]:
    """Single-frame obstacles raw and tracked; those that the detector sees for 0.5 s, and how many are reported."""
    navigator = Navigator(None)
    raw = [scene.obstacles for scene in scenes]
    tracked = [navigator.update(scene, number / fps)[0] for number, scene in enumerate(scenes)]
    lasting = [chain for chain in chains(raw) if len(chain) >= 0.5 * fps]
    reported = sum(any(overlaps(o, tracked[n]).max(initial=0) >= 0.9 for n, o in chain) for chain in lasting)
    return single_frame_count(raw), single_frame_count(tracked), len(lasting), reported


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
