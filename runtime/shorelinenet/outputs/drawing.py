"""A report as a picture."""

import cv2
import numpy as np

from shorelinenet.core.model_format import WATER
from shorelinenet.core.status import Status
from shorelinenet.perception.report import Report
from shorelinenet.scene.extraction import Obstacle, Scene

_Colour = tuple[int, int, int]
_Box = tuple[int, int, int, int]

_INK, _WHITE, _GREEN, _RED = (38, 26, 16), (255, 255, 255), (130, 215, 70), (55, 45, 215)
_SHORE = 255, 250, 200
_UNKNOWN_PAINT = 235, 130, 235  # no buoy is violet
_PAINTS = {
    "red": (60, 60, 255),
    "green": (90, 220, 40),
    "yellow": (40, 230, 250),
    "orange": (30, 150, 255),
    "blue": (255, 150, 70),
    "white": _WHITE,
    "black": (150, 150, 150),  # so that its caption can be read
}
_WATER_TINT = np.column_stack([0.78 * np.eye(3), 0.22 * np.array([255, 165, 0])])
_HULL_TINT = np.column_stack([np.full((3, 3), 0.15), np.full(3, 20)])  # grey and dim: nothing is looked for there
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MAX_LABELS = 12
_MAX_UNTINTED_SHARE = 1 / 8  # of the picture's width: a wider box holds water that should show as such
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
        _draw_water(canvas, report.scene, report.obstacles, unit)
        _draw_hull(canvas, report, unit)
        _draw_obstacles(canvas, report.scene, report.obstacles, unit, _MAX_LABELS if with_words else 0)
        count = len(report.obstacles)
        if with_words:
            _pill(canvas, f"{count} obstacle{'s' * (count != 1)}", (margin, margin), unit, _INK, _WHITE, dot=_GREEN)
    else:
        _draw_hull(canvas, report, unit)
        cv2.rectangle(canvas, (0, 0), (size_wh[0] - 1, size_wh[1] - 1), _RED, round(8 * unit))
        if with_words:
            _pill(canvas, f"DO NOT TRUST: {report.reason}", (margin, margin), unit, _RED, _WHITE)
    if report.synthetic and with_words:
        _pill(canvas, "SYNTHETIC SCENE", (margin, size_wh[1] - 3 * margin), unit, _INK, _WHITE)
    return canvas


def _draw_water(canvas: np.ndarray, scene: Scene, obstacles: list[Obstacle], unit: float) -> None:
    """Only water is tinted, and none inside a small box, so that buoys and the shore keep their colours."""
    size_wh = canvas.shape[1], canvas.shape[0]
    water = (scene.mask_at(size_wh) == WATER).view(np.uint8)
    for obstacle in obstacles:
        x0, y0, x1, y1 = _on_canvas(obstacle, scene, size_wh)
        if obstacle.colour and x1 - x0 <= _MAX_UNTINTED_SHARE * size_wh[0]:
            water[y0:y1, x0:x1] = 0
    _tint(canvas, water, _WATER_TINT)
    if len(scene.shoreline):
        points = (scene.shoreline * np.divide(size_wh, scene.size_wh) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(canvas, [points], False, _SHORE, max(round(unit), 1), cv2.LINE_AA, _SUBPIXEL_BITS)


def _draw_hull(canvas: np.ndarray, report: Report, unit: float) -> None:
    """Show what the boat file's hull mask covers, so that one which has slipped is noticed."""
    if report.frame_bgr is None or report.boat is None or report.boat.hull is None:
        return
    hull = cv2.resize((report.boat.hull > 0).view(np.uint8), canvas.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    _tint(canvas, hull, _HULL_TINT)
    rims = cv2.findContours(hull, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(canvas, rims, -1, _WHITE, max(round(unit), 1))


def _tint(canvas: np.ndarray, where: np.ndarray, blend: np.ndarray) -> None:
    _, top, _, height = cv2.boundingRect(where)
    if height:
        rows = slice(top, top + height)
        cv2.copyTo(cv2.transform(canvas[rows], blend), where[rows], canvas[rows])


def _on_canvas(obstacle: Obstacle, scene: Scene, size_wh: tuple[int, int]) -> _Box:
    across, down = size_wh[0] / scene.size_wh[0], size_wh[1] / scene.size_wh[1]
    left, top, right, bottom = obstacle.box_xyxy
    return round(left * across), round(top * down), round(right * across), round(bottom * down)


def _draw_obstacles(canvas: np.ndarray, scene: Scene, obstacles: list[Obstacle], unit: float, max_labels: int) -> None:
    """Each box stands clear of its obstacle, in that one's colour."""
    size_wh = canvas.shape[1], canvas.shape[0]
    boxes = [_on_canvas(obstacle, scene, size_wh) for obstacle in obstacles]
    # No caption covers another, or a channel mark.
    taken = [box for box, obstacle in zip(boxes, obstacles, strict=True) if obstacle.colour in ("red", "green")]
    gap = round(3 * unit)
    # Nearest first, so that those keep their labels in a crowd.
    for rank, (box, obstacle) in enumerate(sorted(zip(boxes, obstacles, strict=True), key=lambda pair: -pair[0][3])):
        x0, y0, x1, y1 = box
        paint = _PAINTS.get(obstacle.colour or "", _UNKNOWN_PAINT)
        cv2.rectangle(canvas, (x0 - gap, y0 - gap), (x1 + gap, y1 + gap), paint, round(2 * unit))
        if rank >= max_labels:
            continue
        text = caption(obstacle)
        width, height = _pill_size(text, 0.85 * unit)
        x, y = max(min((x0 + x1 - width) // 2, size_wh[0] - width), 0), max(y0 - 2 * gap - height, 0)
        label = x, y, x + width, y + height
        if not any(_overlap(label, other) for other in taken if other is not box):
            taken.append(label)
            _pill(canvas, text, (x, y), 0.85 * unit, paint, _INK)


def _overlap(one: _Box, other: _Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def caption(obstacle: Obstacle) -> str:
    """Its id and colour, where it has them, and its range or else its score."""
    if obstacle.range_m is not None:
        measure = f"{obstacle.range_m:.{int(obstacle.range_m < 10)}f} m"
    else:
        measure = f"{obstacle.score:.0%}" if obstacle.bearing_deg is None else "far"
    return "  ".join(filter(None, (None if obstacle.id is None else f"#{obstacle.id}", obstacle.colour, measure)))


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
