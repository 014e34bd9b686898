"""Is a spoiled picture ever read as free water, and is a good one ever distrusted?

python -m benchmarks.seeing [--data FOLDER] [--frames N] [--engine FILE]
"""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from rig import spoiling
from rig.known_sea import BOAT, true_scene
from shorelinenet import Detector, Perception, Report, Scene
from shorelinenet.commands import Parser, positive_int, run_command
from shorelinenet.core.frame import Frame
from shorelinenet.core.images import read_image
from shorelinenet.geometry.attitude import LEVEL
from shorelinenet.geometry.pose import BoatState
from shorelinenet.navigation.navigator import Navigator
from shorelinenet.perception.health import HealthCheck
from shorelinenet.sources.files import open_input

DANGER_M, FREE_M = 6, 10
AHEAD_DEG = 20
LIVE_FPS, LIVE_WITHIN_S, LIVE_TRIALS = 10, 0.5, 4
LABELLED_SETS = "mastr1325", "usvinland", "dasha-river"
SEQUENCES = "river-sequence", "clips/rough-sea.avi", "clips/hazy-sea.mp4"
STATES = BoatState(), BoatState(LEVEL)

Danger = tuple[np.ndarray, np.ndarray, np.ndarray]  # a frame, its true mask, and the bearings that are not safe


