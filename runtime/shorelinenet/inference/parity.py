"""Does a converted model see what its float reference sees?

Any rounding flips cells on which the reference itself is undecided, so the gate counts only clear disagreements.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import CLASS_COUNT, OBSTACLE, WATER
from shorelinenet.core.resize import network_input
from shorelinenet.inference.backends.base import Backend
from shorelinenet.scene.extraction import Scene, extract_scene

_SURE_LOGITS = 2.0  # a score of 0.88
_MAX_CLEAR_SHARE = 0.001
_MAX_CLEAR_OBSTACLE_SHARE = 0.01
_MAX_CHANGED_OBJECT_SHARE = 0.02
_MAX_SHORELINE_ERROR_PX = 0.5


@dataclass(frozen=True)
class Tolerance:
    undecided_logits: float
    score_error: float  # root mean square, as a share of the reference's


INT8 = Tolerance(undecided_logits=1.0, score_error=0.15)
FLOAT = Tolerance(undecided_logits=0.2, score_error=0.02)


@dataclass
class Parity:
    """Counts pooled over frames, on the network's grid."""

    tolerance: Tolerance
    frames: int = 0
    cells: int = 0
    differing: int = 0
    clearly_differing: int = 0
    obstacle_cells: int = 0  # by either model
    obstacle_differing: int = 0
    obstacle_clearly_differing: int = 0
    objects: int = 0  # that the reference is sure of
    lost: int = 0
    invented: int = 0
    shoreline_sum_px: float = 0.0
    shoreline_clear_sum_px: float = 0.0
    squared_error: float = 0.0
    squared_scores: float = 0.0

    def add(self, reference: np.ndarray, scores: np.ndarray, frame_height_px: int) -> None:
        if scores.shape != reference.shape or not np.isfinite(scores).all():
            raise ShorelineError("its scores have the wrong shape or are not finite")
        wanted, got = reference.argmax(axis=2), scores.argmax(axis=2)
        regret = reference.max(axis=2) - np.take_along_axis(reference, got[..., None], axis=2)[..., 0]
        differs, clear = wanted != got, regret > self.tolerance.undecided_logits
        obstacle = (wanted == OBSTACLE) | (got == OBSTACLE)
        self.frames += 1
        self.cells += wanted.size
        self.differing += int(differs.sum())
        self.clearly_differing += int(clear.sum())
        self.obstacle_cells += int(obstacle.sum())
        self.obstacle_differing += int((obstacle & differs).sum())
        self.obstacle_clearly_differing += int((obstacle & clear).sum())
        self.squared_error += float(np.square(scores - reference).sum())
        self.squared_scores += float(np.square(reference).sum())

        expected, seen = _scene(reference), _scene(scores)
        kept = _objects_kept(expected, seen)
        self.objects += len(kept)
        self.lost += kept.count(False)
        self.invented += _objects_kept(seen, expected).count(False)

        nudge = np.eye(CLASS_COUNT, dtype=np.float32)[WATER] * self.tolerance.undecided_logits
        bounds = np.array(
            [scene.top_rows for scene in (expected, _scene(reference + nudge), _scene(reference - nudge))]
        )
        top, row_px = seen.top_rows, frame_height_px / len(wanted)
        self.shoreline_sum_px += float(np.abs(top - bounds[0]).mean()) * row_px
        self.shoreline_clear_sum_px += float(np.abs(top - top.clip(bounds.min(0), bounds.max(0))).mean()) * row_px

    @property
    def pixel_agreement(self) -> float:
        return 1 - self.differing / self.cells

    @property
    def obstacle_iou(self) -> float:
        return 1 - self.obstacle_differing / max(self.obstacle_cells, 1)

    @property
    def faults(self) -> list[str]:
        """Why this model must not be used; empty if it passes."""
        changes_allowed = _MAX_CHANGED_OBJECT_SHARE * self.objects
        obstacle_share = self.obstacle_clearly_differing / max(self.obstacle_cells, _MAX_CLEAR_SHARE * self.cells)
        shoreline_px = self.shoreline_clear_sum_px / self.frames
        score_error = (self.squared_error / max(self.squared_scores, 1e-6)) ** 0.5
        checks = {
            f"loses {self.lost} of {self.objects} obstacles": self.lost > changes_allowed,
            f"invents {self.invented} obstacles": self.invented > changes_allowed,
            f"moves the shoreline by {shoreline_px:.1f} px": shoreline_px > _MAX_SHORELINE_ERROR_PX,
            f"changes {obstacle_share:.1%} of the obstacle class": obstacle_share > _MAX_CLEAR_OBSTACLE_SHARE,
            f"changes {1 - self.pixel_agreement:.2%} of pixels": self.clearly_differing > _MAX_CLEAR_SHARE * self.cells,
            f"has scores that are {score_error:.0%} off": score_error > self.tolerance.score_error,
        }
        return [fault for fault, failed in checks.items() if failed]

    def __str__(self) -> str:
        return (
            f"{self.pixel_agreement:.2%} of pixels agree, obstacle IoU {self.obstacle_iou:.1%}, "
            f"{self.objects - self.lost} of {self.objects} obstacles kept, {self.invented} invented, "
            f"shoreline within {self.shoreline_sum_px / self.frames:.2f} px"
        )


class Reference:
    """A trusted model's answers on some frames, which are given as the network takes them."""

    def __init__(self, backend: Backend, inputs: Sequence[np.ndarray]) -> None:
        self._answers = [(rgb, backend.infer(rgb)) for rgb in inputs]

    def compare(self, backend: Backend, tolerance: Tolerance) -> Parity:
        parity = Parity(tolerance)
        for rgb, reference in self._answers:
            parity.add(reference, backend.infer(rgb), len(rgb))
        return parity

    def gate(self, backend: Backend, tolerance: Tolerance, what: object) -> Parity:
        parity = self.compare(backend, tolerance)
        if parity.faults:
            cure = "; calibrate on more frames like yours, or use a float precision" if tolerance == INT8 else ""
            raise ShorelineError(f"{what} was not kept: against the float model it {', '.join(parity.faults)}{cure}")
        return parity


def rendered_inputs(count: int, size_wh: tuple[int, int], seed: int) -> list[np.ndarray]:
    """Frames for when there are no real ones."""
    from shorelinenet.synthetic import sample_frames

    return [network_input(frame_bgr, size_wh) for frame_bgr, _ in sample_frames(count, size_wh, seed)]


def _scene(scores: np.ndarray) -> Scene:
    return extract_scene(scores, (scores.shape[1], scores.shape[0]))


def _objects_kept(scene: Scene, other: Scene) -> list[bool]:
    """For each obstacle that `scene` is sure of, whether `other` also sees most of its sure part."""
    kept = []
    for left, top, right, bottom in (obstacle.box_xyxy for obstacle in scene.obstacles):
        box = np.s_[top:bottom, left:right]
        sure = (scene.water_margin[box] < -_SURE_LOGITS) & (scene.sky_margin[box] <= 0)
        if sure.any():
            kept.append(bool((other.water_margin[box][sure] <= 0).mean() >= 0.5))
    return kept
