"""Teachers that tell sky from land where a water-only label does not."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from tqdm import tqdm

from shorelinenet.core.images import read_image
from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet.core.resize import network_input
from shorelinenet.inference.large import dino
from shorelinenet_train.data.datasets import Sample
from shorelinenet_train.data.labels import NOT_WATER

# From a BGR frame to a map, of any size, of the chance that a pixel is sky if it is not water.
SkyTeacher = Callable[[np.ndarray], np.ndarray]

_PROBE_REPO = "facebook/dinov2-small"  # a quarter of the large model's encoder, and enough for this
_GRID_WH = (24, 16)
_PROBE_FRAMES = 100
_SURE = 0.75


def dino_teacher(three_class: Sequence[Sample]) -> SkyTeacher:
    """A linear probe on DINOv2, fitted to frames whose labels do tell sky from land."""
    input_wh = (_GRID_WH[0] * dino.CELL_PX, _GRID_WH[1] * dino.CELL_PX)
    encoder = dino.Encoder(input_wh, _PROBE_REPO)

    def encoded(frame_bgr: np.ndarray) -> np.ndarray:
        return encoder.features(network_input(frame_bgr, input_wh))

    features, sky_shares = [], []
    for sample in tqdm(three_class[:: max(1, len(three_class) // _PROBE_FRAMES)], "fitting the sky teacher"):
        label = sample.read_label()
        sky, land = (
            cv2.resize((label == value).astype(np.float32), _GRID_WH, interpolation=cv2.INTER_AREA)
            for value in (SKY, OBSTACLE)
        )
        dry = sky + land > 0.7
        features.append(encoded(read_image(sample.image_path))[dry])
        sky_shares.append(sky[dry] / (sky + land)[dry])
    x, y = np.concatenate(features).astype(np.float64), np.concatenate(sky_shares) - 0.5
    probe = np.linalg.solve(x.T @ x + len(x) * np.eye(x.shape[1]), x.T @ y)
    return lambda frame_bgr: np.clip(encoded(frame_bgr) @ probe + 0.5, 0, 1).astype(np.float32)


def split_not_water(label: np.ndarray, frame_bgr: np.ndarray, teacher: SkyTeacher) -> np.ndarray:
    """The label with sky and land filled in where the teacher is sure."""
    sky = _follow_edges(cv2.resize(teacher(frame_bgr), label.shape[::-1]), frame_bgr)
    dry = label == NOT_WATER
    return _settle(label, frame_bgr[..., 0], dry & (sky > _SURE), dry & (sky < 1 - _SURE))


def _settle(label: np.ndarray, blue: np.ndarray, sky: np.ndarray, land: np.ndarray) -> np.ndarray:
    """Teachers waver on trees that they have not met. What is much darker than the sky, or under water, is land."""
    under_water = np.maximum.accumulate(label == WATER, axis=0)
    sky = sky & ~under_water
    sky_blue = np.percentile(blue[sky], 75) if sky.any() else 255
    settled = label.copy()
    settled[(label == NOT_WATER) & ~sky & (land | under_water | (blue < 0.8 * sky_blue))] = OBSTACLE
    settled[sky & (blue > 0.65 * sky_blue)] = SKY
    return settled


def _follow_edges(coarse: np.ndarray, frame_bgr: np.ndarray) -> np.ndarray:
    """A guided filter on the blue channel, where sky and land differ most."""
    guide = frame_bgr[..., 0].astype(np.float32) / 255
    window = (max(guide.shape) // 12,) * 2
    mean_guide, mean_coarse = cv2.blur(guide, window), cv2.blur(coarse, window)
    variance = cv2.blur(guide * guide, window) - mean_guide**2
    slope = (cv2.blur(guide * coarse, window) - mean_guide * mean_coarse) / (variance + 1e-3)
    return cv2.blur(slope, window) * guide + cv2.blur(mean_coarse - slope * mean_guide, window)
