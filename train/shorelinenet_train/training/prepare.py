"""Training frames, shrunk and labelled once, so that each pass only has to augment them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.images import read_image
from shorelinenet.core.model_format import OBSTACLE, SKY
from shorelinenet.core.resize import resize_frame
from shorelinenet_train.data.datasets import Sample
from shorelinenet_train.data.labels import IGNORE, NOT_WATER, OBJECT, find_objects, nearest_class
from shorelinenet_train.training.sky_teacher import SkyTeacher, split_not_water

_MAX_SIDE_PX = 768
_BOUNDARY_BAND_PX = 2
_JPEG_OPTIONS = (cv2.IMWRITE_JPEG_QUALITY, 98)


@dataclass(frozen=True)
class Prepared:
    """A training frame and its label, on disk."""

    image_path: Path
    label_path: Path
    weight: float = 1.0  # how often it is drawn, against the other frames of the run

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        label = cv2.imdecode(np.fromfile(self.label_path, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert label is not None
        return read_image(self.image_path), label

    def write(self, pair: tuple[np.ndarray, np.ndarray]) -> None:
        cv2.imencode(".jpg", pair[0], _JPEG_OPTIONS)[1].tofile(self.image_path)
        cv2.imencode(".png", pair[1])[1].tofile(self.label_path)


def prepare(samples: Sequence[Sample], cache_dir: Path, make_teacher: Callable[[], SkyTeacher]) -> list[Prepared]:
    """Fill `cache_dir` from `samples`. A frame is done again only if its picture or label has changed.

    `make_teacher` is called at most once, and only if a label cannot tell sky from land.
    """
    cache_dir.mkdir(parents=True, exist_ok=True)
    make_teacher = cache(make_teacher)
    prepared = []
    for sample in tqdm(samples, "preparing frames", disable=None):
        label_path = cache_dir / f"{sample.fingerprint}.png"
        shrunk_path = label_path.with_suffix(".jpg")
        if not label_path.exists():
            frame_bgr, label = read_image(sample.image_path), sample.read_label()
            if (scale := _MAX_SIDE_PX / max(label.shape)) < 1:
                size_wh = (max(1, round(label.shape[1] * scale)), max(1, round(label.shape[0] * scale)))
                frame_bgr = resize_frame(frame_bgr, size_wh)
                label = cv2.resize(label, size_wh, interpolation=cv2.INTER_NEAREST_EXACT)
                cv2.imencode(".jpg", frame_bgr, _JPEG_OPTIONS)[1].tofile(shrunk_path)
            objects = find_objects(np.where(label == NOT_WATER, OBSTACLE, label))
            if sample.water_only:
                label = split_not_water(label, frame_bgr, make_teacher())
            with replacing(label_path) as scratch:
                cv2.imencode(".png", _training_label(label, objects))[1].tofile(scratch)
        prepared.append(Prepared(shrunk_path if shrunk_path.exists() else sample.image_path, label_path))
    return prepared


def _training_label(label: np.ndarray, object_pixels: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Close the thin ignored bands along boundaries, and mark objects, which own the band around them."""
    nearest, distance_px = nearest_class(label)
    closed = np.where(distance_px <= _BOUNDARY_BAND_PX, nearest, IGNORE).astype(np.uint8)
    objects = np.zeros_like(label)
    for pixels in object_pixels:
        objects[pixels] = 1
    band = (cv2.dilate(objects, np.ones((3, 3), np.uint8)) > 0) & (label == IGNORE) & (closed != SKY)
    closed[band | (objects > 0)] = OBJECT
    return closed
