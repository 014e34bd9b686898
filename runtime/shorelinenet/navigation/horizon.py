"""Which way is down, from the picture alone."""

import numpy as np

from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.lens import Lens
from shorelinenet.geometry.mounted_camera import MountedCamera
from shorelinenet.navigation.waterline import cell_size_wh
from shorelinenet.scene.extraction import Scene

_SAMPLE_COUNT = 64
_MIN_SAMPLES = 12
_MAX_LEAN_DEG = 35


def horizon_rays(scene: Scene, lens: Lens) -> np.ndarray | None:
    """The lens's directions to the true horizon, where it shows: water under nothing but sky, in a straight line."""
    rays, under_sky = _far_edge(scene, lens)
    candidates = rays[under_sky]
    if len(candidates) < _MIN_SAMPLES:
        return None
    tolerance_rad = max(cell_size_wh(scene)[1] / (lens.focal_xy[1] * scene.size_wh[0]), 0.002)
    half = len(candidates) // 2
    downs = np.cross(candidates[:half], candidates[-half:])
    downs /= np.linalg.norm(downs, axis=1, keepdims=True)
    fits = np.abs(downs @ candidates.T) < tolerance_rad
    on_line = candidates[fits[fits.sum(axis=1).argmax()]]
    if len(on_line) < max(_MIN_SAMPLES, 0.6 * len(candidates)):
        return None
    # No water lies above the horizon. A line with water beyond it is a pale wall, or mirrored sky.
    beyond = np.count_nonzero(rays @ _down(on_line) < -3 * tolerance_rad)
    return on_line if beyond <= 0.1 * len(rays) else None


def horizon_attitude(scene: Scene, camera: MountedCamera) -> Attitude | None:
    if (rays := horizon_rays(scene, camera.lens)) is None:
        return None
    attitude = camera.attitude(_down(rays))
    return attitude if max(map(abs, attitude)) <= _MAX_LEAN_DEG else None


def assumed_attitude(scene: Scene, camera: MountedCamera) -> Attitude:
    """Level; or, if that would put water above the horizon and so hide obstacles, tipped just enough not to."""
    down = camera.to_level()[2]
    rays, _ = _far_edge(scene, camera.lens)
    if len(rays) >= _MIN_SAMPLES:
        heights = np.sort(-(rays @ down) / np.maximum(rays[:, 0], 0.1))
        down[0] += max(heights[-len(heights) // 5], 0)
    return camera.attitude(down)


def _down(horizon: np.ndarray) -> np.ndarray:
    normal = np.linalg.eigh(horizon.T @ horizon)[1][:, 0]
    return normal if normal[2] > 0 else -normal


def _far_edge(scene: Scene, lens: Lens) -> tuple[np.ndarray, np.ndarray]:
    """Directions to the top of the water in evenly spread columns, and whether each has only sky above it."""
    rows, columns = scene.navigable.shape
    x = ((np.arange(_SAMPLE_COUNT) + 0.5) * columns / _SAMPLE_COUNT).astype(int)
    x = x[(scene.top_rows[x] > 0) & (scene.top_rows[x] < rows)]
    top, y = scene.top_rows[x], scene.edge_rows[x]
    solid_above = (scene.sky_margin[:, x] <= 0) & (np.arange(rows)[:, None] < top)
    # Something overhead, such as an awning or a fisheye's black rim, does not hide the horizon.
    solid_above &= np.arange(rows)[:, None] >= top - rows // 8
    under_sky = (scene.water_margin[top - 1, x] <= 0) & ~solid_above.any(axis=0)
    return lens.rays(np.column_stack([x + 0.5, y]) * cell_size_wh(scene), scene.size_wh), under_sky
