"""Tells a buoy or a pole from the wider thing that it overlaps in the picture."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from shorelinenet.scene.boxes import Box
from shorelinenet.scene.regions import runs

_WALL_CELLS = 3  # the outline falls by this much within two columns
_MIN_POST_CELLS = 4  # how far it must reach below its neighbours; less is the ripple of an outline
_MIN_HEIGHT_PER_WIDTH = 0.6  # a ball just passes, and a hull does not
_MIN_WIDENING = 1.6  # of the whole over the post; less is a buoy's own collar, or its lean
_PADDING = 2  # columns, so that a wall at either end is seen whole


def split_posts(box: Box, rim_xy: np.ndarray) -> list[Box]:
    """A box for each narrow part that reaches nearer than both its neighbours, and one for the rest.

    `rim_xy` holds the cells around the region that `box` bounds.
    """
    if box.width < 6 or box.height <= _MIN_POST_CELLS:
        return [box]
    x, y = rim_xy.T
    origin = box.left - _PADDING
    foot_rows = np.full(box.width + 2 * _PADDING, box.top, np.int32)
    np.maximum.at(foot_rows, x - origin, y + 1)

    posts = []
    is_rest = foot_rows > box.top
    for start, stop in _between_walls(foot_rows):
        feet = foot_rows[start:stop].tolist()
        beside, bottom = max(feet[0], feet[-1]), max(feet)
        own = [column for column, row in enumerate(feet, origin + start) if 3 * (row - beside) > bottom - beside]
        width = own[-1] + 1 - own[0] if own else 0
        is_tall = bottom - beside >= max(_MIN_POST_CELLS, _MIN_HEIGHT_PER_WIDTH * width)
        if is_tall and box.width >= _MIN_WIDENING * width + 2:
            top = int(y[(x >= own[0]) & (x <= own[-1])].min())
            posts.append(Box(own[0], top, own[-1] + 1, bottom, box.kind, is_post=True))
            is_rest[start + 1 : stop - 1] = False
    if not posts:
        return [box]
    rest = is_rest.nonzero()[0].tolist()
    if not rest:
        return posts
    return [*posts, replace(box, left=origin + rest[0], right=origin + rest[-1] + 1, bottom=int(foot_rows[rest].max()))]


def _between_walls(foot_rows: np.ndarray) -> list[tuple[int, int]]:
    """Each stretch from the top of a falling wall to the top of a rising one, with no wall between them."""
    drops = foot_rows[2:] - foot_rows[:-2]
    walls = [(start, stop, True) for start, stop in runs(drops >= _WALL_CELLS)]
    walls += [(start, stop, False) for start, stop in runs(drops <= -_WALL_CELLS)]
    return [
        (start, stop + 2)
        for (start, _, first_falls), (_, stop, second_falls) in pairwise(sorted(walls))
        if first_falls and not second_falls
    ]
