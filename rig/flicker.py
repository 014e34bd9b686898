"""How much tracking steadies a sequence, judged without the tracker's own ids."""

import numpy as np

from shorelinenet import Obstacle, Scene
from shorelinenet.navigation.navigator import Navigator

SAME_OBJECT_IOU = 0.3


def overlaps(obstacle: Obstacle, others: list[Obstacle]) -> np.ndarray:
    """Intersection over union."""
    box, boxes = np.array(obstacle.box_xyxy), np.array([other.box_xyxy for other in others]).reshape(-1, 4)
    shared = np.maximum(np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2]), 0).prod(axis=1)
    return shared / (np.prod(box[2:] - box[:2]) + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) - shared)


def chains(frames: list[list[Obstacle]]) -> list[list[tuple[int, Obstacle]]]:
    """Boxes linked from frame to frame by overlap alone, without the tracker's ids."""
    found: list[list[tuple[int, Obstacle]]] = []
    for number, obstacles in enumerate(frames):
        running = [chain for chain in found if chain[-1][0] == number - 1]
        for obstacle in obstacles:
            fits = overlaps(obstacle, [chain[-1][1] for chain in running])
            if fits.max(initial=0) >= SAME_OBJECT_IOU:
                running.pop(int(fits.argmax())).append((number, obstacle))
            else:
                found.append([(number, obstacle)])
    return found


def single_frame_count(frames: list[list[Obstacle]]) -> int:
    """Boxes that are not matched in the frame before or in the frame after."""
    return sum(
        overlaps(obstacle, before + after).max(initial=0) < SAME_OBJECT_IOU
        for before, obstacles, after in zip(frames, frames[1:], frames[2:], strict=False)
        for obstacle in obstacles
    )


def tracking_figures(scenes: list[Scene], fps: float) -> tuple[int, int, int, int]:
    """Single-frame obstacles raw and tracked; those that the detector sees for 0.5 s, and how many are reported."""
    navigator = Navigator(None)
    raw = [scene.obstacles for scene in scenes]
    tracked = [navigator.update(scene, number / fps)[0] for number, scene in enumerate(scenes)]
    lasting = [chain for chain in chains(raw) if len(chain) >= 0.5 * fps]
    reported = sum(any(overlaps(o, tracked[n]).max(initial=0) >= 0.9 for n, o in chain) for chain in lasting)
    return single_frame_count(raw), single_frame_count(tracked), len(lasting), reported
