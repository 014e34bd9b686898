"""The part of the frame that shows the boat itself."""

from pathlib import Path

import cv2
import numpy as np

from shorelinenet.config.boat_keys import HullTable
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import read_image

_POLYGON_RASTER_PX = 1024
_MAX_HULL_SHARE = 0.6  # of the frame, and of its top half: more is a mask painted the wrong way round
_MAX_GREY_SHARE = 0.03  # a soft brush leaves less than this; a photograph has more
# The network's edge is a cell or two off, and a sliver of bow outside the mask would stop the boat for good.
_MARGIN_SHARE = 0.012  # of the frame


def hull_of(table: HullTable) -> np.ndarray | None:
    """An array that covers the frame and is true on the boat and a margin round it; None if no hull is given."""
    if table == HullTable():
        return None
    if bool(table.mask) == bool(table.polygon):
        raise ShorelineError("needs either a polygon or a mask, and not both")
    hull = _painted(Path(table.mask)) if table.mask else _filled(table)
    top_half = hull[: (len(hull) + 1) // 2]
    if not 0 < hull.mean() <= _MAX_HULL_SHARE or top_half.mean() > _MAX_HULL_SHARE:
        raise ShorelineError(
            f"covers {hull.mean():.0%} of the frame: mark the boat alone (in a mask, white on black; "
            "in a polygon, with y counted from the top)"
        )
    margin = np.ones([2 * round(_MARGIN_SHARE * side) + 1 for side in hull.shape], np.uint8)
    return cv2.dilate(hull.view(np.uint8), margin) > 0


def _painted(path: Path) -> np.ndarray:
    levels = read_image(path).max(axis=2)
    share = levels / max(levels.max(), 1)
    if np.mean((share > 0.2) & (share < 0.8)) > _MAX_GREY_SHARE:
        raise ShorelineError("mask has more than two shades: paint the boat white and all the rest black")
    return share > 0.5


def _filled(table: HullTable) -> np.ndarray:
    corners = np.divide(table.polygon, table.frame_size)
    if not ((corners >= 0) & (corners <= 1)).all():
        raise ShorelineError("polygon leaves the frame: give fractions from 0 to 1, or pixels and frame_size = [w, h]")
    hull = np.zeros((_POLYGON_RASTER_PX, _POLYGON_RASTER_PX), np.uint8)
    cv2.fillPoly(hull, [np.rint(corners * _POLYGON_RASTER_PX).astype(np.int32)], (1,))
    return hull > 0
