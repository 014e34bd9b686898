"""From footage to a tuned, exported model: how long it takes, what it gains, and what it forgets.

It labels the first half of a place's footage, tunes on that, and scores the second half and MaSTr1325.

    python -m benchmarks.tuning DATA river
    python -m benchmarks.tuning DATA sea --init OLD/model.keras --engine OLD/model.tflite
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from shorelinenet import OBSTACLE, WATER, Detector
from shorelinenet.core.images import list_images, read_image
from shorelinenet.sources.files import open_input
from shorelinenet_train.data.datasets import open_data_set
from shorelinenet_train.evaluation.scoring import evaluate

RIVER, SEA = "dasha-river", "clips/rough-sea.avi"


def sea_frames(data: Path) -> list[np.ndarray]:
    with open_input(data / SEA) as source:
        return [frame.bgr for frame in source.frames() if frame.bgr is not None]


def write_first_half(data: Path, place: str, folder: Path) -> None:
    """Pictures alone: the river's masks stay behind."""
    folder.mkdir()
    if place == "river":
        paths = list_images(data / RIVER / "images")
        for path in paths[: len(paths) // 2]:
            shutil.copy(path, folder)
    else:
        frames = sea_frames(data)
        for number, frame_bgr in enumerate(frames[: len(frames) // 2]):
            cv2.imwrite(str(folder / f"{number}.png"), frame_bgr)


def run_timed(name: str, *arguments: object) -> None:
    def cpu_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started_s, started_cpu_s = time.monotonic(), cpu_s()
    subprocess.run([Path(sys.executable).with_name(name), *map(str, arguments)], check=True)
    print(f"{name}: {time.monotonic() - started_s:.0f} s, {cpu_s() - started_cpu_s:.0f} s of CPU")


def score_river(detector: Detector, data: Path) -> str:
    paths = list_images(data / RIVER / "images")
    samples = {sample.image_path: sample for sample in open_data_set(data / RIVER).val}
    second_half = paths[len(paths) // 2 :]
    seen = np.array([detector.detect(read_image(path)).mask == WATER for path in second_half])
    labelled = np.array([samples[path].read_label() == WATER for path in second_half])
    water_iou = (seen & labelled).sum() / (seen | labelled).sum()
    return f"{100 * np.mean(seen != labelled):.2f} % of pixels wrong, water IoU {100 * water_iou:.2f}"


def score_sea(detector: Detector, data: Path) -> str:
    """The clip has no masks, but shows only water and sky, so whatever is called an obstacle is wrong."""
    frames = sea_frames(data)
    scenes = [detector.detect(frame_bgr) for frame_bgr in frames[len(frames) // 2 :]]
    wrong_share = np.mean([np.mean(scene.mask == OBSTACLE) for scene in scenes])
    return f"{100 * wrong_share:.2f} % of pixels wrong, {np.mean([len(s.obstacles) for s in scenes]):.2f} boxes a frame"


def print_scores(title: str, model: Path | None, data: Path, place: str) -> None:
    with Detector(model) as detector:
        own = score_river(detector, data) if place == "river" else score_sea(detector, data)
        other = evaluate(detector, open_data_set(data / "mastr1325").val)
    print(f"{title}: {own}; MaSTr1325 obstacle F1 {other['obstacle_f1']:.1f}, mIoU {other['miou']:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help=f"the folder that holds mastr1325, {RIVER} and {SEA}")
    parser.add_argument("place", choices=("river", "sea"))
    parser.add_argument("--init", default="bundled", help="the model to start from")
    parser.add_argument("--engine", type=Path, help="that model as exported (default: the bundled one)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        footage, labelled, run = (Path(scratch, name) for name in ("footage", options.place, "run"))
        write_first_half(options.data, options.place, footage)
        against = ["--against", options.engine] if options.engine else []
        run_timed("shoreline-label", footage, "--out", labelled, *against)
        run_timed("shoreline-train", "--data", labelled, "--init", options.init, "--out", run)
        export = ["--model", run / "model.keras", "--calibration", labelled / "images", "--out", run]
        run_timed("shoreline-export", "--target", "tflite", *export)
        print_scores("before", options.engine, options.data, options.place)
        print_scores("after", run / "model.tflite", options.data, options.place)


if __name__ == "__main__":
    main()
