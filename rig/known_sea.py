"""Scenes of known geometry, worked out without the project's own camera model."""

import math

import cv2
import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.core.model_format import CLASS_COUNT
from shorelinenet.geometry.lens import Lens
from shorelinenet.geometry.mounted_camera import MountedCamera
from shorelinenet.scene.extraction import extract_scene

WIDTH, HEIGHT, FOCAL_PX = 512, 384, 256
BOAT = Boat(MountedCamera(Lens.from_hfov(90), 1.0))


def sea(buoys=(), roll_deg=0.0, pitch_deg=0.0, bank_m=None, buoy_width_m=0.5):
    """The mask seen from 1 m up: buoys 0.6 m tall at (bearing, range), and a bank 3 m tall across the bow."""
    right = (np.arange(WIDTH, dtype=np.float32) + 0.5 - WIDTH / 2)[None] / FOCAL_PX
    down = (np.arange(HEIGHT, dtype=np.float32) + 0.5 - HEIGHT / 2)[:, None] / FOCAL_PX
    roll, pitch = math.radians(roll_deg), math.radians(pitch_deg)
    # With starboard down, the right of the picture looks lower. With the bow up, all of it looks higher.
    right, down = right * math.cos(roll) - down * math.sin(roll), right * math.sin(roll) + down * math.cos(roll)
    ahead, down = math.cos(pitch) + down * math.sin(pitch), down * math.cos(pitch) - math.sin(pitch)
    mask = np.where(down > 0, 1, 2).astype(np.uint8)
    if bank_m:
        mask[np.abs(bank_m * down / ahead + 0.5) < 1.5] = 0
    bearings_deg, dips = np.degrees(np.arctan2(right, ahead)), down / np.hypot(ahead, right)
    for bearing_deg, range_m in buoys:
        across = np.abs(bearings_deg - bearing_deg) < math.degrees(buoy_width_m / 2 / range_m)
        mask[across & (np.abs(range_m * dips - 0.7) < 0.3)] = 0
    return mask


def scene_of(mask, hull=None):
    return true_scene(mask, (256, 192), hull)


def true_scene(mask, grid_wh=None, hull=None):
    """What a perfect network would give. With `grid_wh`, the mask is averaged down to a network's grid."""
    scores = cv2.merge([np.where(mask == label, np.float32(4), np.float32(-4)) for label in range(CLASS_COUNT)])
    if grid_wh:
        scores = cv2.resize(scores, grid_wh, interpolation=cv2.INTER_AREA)
    return extract_scene(scores, (mask.shape[1], mask.shape[0]), hull)
