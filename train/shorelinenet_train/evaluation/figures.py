"""The project's own figures: mIoU, edge error, and objects found, boxed and imagined."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from shorelinenet.core.model_format import CLASS_COUNT, OBSTACLE, WATER
from shorelinenet.scene.regions import find_regions, first_rows
from shorelinenet_train.data.labels import IGNORE, MARGIN_KERNEL, NOT_WATER, OBJECT_AREA_PX, find_objects, nearest_class

Box = tuple[int, int, int, int]
Figures = dict[str, float | None]


@dataclass
class FrameScore:
    confusion: np.ndarray  # labels, "not water" included, by predicted classes
    edge_error_px: float = 0.0
    found: int = 0
    boxed: int = 0
    missed_xyxy: list[Box] = field(default_factory=list)
    false_xyxy: list[Box] = field(default_factory=list)

    @property
    def badness(self) -> float:
        """A miss or a false obstacle counts as much as 1 % of the frame on the wrong side of the water's edge."""
        wrong = self.confusion[WATER].sum() + self.confusion[:, WATER].sum() - 2 * self.confusion[WATER, WATER]
        return len(self.missed_xyxy) + len(self.false_xyxy) + float(100 * wrong / max(self.confusion.sum(), 1))


def confusion_matrix(label: np.ndarray, mask: np.ndarray) -> np.ndarray:
    counts = np.bincount((label * CLASS_COUNT + mask).ravel(), minlength=(IGNORE + 1) * CLASS_COUNT)
    return counts.reshape(-1, CLASS_COUNT)[:IGNORE]


def class_ious(confusion: np.ndarray) -> np.ndarray:
    """In percent; NaN for a class in neither label nor mask."""
    hits = np.diag(confusion)
    unions = confusion[:CLASS_COUNT].sum(axis=1) + confusion.sum(axis=0) - hits
    return 100 * hits / np.where(unions, unions, np.nan)


def f1_percent(found: float, false: float, missed: float) -> float | None:
    return 200 * found / (2 * found + false + missed) if found + false + missed else None


def water_edge_rows(mask: np.ndarray) -> np.ndarray:
    labels, _, areas = find_regions(mask == WATER)
    keep = np.zeros(len(areas), bool)
    keep[[areas.argmax(), *labels[-1]]] = True
    keep[0] = False
    return first_rows(keep.take(labels))


def score_frame(label: np.ndarray, mask: np.ndarray, boxes_xyxy: Sequence[Box] = ()) -> FrameScore:
    """Hold a detector's `mask`, and the boxes that it reported, against a `label` of the same size."""
    score = FrameScore(confusion_matrix(label, mask))
    score.edge_error_px = float(np.abs(water_edge_rows(nearest_class(label)[0]) - water_edge_rows(mask)).mean())
    for rows, columns in find_objects(label):
        box = (int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1)
        if 2 * (mask[rows, columns] == OBSTACLE).sum() >= len(rows):
            score.found += 1
        else:
            score.missed_xyxy.append(box)
        score.boxed += any(_boxes(reported, box) for reported in boxes_xyxy)
    open_water = cv2.erode((label == WATER).view(np.uint8), MARGIN_KERNEL)
    stats = cv2.connectedComponentsWithStats(open_water & (mask != WATER))[2][1:].tolist()
    score.false_xyxy = [(x, y, x + w, y + h) for x, y, w, h, area_px in stats if area_px >= OBJECT_AREA_PX[0]]
    return score


def _boxes(reported: Box, own: Box) -> bool:
    left, top, right, bottom = reported
    holds_centre = left <= (own[0] + own[2]) / 2 <= right and top <= (own[1] + own[3]) / 2 <= bottom
    return holds_centre and (right - left) * (bottom - top) <= 9 * (own[2] - own[0] + 4) * (own[3] - own[1] + 4)


class PooledFigures:
    """Figures pooled over frames, in constant memory."""

    def __init__(self) -> None:
        self._confusion = np.zeros((IGNORE, CLASS_COUNT), np.int64)
        self._sums = np.zeros(6)

    def add(self, score: FrameScore) -> None:
        self._confusion += score.confusion
        self._sums += (1, score.edge_error_px, score.found, score.boxed, len(score.missed_xyxy), len(score.false_xyxy))

    def figures(self) -> Figures:
        frames, edge_sum_px, found, boxed, missed, false = self._sums.tolist()
        ious = class_ious(self._confusion)
        figures: Figures = {"frames": int(frames), "water_iou": None if np.isnan(ious[WATER]) else float(ious[WATER])}
        if not self._confusion.any():
            return figures
        if self._confusion[NOT_WATER].any():
            return figures | {"edge_error_px": edge_sum_px / frames, "false_per_frame": false / frames}
        return figures | {
            "miou": float(np.nanmean(ious)),
            "edge_error_px": edge_sum_px / frames,
            "obstacle_f1": f1_percent(found, false, missed),
            "objects": int(found + missed),
            "found": int(found),
            "boxed": int(boxed),
            "false_per_frame": false / frames,
        }
