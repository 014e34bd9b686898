"""Scenes of known geometry, worked out without the project's own camera model."""

import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from shorelinenet.boat import Boat
from shorelinenet.geometry import Camera
from shorelinenet.lens import Lens
from shorelinenet.report import Report
from shorelinenet.synthetic.truth import true_scene

ROOT = Path(__file__).parents[2]
WIDTH, HEIGHT, FOCAL_PX = 512, 384, 256
BOAT = Boat(Camera(Lens.from_hfov(90), 1.0))
SMALLEST_BOAT_FILE = "[camera]\nheight_m = 1.0\nhfov_deg = 90.0\n"


def benchmark():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "navigation.py")))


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


def at(scan, bearing_deg):
    return scan.ranges_m[scan.bearings_deg == bearing_deg].item()


def report_of(scan, captured_s, status="ok", reason="", scene=None):
    return Report(0, 0.0, captured_s, "test", status, reason, scene=scene, scan=scan)
