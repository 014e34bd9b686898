"""A sheet of the frames that a model does worst on."""

import heapq
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet_train.data.labels import IGNORE
from shorelinenet_train.evaluation.figures import FrameScore

_COLUMNS, _ROWS, _TILE_WH = 4, 3, (512, 384)
_MISSED_BGR, _FALSE_BGR, _SKY_LAND_BGR = (0, 0, 255), (0, 230, 255), (255, 0, 200)


class WorstFrames:
    """Red is danger taken for water, yellow is water taken for danger, and violet is sky and land mixed up."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, str, np.ndarray]] = []

    def offer(self, name: str, frame_bgr: np.ndarray, label: np.ndarray, mask: np.ndarray, score: FrameScore) -> None:
        full = len(self._heap) == _COLUMNS * _ROWS
        if not full or score.badness > self._heap[0][0]:
            entry = (score.badness, name, _tile(name, frame_bgr, label, mask, score))
            (heapq.heapreplace if full else heapq.heappush)(self._heap, entry)

    def save(self, path: Path) -> None:
        tiles = [tile for _, _, tile in sorted(self._heap, reverse=True)]
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _COLUMNS)
        rows = [np.hstack(tiles[start : start + _COLUMNS]) for start in range(0, len(tiles), _COLUMNS)]
        cv2.imencode(path.suffix, np.vstack(rows))[1].tofile(path)


def _tile(name: str, frame_bgr: np.ndarray, label: np.ndarray, mask: np.ndarray, score: FrameScore) -> np.ndarray:
    painted = frame_bgr.copy()
    painted[((label == SKY) & (mask == OBSTACLE)) | ((label == OBSTACLE) & (mask == SKY))] = _SKY_LAND_BGR
    painted[(mask == WATER) & (label != WATER) & (label != IGNORE)] = _MISSED_BGR
    painted[(mask != WATER) & (label == WATER)] = _FALSE_BGR
    tile = cv2.resize(cv2.addWeighted(frame_bgr, 0.55, painted, 0.45, 0), _TILE_WH, interpolation=cv2.INTER_AREA)
    scale = np.tile(np.array(_TILE_WH) / label.shape[::-1], 2)
    for boxes, colour in ((score.missed_xyxy, _MISSED_BGR), (score.false_xyxy, _FALSE_BGR)):
        for box in boxes:
            left, top, right, bottom = (scale * box + (-5, -5, 4, 4)).astype(int).tolist()
            cv2.rectangle(tile, (left, top), (right, bottom), colour)
    tile[:20] = tile[:20] / 3
    caption = f"{name}: {len(score.missed_xyxy)} missed (red), {len(score.false_xyxy)} false (yellow)"
    cv2.putText(tile, caption, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (255, 255, 255), 1, cv2.LINE_AA)
    return tile
