"""A report as a picture."""

import cv2
import numpy as np

from shorelinenet.core.model_format import OBSTACLE, WATER
from shorelinenet.core.status import Status
from shorelinenet.perception.report import Report
from shorelinenet.scene.extraction import Obstacle, Scene

_Colour = tuple[int, int, int]
_Box = tuple[int, int, int, int]

_INK, _WHITE, _GREEN, _RED = (38, 26, 16), (255, 255, 255), (130, 215, 70), (55, 45, 215)
_SHORE, _MARK = (255, 250, 200), (40, 185, 255)
_TINTS = {WATER: ((255, 165, 0), 0.26), OBSTACLE: ((30, 150, 255), 0.20)}
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MAX_LABELS = 12
_SUBPIXEL_BITS = 4


def fitted(size_wh: tuple[int, int], within_wh: tuple[int, int], enlarge: bool = False) -> tuple[int, int]:
    scale = min(within_wh[0] / size_wh[0], within_wh[1] / size_wh[1], np.inf if enlarge else 1)
    return max(round(size_wh[0] * scale), 1), max(round(size_wh[1] * scale), 1)


def draw_overlay(report: Report, size_wh: tuple[int, int], with_words: bool = True) -> np.ndarray:
    """BGR at `size_wh`, with or without its captions. An untrusted frame is never painted as open water."""
    if report.frame_bgr is None:
        canvas: np.ndarray = np.full((size_wh[1], size_wh[0], 3), _INK, np.uint8)
    else:
        shrinks = size_wh[0] < report.frame_bgr.shape[1] / 2
        canvas = cv2.resize(report.frame_bgr, size_wh, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    unit = max(max(size_wh) / 900, 0.75)
    margin = round(12 * unit)
    if report.status == Status.OK and report.scene:
        _draw_scene(canvas, report.scene, report.obstacles, unit, _MAX_LABELS if with_words else 0)
        count = len(report.obstacles)
        if with_words:
            _pill(canvas, f"{count} obstacle{'s' * (count != 1)}", (margin, margin), unit, _INK, _WHITE, dot=_GREEN)
    else:
        cv2.rectangle(canvas, (0, 0), (size_wh[0] - 1, size_wh[1] - 1), _RED, round(8 * unit))
        if with_words:
            _pill(canvas, f"DO NOT TRUST: {report.reason}", (margin, margin), unit, _RED, _WHITE)
    if report.synthetic and with_words:
        _pill(canvas, "SYNTHETIC SCENE", (margin, size_wh[1] - 3 * margin), unit, _INK, _WHITE)
    return canvas


def _draw_scene(canvas: np.ndarray, scene: Scene, obstacles: list[Obstacle], unit: float, max_labels: int) -> None:
    size_wh = canvas.shape[1], canvas.shape[0]
    mask = scene.mask_at(size_wh)
    for label, (colour, share) in _TINTS.items():
        where = (mask == label).view(np.uint8)
        _, top, _, height = cv2.boundingRect(where)
        if height:
            rows = slice(top, top + height)
            blend = np.column_stack([np.eye(3) * (1 - share), np.multiply(colour, share)])
            cv2.copyTo(cv2.transform(canvas[rows], blend), where[rows], canvas[rows])

    scale = np.divide(size_wh, scene.size_wh)
    line_px = round(2 * unit)
    if len(scene.shoreline):
        points = (scene.shoreline * scale * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(canvas, [points], False, _SHORE, line_px, cv2.LINE_AA, _SUBPIXEL_BITS)

    labels: list[_Box] = []
    gap = round(3 * unit)
    # Nearest first, so that those keep their labels in a crowd.
    for rank, obstacle in enumerate(sorted(obstacles, key=lambda obstacle: -obstacle.box_xyxy[3])):
        x0, y0, x1, y1 = (round(value * scale[i % 2]) for i, value in enumerate(obstacle.box_xyxy))
        cv2.rectangle(canvas, (x0 - gap, y0 - gap), (x1 + gap, y1 + gap), _MARK, line_px)
        if rank >= max_labels:
            continue
        text = caption(obstacle)
        width, height = _pill_size(text, 0.85 * unit)
        x, y = max(min((x0 + x1 - width) // 2, size_wh[0] - width), 0), max(y0 - 2 * gap - height, 0)
        if not any(
            x < right and left < x + width and y < low and high < y + height for left, high, right, low in labels
        ):
            labels.append((x, y, x + width, y + height))
            _pill(canvas, text, (x, y), 0.85 * unit, _MARK, _INK)


def caption(obstacle: Obstacle) -> str:
    if obstacle.range_m is not None:
        measure = f"{obstacle.range_m:.{int(obstacle.range_m < 10)}f} m"
    else:
        measure = f"{obstacle.score:.0%}" if obstacle.bearing_deg is None else "far"
    return measure if obstacle.id is None else f"#{obstacle.id}  {measure}"


def _pill_size(text: str, unit: float) -> tuple[int, int]:
    height = 2 * round(12 * unit)
    return cv2.getTextSize(text, _FONT, 0.5 * unit, max(round(unit), 1))[0][0] + height, height


def _pill(
    canvas: np.ndarray,
    text: str,
    corner_xy: tuple[int, int],
    unit: float,
    fill: _Colour,
    ink: _Colour,
    dot: _Colour | None = None,
) -> None:
    text = text.encode("ascii", "replace").decode()  # all that OpenCV 4 can draw
    width, height = _pill_size(text, unit)
    radius = height // 2
    indent = radius if dot else 0
    x, y = corner_xy[0] + radius, corner_xy[1] + radius
    cv2.line(canvas, (x, y), (x + indent + width - height, y), fill, height, cv2.LINE_AA)
    if dot:
        cv2.circle(canvas, (x + 1, y), round(4 * unit), dot, cv2.FILLED, cv2.LINE_AA)
    cv2.putText(
        canvas, text, (x + indent, y + round(5 * unit)), _FONT, 0.5 * unit, ink, max(round(unit), 1), cv2.LINE_AA
    )
