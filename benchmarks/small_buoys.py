"""How often a disc 8 pixels wide, drawn on the open water of validation frames, is found.

python -m benchmarks.small_buoys DATA_SET... [--engine FILE]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from shorelinenet import OBSTACLE, WATER, Detector
from shorelinenet.core.images import read_image
from shorelinenet.sources.sampling import spread
from shorelinenet_train.data.datasets import open_data_set

COLOURS_BGR = {
    "red": (40, 40, 200),
    "orange": (30, 120, 240),
    "yellow": (40, 210, 230),
    "green": (60, 150, 40),
    "blue": (170, 70, 30),
    "white": (235, 235, 235),
    "black": (25, 25, 25),
    "skin": (120, 150, 200),
}
FRAMES_PER_SET = 40


def found_percent(detector: Detector, root: Path) -> list[int]:
    samples, rng = open_data_set(root).val, np.random.default_rng(0)
    found = []
    for index in spread(len(samples), FRAMES_PER_SET):
        frame, label = read_image(samples[index].image_path), samples[index].read_label()
        open_water = cv2.erode((label == WATER).view(np.uint8), np.ones((21, 21), np.uint8), borderValue=0)
        y, x = rng.choice(np.argwhere(open_water)) + 0.5
        rows, columns = np.indices(label.shape)
        cover = np.clip(4 * label.shape[1] / 512 + 0.5 - np.hypot(rows - y, columns - x), 0, 1)[..., None]
        pictures = ((frame + cover * (np.array(bgr) - frame)).astype(np.uint8) for bgr in COLOURS_BGR.values())
        found.append([(detector.detect(p).mask[cover[..., 0] > 0.5] == OBSTACLE).mean() >= 0.5 for p in pictures])
    return np.rint(100 * np.mean(found, axis=0)).astype(int).tolist()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--engine", type=Path)
    options = parser.parse_args()
    with Detector(options.engine) as opened:
        print("| Found, % |", " | ".join(COLOURS_BGR), "|\n|" + " --- |" * (len(COLOURS_BGR) + 1))
        for data_root in options.data:
            print(f"| {data_root.name} |", " | ".join(map(str, found_percent(opened, data_root))), "|")
