"""The frames that speed is measured on."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.core.images import list_images, read_image
from shorelinenet.synthetic import demo_frames

DATA = Path(os.environ["SHORELINE_DATA"]) if os.environ.get("SHORELINE_DATA") else None
SEQUENCE_NAME = "river" if DATA else "rendered bay"
SEQUENCE_FRAMES = 80


def sequence(size_wh: tuple[int, int], count: int = SEQUENCE_FRAMES) -> Iterator[np.ndarray]:
    """Consecutive frames: a river with moored boats, which has more edges and boxes than most water."""
    frames = map(read_image, list_images(DATA / "river-sequence")) if DATA else demo_frames()
    return (cv2.resize(frame, size_wh) for frame in itertools.islice(frames, count))


def coast(size_wh: tuple[int, int]) -> Iterator[np.ndarray]:
    """Every third of MaSTr1325's validation frames."""
    assert DATA
    names = set((DATA / "mastr1325/val.txt").read_text().split()[::3])
    paths = (path for path in list_images(DATA / "mastr1325/images") if path.stem in names)
    return (cv2.resize(read_image(path), size_wh) for path in paths)


def buoy_field(size_wh: tuple[int, int]) -> Iterator[np.ndarray]:
    """The rendered bay with 320 discs on its water, none of which touch."""
    rng, (width, height) = np.random.default_rng(0), size_wh
    places = list(itertools.product(np.linspace(0.02, 0.98, 32), np.linspace(0.56, 0.98, 10)))
    discs = [(int(x * width), int(y * height), rng.permutation([20, 90, 250]).tolist()) for x, y in places]
    for rendered in itertools.islice(demo_frames(), 20):
        frame = cv2.resize(rendered, size_wh)
        for x, y, colour in discs:
            cv2.circle(frame, (x, y), width // 200, colour, cv2.FILLED, cv2.LINE_AA)
        yield frame
