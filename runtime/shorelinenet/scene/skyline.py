"""What stands on the water's far edge against the sky: boats and marks, or land."""

from dataclasses import replace

import numpy as np

from shorelinenet.scene.backdrop import silhouettes
from shorelinenet.scene.boxes import Box, Kind
from shorelinenet.scene.pixels import Pixels
from shorelinenet.scene.regions import cells_at, runs
from shorelinenet.scene.shore import LAND_WIDTH_SHARE

_TALL_CELLS = 3  # anything lower is haze or far land if it is long
_MAX_LOW_WIDTH_CELLS = 9  # a far boat that is not tall is no longer than this
_MAX_GAP_CELLS = 4  # between two trees of one wood, or two masts of one ship
_MIN_SHIP_HEIGHT_PER_WIDTH = 0.1  # what is half as wide as the frame, and flatter than this, is an island
_HEADLAND_SHARE = 0.01  # of the frame; what is larger and runs out of its side is land
_MIN_AFLOAT_SHARE = 0.18  # unless its part before the shore is this large against the part behind
_CLEARLY_TALL_CELLS = 6  # a lower hump on a strip of far land must stand out from it, or it is a tree
_MIN_HUMP_CONTRAST = 25  # grey levels
_MIN_SPECK_CONTRAST = 14  # alone on the horizon, it need only show in the picture at all
_ROWS_UP = np.arange(1, _TALL_CELLS + 1)[:, None]


def skyline_boxes(ground: np.ndarray, shore: np.ndarray, juts: list[Box], pixels: Pixels | None) -> list[Box]:
    """Boxes for the things on the skyline. Each takes in its own lower part, which leaves `juts`.

    `ground` is a bool grid of the obstacle class, and `shore` each column's first row before the shore.
    """
    rows, columns = ground.shape
    behind = cells_at(ground, shore - _ROWS_UP)
    is_ground, is_tall = behind[0], behind.all(axis=0) | (shore == rows)
    boxes = []
    for left, right in _stretches(is_ground, is_tall):
        if right - left > LAND_WIDTH_SHARE * columns and (left == 0 or right == columns):
            continue
        box = _standing_box(ground, shore, left, right)
        # A gate buoy before an island is far narrower than it, and so keeps a box of its own.
        feet = [jut for jut in juts if 2 * jut.shared_columns(box) >= box.width]
        if not box.area or _is_land(box, feet, ground):
            continue
        if pixels and not feet and _is_lost_in_the_distance(box, is_ground, pixels):
            continue
        for foot in feet:
            box.absorb(foot)
            juts.remove(foot)
        boxes.append(box)
    return boxes


def _stretches(is_ground: np.ndarray, is_tall: np.ndarray) -> list[list[int]]:
    """The columns of each thing, left to right. A low strip of far land joins no boat to the coast."""
    low = [
        [start, stop]
        for start, stop in runs(is_ground)
        if 2 <= stop - start < _MAX_LOW_WIDTH_CELLS and not is_tall[start:stop].any()
    ]
    stretches: list[list[int]] = []
    for start, stop in sorted(runs(is_tall) + low):
        if stretches and start - stretches[-1][1] <= _MAX_GAP_CELLS:
            stretches[-1][1] = stop
        else:
            stretches.append([start, stop])
    return stretches


def _standing_box(ground: np.ndarray, shore: np.ndarray, left: int, right: int) -> Box:
    """From the shore up to the first row that is all sky."""
    feet = shore[left:right].tolist()
    empty_rows = np.flatnonzero(~ground[: max(min(feet) - 1, 0), left:right].any(axis=1))
    return Box(left, int(empty_rows[-1]) + 1 if len(empty_rows) else 0, right, max(feet), Kind.ON_SKYLINE)


def _is_lost_in_the_distance(box: Box, is_ground: np.ndarray, pixels: Pixels) -> bool:
    """A clump of trees on a low far shore, or a speck of haze, hardly differs from what lies beside it."""
    if box.height >= _CLEARLY_TALL_CELLS:
        return False
    start, stop = next((run for run in runs(is_ground, _MAX_GAP_CELLS) if run[1] >= box.right), (0, 0))
    is_on_far_shore = stop - start > box.width + 2 * _MAX_GAP_CELLS and (
        start == 0 or stop == len(is_ground) or stop - start > LAND_WIDTH_SHARE * len(is_ground)
    )
    if is_on_far_shore:
        # Both a tree and a boat stand out against the sky. Only the boat does against the shore.
        foot = replace(box, top=max(box.bottom - _TALL_CELLS + 1, box.top))
        return silhouettes([foot], pixels)[0].contrast < _MIN_HUMP_CONTRAST
    # What is wider is a row of boats, and has other boats beside it.
    return box.width <= _MAX_LOW_WIDTH_CELLS and silhouettes([box], pixels)[0].contrast < _MIN_SPECK_CONTRAST


def _is_land(box: Box, feet: list[Box], ground: np.ndarray) -> bool:
    columns = ground.shape[1]
    if box.left > 0 and box.right < columns:
        return box.width > LAND_WIDTH_SHARE * columns and box.height < _MIN_SHIP_HEIGHT_PER_WIDTH * box.width
    area = int(np.count_nonzero(ground[box.top : box.bottom, box.left : box.right]))
    return area > _HEADLAND_SHARE * ground.size and sum(foot.area for foot in feet) < _MIN_AFLOAT_SHARE * area
