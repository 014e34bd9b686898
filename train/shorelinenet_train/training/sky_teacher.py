"""Teachers that tell sky from land where a water-only label does not."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from huggingface_hub import hf_hub_download
from keras import ops
from safetensors.numpy import load_file
from tqdm import tqdm

from shorelinenet.core.images import read_image
from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet.core.resize import network_input
from shorelinenet_train.data.datasets import Sample
from shorelinenet_train.data.labels import NOT_WATER
from shorelinenet_train.models.mobilenet import IMAGENET_MEAN, IMAGENET_STD

# From a BGR frame to a map, of any size, of the chance that a pixel is sky if it is not water.
SkyTeacher = Callable[[np.ndarray], np.ndarray]

DINO_REPO = "facebook/dinov2-small"
_PATCH_PX, _GRID_WH, _WIDTH, _HEADS, _DEPTH = 14, (24, 16), 384, 6, 12
_PROBE_FRAMES = 100
_SURE = 0.75


class _Dino:
    """DINOv2's patch features."""

    def __init__(self) -> None:
        weights = load_file(hf_hub_download(DINO_REPO, "model.safetensors"))
        positions = weights["embeddings.position_embeddings"][0]
        grid = ops.image.resize(positions[1:].reshape(37, 37, _WIDTH), _GRID_WH[::-1], "bicubic")
        self._positions = ops.reshape(grid, (-1, _WIDTH))
        self._class_token = weights["embeddings.cls_token"][0] + positions[:1]
        self._weights = {name: ops.convert_to_tensor(w.reshape(len(w), -1).T) for name, w in weights.items()}

    def _linear(self, x: np.ndarray, name: str) -> np.ndarray:
        return ops.matmul(x, self._weights[f"{name}.weight"]) + self._weights[f"{name}.bias"]

    def _norm(self, x: np.ndarray, name: str) -> np.ndarray:
        mean, variance = ops.moments(x, [-1], keepdims=True)
        return (x - mean) * ops.rsqrt(variance + 1e-6) * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]

    def __call__(self, frame_bgr: np.ndarray) -> np.ndarray:
        columns, rows = _GRID_WH
        rgb = (network_input(frame_bgr, (columns * _PATCH_PX, rows * _PATCH_PX)) - IMAGENET_MEAN) / IMAGENET_STD
        patches = rgb.reshape(rows, _PATCH_PX, columns, _PATCH_PX, 3).transpose(0, 2, 4, 1, 3)
        x = self._linear(patches.reshape(rows * columns, -1), "embeddings.patch_embeddings.projection")
        x = ops.concatenate([self._class_token, x + self._positions])
        for layer in (f"encoder.layer.{index}" for index in range(_DEPTH)):
            normed = self._norm(x, f"{layer}.norm1")
            parts = (self._linear(normed, f"{layer}.attention.attention.{p}") for p in ("query", "key", "value"))
            attended = ops.dot_product_attention(*(ops.reshape(p, (1, -1, _HEADS, _WIDTH // _HEADS)) for p in parts))
            mixed = self._linear(ops.reshape(attended, (-1, _WIDTH)), f"{layer}.attention.output.dense")
            x = x + mixed * self._weights[f"{layer}.layer_scale1.lambda1"]
            hidden = ops.gelu(self._linear(self._norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
            x = x + self._linear(hidden, f"{layer}.mlp.fc2") * self._weights[f"{layer}.layer_scale2.lambda1"]
        return ops.convert_to_numpy(self._norm(x, "layernorm"))[1:]


def dino_teacher(three_class: Sequence[Sample]) -> SkyTeacher:
    """A linear probe on DINOv2, fitted to frames whose labels do tell sky from land."""
    dino = _Dino()
    features, sky_shares = [], []
    for sample in tqdm(three_class[:: max(1, len(three_class) // _PROBE_FRAMES)], "fitting the sky teacher"):
        label = sample.read_label()
        sky, land = (
            cv2.resize((label == value).astype(np.float32), _GRID_WH, interpolation=cv2.INTER_AREA).ravel()
            for value in (SKY, OBSTACLE)
        )
        dry = sky + land > 0.7
        features.append(dino(read_image(sample.image_path))[dry])
        sky_shares.append(sky[dry] / (sky + land)[dry])
    x, y = np.concatenate(features).astype(np.float64), np.concatenate(sky_shares) - 0.5
    probe = np.linalg.solve(x.T @ x + len(x) * np.eye(_WIDTH), x.T @ y)
    return lambda frame_bgr: np.clip(dino(frame_bgr) @ probe + 0.5, 0, 1).reshape(_GRID_WH[::-1]).astype(np.float32)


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
