"""Which of the cells that are not water make up obstacles, and which are land."""

import cv2
import numpy as np

from shorelinenet.scene.backdrop import Silhouette, silhouettes
from shorelinenet.scene.boxes import Box, Kind, merged
from shorelinenet.scene.colours import FOLIAGE, name_colours
from shorelinenet.scene.hulls import pale_hulls
from shorelinenet.scene.margins import Margins
from shorelinenet.scene.marks import add_marks
from shorelinenet.scene.pixels import Pixels
from shorelinenet.scene.posts import split_posts
from shorelinenet.scene.regions import outlines
from shorelinenet.scene.shore import shore_rows, step_boxes, without_roll
from shorelinenet.scene.skyline import skyline_boxes
from shorelinenet.scene.water import Water

_MIN_CELLS = 2  # a single cell is mostly glitter
_MIN_JUT_CELLS = 6  # smaller parts of a shore are its ragged edge
_DEEP_JUT_PER_WIDTH = 0.3  # a flatter jut may be a bend in the bank, so it must also stand out from the land
_DEEP_JUT_CELLS = 8  # unless it is this deep
_MIN_JUT_CONTRAST = 30  # grey levels
_BESIDE_AND_ABOVE, _IS_ABOVE = np.array([[-1], [1], [0]]), np.array([[0], [0], [1]])


def obstacle_boxes(margins: Margins, water: Water, hull: np.ndarray | None, frame_bgr: np.ndarray | None) -> list[Box]:
    """The obstacles, largest first. Land gets no box: the shoreline describes it.

    `hull` is a bool grid of the boat's own cells. Without `frame_bgr`, the mask alone decides.
    """
    solid = ~water.navigable if hull is None else ~(water.navigable | hull)
    level_edge = without_roll(water.edge_rows)
    shore = shore_rows(water, level_edge)
    pixels = None if frame_bgr is None else Pixels(frame_bgr, solid.shape)

    afloat, juts = _before_shore(solid, shore)
    juts += step_boxes(shore, solid)
    ground = solid & (cv2.max(margins.water, margins.sky) <= 0)
    on_skyline = skyline_boxes(ground, shore, juts, pixels)

    boxes = afloat + on_skyline + _things_among(merged(juts), pixels)
    if pixels:
        boxes += _not_on_ships(pale_hulls(water, level_edge, pixels), boxes)
        add_marks(boxes, solid, water.navigable, pixels)
        name_colours(boxes, solid, pixels)
    return merged(_without_bushes(boxes))


def _before_shore(solid: np.ndarray, shore: np.ndarray) -> tuple[list[Box], list[Box]]:
    """What lies before the shore, even if it looks like sky: things that float free, and things that touch it."""
    (rows, columns), listed_shore = solid.shape, shore.tolist()
    afloat, juts = [], []
    for rim in outlines(solid & (np.arange(rows, dtype=np.int16)[:, None] >= shore.astype(np.int16))):
        left, top, width, height = cv2.boundingRect(rim)
        if width * height < _MIN_CELLS:
            continue
        rim_xy = rim[:, 0]
        # Most are settled without looking at the whole rim, whose first cell is in its top row.
        may_touch = top <= max(listed_shore[max(left - 1, 0) : left + width + 1])
        if may_touch and (top == listed_shore[rim_xy[0, 0]] or _touches_shore(rim_xy, shore)):
            juts += split_posts(Box(left, top, left + width, top + height, Kind.JUTTING), rim_xy)
            continue
        box = Box(left, top, left + width, top + height, Kind.AFLOAT)
        # Where the frame cuts a thing off, its outline says nothing about what is nearer.
        is_cut_off = box.bottom == rows or box.left == 0 or box.right == columns
        afloat += [box] if is_cut_off else split_posts(box, rim_xy)
    return afloat, juts


def _touches_shore(rim_xy: np.ndarray, shore: np.ndarray) -> bool:
    """With its top, or with its side where it overhangs the water."""
    x, y = rim_xy.T
    return bool((y < shore.take(x + _BESIDE_AND_ABOVE, mode="clip") + _IS_ABOVE).any())


def _things_among(juts: list[Box], pixels: Pixels | None) -> list[Box]:
    """The juts that are more than the shore's own outline, each raised to its full height."""
    juts = [jut for jut in juts if jut.area >= _MIN_JUT_CELLS]
    seen = silhouettes(juts, pixels) if pixels else [Silhouette(_MIN_JUT_CONTRAST, jut.top) for jut in juts]
    things = []
    for jut, (contrast, top) in zip(juts, seen, strict=True):
        is_deep = jut.height >= min(_DEEP_JUT_PER_WIDTH * jut.width, _DEEP_JUT_CELLS)
        if is_deep or contrast >= _MIN_JUT_CONTRAST:
            jut.top = max(min(top, jut.top - 1), 0)  # by a row at least
            things.append(jut)
    return things


def _not_on_ships(hulls: list[Box], boxes: list[Box]) -> list[Box]:
    """The hulls that are not just a pale part of something much taller."""
    return [
        hull for hull in hulls if not any(box.holds_most_of(hull) and box.height > 2 * hull.height for box in boxes)
    ]


def _without_bushes(boxes: list[Box]) -> list[Box]:
    """Foliage on the shore is land. Afloat, it is a raft of weed or a fallen tree."""
    kept = [box for box in boxes if box.colour != FOLIAGE or box.kind is Kind.AFLOAT]
    for box in kept:
        if box.colour == FOLIAGE:
            box.colour = None
    return kept
