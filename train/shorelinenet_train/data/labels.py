"""What a label's values mean, and what the scoring rules see in a label."""

import hashlib

import cv2
import numpy as np

from shorelinenet.core.model_format import OBSTACLE, SKY, WATER

NOT_WATER = 3  # obstacle or sky: all that a water-only label says, and all that a model may be sure of
IGNORE = 4  # unsure: neither taught nor scored
OBJECT = 5  # in training only: an obstacle that floats on its own
UNPAINTED = 6  # while a set is read only: what a labelling tool left as background

OBJECT_AREA_PX = (4, 2000)
MARGIN_KERNEL = np.ones((9, 9), np.uint8)

# Obstacle, water and sky, as the public benchmarks colour them.
LARS_RGB = ((247, 195, 37), (41, 167, 224), (90, 75, 164))
MODD_RGB = ((0, 0, 0), (255, 0, 0), (0, 255, 0))
# The colours of the masks that shoreline-label writes, from OBSTACLE to IGNORE.
OWN_RGB = (*LARS_RGB, (230, 90, 160), (0, 0, 0))


def values_in(mask: np.ndarray) -> set[int]:
    return set(np.flatnonzero(cv2.calcHist([mask], [0], None, [256], [0, 256])).tolist())


def digest(*parts: bytes | np.ndarray) -> str:
    """A short name for some content, the same on every machine."""
    return hashlib.sha256(b"".join(bytes(part) for part in parts)).hexdigest()[:16]


def nearest_class(label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The label with each ignored pixel given its nearest class, and the distance to that class in pixels."""
    ignored = label == IGNORE
    if ignored.all() or not ignored.any():
        return label.copy(), np.zeros(label.shape, np.float32)
    distance_px, nearest = cv2.distanceTransformWithLabels(
        ignored.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return label[~ignored][nearest - 1], distance_px


def find_objects(label: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows and columns of each small obstacle that has more water than sky around it."""
    _, components, stats, _ = cv2.connectedComponentsWithStats((label == OBSTACLE).view(np.uint8))
    objects = []
    for index, (x, y, width, height, area_px) in enumerate(stats[1:], 1):
        if not OBJECT_AREA_PX[0] <= area_px <= OBJECT_AREA_PX[1]:
            continue
        top, left = max(y - 4, 0), max(x - 4, 0)
        window = np.s_[top : y + height + 4, left : x + width + 4]
        inside = components[window] == index
        around = label[window][cv2.dilate(inside.view(np.uint8), MARGIN_KERNEL) > 0]
        if (around == WATER).sum() > (around == SKY).sum():
            rows, columns = np.nonzero(inside)
            objects.append((rows + top, columns + left))
    return objects