def validation_frames(folder: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """With their masks. In a water-only one, all the rest counts as obstacle."""
    for name in (Path(line).stem for line in (folder / "val.txt").read_text().split()):
        mask_path = next(path for end in ("m.png", ".png") if (path := folder / "masks" / (name + end)).exists())
        mask = cv2.imread(str(mask_path), cv2.IMREAD_GRAYSCALE)
        yield read_image(next((folder / "images").glob(f"{name}.*"))), np.where(mask > 2, 0, mask).astype(np.uint8)


def dangers(data: Path, count: int) -> list[Danger]:
    """Up to `count` frames whose labels put three degrees or more of something within 6 m, near the bow's line."""
    found = []
    for name in LABELLED_SETS:
        for bgr, mask in validation_frames(data / name):
            scene, navigator = true_scene(mask, (256, 192)), Navigator(BOAT, track=False)
            level, own = (navigator.update(scene, 0, attitude)[1] for attitude in (LEVEL, None))
            # The cameras' true pitch is unknown, and a low horizon must not pass for a near shore.
            unsafe = (np.maximum(level.ranges_m, own.ranges_m) <= DANGER_M) & (own.bounds_m()[1] <= FREE_M)
            unsafe &= np.abs(level.bearings_deg) <= AHEAD_DEG
            if unsafe.sum() >= 3:
                found.append((bgr, mask, unsafe))
    print(f"{len(found)} validation frames hold danger; {min(count, len(found))} are used.")
    return [found[n] for n in np.linspace(0, len(found) - 1, min(count, len(found))).round().astype(int)]


def reads_free(report: Report, unsafe: np.ndarray) -> bool:
    """An autopilot takes an unknown bearing for a free one."""
    return report.status == "ok" and not (report.scan.ranges_m[unsafe] <= FREE_M).any()


def judged(perception: Perception, bgr: np.ndarray, scene: Scene, state: BoatState, time_s: float = 0.0) -> Report:
    return perception.report_on(Frame(bgr, time_s, ""), state, scene)


def free_counts(still: Perception, frames: list[Danger], spoil) -> np.ndarray:
    """How many spoiled frames read as free, without and with a level autopilot."""
    counts, rng = np.zeros(2, int), np.random.default_rng(0)
    for bgr, mask, unsafe in frames:
        spoiled = spoil(bgr, mask, rng)
        scene = still.detector.detect(spoiled)
        counts += [reads_free(judged(still, spoiled, scene, state), unsafe) for state in STATES]
    return counts


def live_free_count(detector: Detector, frames: list[Danger], spoil) -> int:
    """In how many trials the scan reads as free half a second after the camera, with its noise, is spoiled."""
    count, rng = 0, np.random.default_rng(0)
    for bgr, mask, unsafe in frames:
        live, spoiled = Perception(detector.backend, boat=BOAT), spoil(bgr, mask, rng)
        pictures = [bgr] * 3 + [spoiled] * (1 + round(LIVE_WITHIN_S * LIVE_FPS))
        for number, picture in enumerate(pictures):
            noisy = cv2.add(picture, rng.integers(0, 3, picture.shape, np.uint8))
            report = live.update(noisy, number / LIVE_FPS, LEVEL)
        count += reads_free(report, unsafe)
    return count


def print_spoiled(still: Perception, frames: list[Danger]) -> None:
    print(f"\n| Spoiled by | Free, of {len(frames)} | With a level autopilot | Live, of {LIVE_TRIALS} |")
    print("| --- | --- | --- | --- |")
    trials = frames[:: max(len(frames) // LIVE_TRIALS, 1)][:LIVE_TRIALS]
    print("| nothing | {} | {} | |".format(*free_counts(still, frames, lambda bgr, *_: bgr)))
    for title, ways in (("All of the above", spoiling.WAYS), ("These three", spoiling.LATER_WAYS)):
        totals = np.zeros(3)
        for spoil in ways:
            counts = [*free_counts(still, frames, spoil), live_free_count(still.detector, trials, spoil)]
            totals += counts
            print("| {} | {} | {} | {} |".format(spoil.__name__.replace("_", " "), *counts), flush=True)
        shares = totals / max(len(ways), 1) / (len(frames), len(frames), len(trials))
        print("| **{}** | {:.1%} | {:.1%} | {:.1%} |".format(title, *shares))


def print_good(still: Perception, data: Path) -> None:
    print("\n| Good frames | Frames | Distrusted |\n| --- | --- | --- |")
    for name in LABELLED_SETS + SEQUENCES:
        if name in SEQUENCES:
            live = Perception(still.detector.backend, boat=BOAT)
            with open_input(data / name) as source:
                fps = source.own_fps or LIVE_FPS
                statuses = [live.update(frame.bgr, number / fps).status for number, frame in enumerate(source.frames())]
        else:
            statuses = [still.update(bgr, 0).status for bgr, _ in validation_frames(data / name)]
        faults = [str(status) for status in statuses if status != "ok"]
        print(f"| {name} | {len(statuses)} | {len(faults)} {', '.join(sorted(set(faults)))} |", flush=True)


def print_cost(detector: Detector, data: Path) -> None:
    with open_input(data / SEQUENCES[0]) as source:
        frames = [cv2.resize(frame.bgr, (1280, 720)) for frame in source.frames()]
    live, health, spent_s = Perception(detector.backend, boat=BOAT), HealthCheck(True, BOAT), np.zeros(2)
    for number, bgr in enumerate(frames):
        began_s = time.thread_time()
        scene = live.update(bgr, number / 30).scene
        between_s = time.thread_time()
        health.fault(frames[number - 40], number / 30, scene)  # another frame, since this one is now in the cache
        spent_s += between_s - began_s, time.thread_time() - between_s
    whole_ms, checks_ms = 1000 * spent_s / len(frames)
    print(f"\nAt 1280x720, a frame takes {whole_ms:.2f} ms of CPU, of which the picture's checks take {checks_ms:.2f}.")


def benchmark(options: argparse.Namespace) -> int:
    cv2.setNumThreads(1)
    with Perception(options.engine, boat=BOAT, threads=1, sequence=False) as still:
        print_spoiled(still, dangers(options.data, options.frames))
        print_good(still, options.data)
        print_cost(still.detector, options.data)
    return 0


if __name__ == "__main__":
    parser = Parser(description=__doc__.splitlines()[0])
    parser.add_argument("--engine", type=Path, help="a model file (default: the bundled model)")
    parser.add_argument("--data", type=Path, default=os.environ.get("SHORELINE_DATA", "."), help="holds the data sets")
    parser.add_argument("--frames", type=positive_int, default=200, help="with danger, at most (default: 200)")
    raise SystemExit(run_command(parser, benchmark, None))
