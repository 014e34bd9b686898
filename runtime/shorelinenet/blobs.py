"""Which of the cells that are not water make up obstacles, and which are land."""

import cv2
import numpy as np

_MIN_OBSTACLE_CELLS = 2
_MIN_SHORE_PART_CELLS = 4
_LAND_WIDTH_SHARE = 0.5
_DENT_DEPTH_SHARE = 0.01  # of the frame's height
_EDGE_BOAT_SHARE = 0.01  # of the frame's area
_BUMP_WIDTH_CELLS, _BUMP_DEPTH_CELLS = 9, 1.0
_SLIVER_CELLS_HW = (2, 9)
_FRAGMENT_GAP_CELLS, _FRAGMENT_AREA_RATIO = 2, 20
_MAX_MERGED = 500  # beyond it, comparing all pairs would cost more than the network


def _components(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and each label's x, y, width, height and area. The background's area reads 0."""
    labels = np.zeros(cells.shape, np.int32)
    _, top, _, height = cv2.boundingRect(cells.view(np.uint8))
    band = np.s_[top : top + max(height, 1)]  # the search costs as much in empty rows
    stats = cv2.connectedComponentsWithStats(cells[band].view(np.uint8), labels[band])[2]
    stats[:, 1] += top
    stats[0] = 0
    return labels, stats


def _bridged(top: np.ndarray, edge: np.ndarray, rows: int) -> np.ndarray:
    """The shoreline as it would run without the boats and poles that stand in front of it."""
    columns = len(top)
    span = max(columns // 8, 1)
    slope = np.sort(edge[span:] - edge[:-span])[(columns - span) // 2] / span if columns > span else 0.0
    level = (edge - slope * np.arange(columns)).astype(np.float32)[None]

    def dent_depths(reach: int) -> np.ndarray:
        # Mirrored ends let a boat at the frame's edge count as a dent too.
        window = np.ones((1, reach | 1), np.uint8)
        return cv2.morphologyEx(level, cv2.MORPH_TOPHAT, window, borderType=cv2.BORDER_REFLECT)[0]

    depth = dent_depths(int(columns * _LAND_WIDTH_SHARE))
    min_depth = max(_DENT_DEPTH_SHARE * rows, 1.5)
    padded = np.concatenate([depth[:1], depth[:1], depth, depth[-1:], depth[-1:]])
    wall = np.abs(padded[4:] - padded[:-4])
    bridged = top.copy()
    for start, stop in _runs(depth >= min_depth):
        deepest = depth[start:stop].max()
        # A bank falls away gently; a hull has a steep side, or is deep for its width.
        steep = wall[start:stop].max() >= max(min_depth, 0.4 * deepest)
        if steep or (start > 0 and stop < columns and deepest >= 0.15 * (stop - start)):
            bridged[start:stop] = np.ceil((edge - depth)[start:stop]) + 1

    # A far boat just off the shore only makes a bump in it, a cell or so deep.
    depth = dent_depths(_BUMP_WIDTH_CELLS)
    for start, stop in _runs(depth >= _BUMP_DEPTH_CELLS / 3):
        run = np.s_[start:stop]
        is_new = (bridged[run] >= top[run] - 1).all()
        if is_new and start > 0 and stop < columns and depth[run].max() >= _BUMP_DEPTH_CELLS:
            bridged[run] = top[run] - 2
    return bridged


def _runs(flags: np.ndarray) -> list[list[int]]:
    """The start and stop of each run of true flags."""
    padded = np.concatenate([[False], flags, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist()


def obstacle_boxes(
    solid: np.ndarray,
    sky: np.ndarray,
    navigable: np.ndarray,
    top: np.ndarray,
    edge: np.ndarray,
    water_margin: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Boxes as x, y, width and height in cells, and by how much each one's surest cell is not water.

    `top` is each column's first navigable row, and `edge` the same to a fraction of a cell.
    """
    rows, columns = solid.shape
    row_numbers = np.arange(rows, dtype=np.int16)[:, None]
    shore = _bridged(top, edge, rows).astype(np.int16)
    before_shore = row_numbers >= shore
    # Sky cannot lie in the water: whatever looks like it there is in the way.
    solid = solid & (before_shore | ~sky)
    solid &= before_shore | ~_slivers(solid)
    labels, stats = _components(solid)
    x, _, width, _, area = stats.T
    at_side = (x == 0) | (x + width == columns)
    large = area > _EDGE_BOAT_SHARE * solid.size
    wide = width > _LAND_WIDTH_SHARE * columns

    afloat = solid & (cv2.dilate(navigable.view(np.uint8), None) > 0)  # type: ignore[call-overload]
    touches_water = np.zeros(len(stats), bool)
    touches_water[labels[afloat]] = True
    cells = np.flatnonzero(solid & before_shore)
    owners = labels.ravel()[cells]
    area_before_shore = np.bincount(owners, minlength=len(stats))
    is_land = (wide & (area_before_shore < area)) | (at_side & (area_before_shore < 0.15 * area) & large)
    whole = touches_water & ~is_land & (area >= _MIN_OBSTACLE_CELLS)

    sampled = np.flatnonzero(solid & (row_numbers >= shore - 3))
    peaks = _peaks(labels.ravel()[sampled], -water_margin.ravel()[sampled], len(stats))
    boxes, margins = _merged(stats[whole, :4], peaks[whole])

    # What juts out of the land into the water: a moored boat, a jetty, a buoy against the shore.
    cells = cells[is_land[owners]]
    if len(cells) >= _MIN_SHORE_PART_CELLS:
        jutting = np.zeros_like(solid)
        jutting.ravel()[cells] = True
        labels, stats = _components(jutting)
        peaks = _peaks(labels.ravel()[cells], -water_margin.ravel()[cells], len(stats))
        kept = stats[:, 4] >= _MIN_SHORE_PART_CELLS
        raised = stats[:, 1] > 0  # its upper part stands against the land
        stats[:, 1] -= raised
        stats[:, 3] += raised
        boxes, margins = np.vstack([boxes, stats[kept, :4]]), np.concatenate([margins, peaks[kept]])
    return boxes, margins


def _slivers(solid: np.ndarray) -> np.ndarray:
    """Long, thin strips: haze or far land on the horizon, which would join a boat there to the coast."""
    height, width = _SLIVER_CELLS_HW
    cells = solid.view(np.uint8)
    thick = cv2.morphologyEx(cells, cv2.MORPH_OPEN, np.ones((height + 1, 1), np.uint8))
    long = cv2.morphologyEx(cv2.dilate(cells, np.ones((3, 1), np.uint8)), cv2.MORPH_OPEN, np.ones((1, width), np.uint8))
    return long > thick


def _merged(boxes: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A thing that comes out in pieces gets one box: each piece joins the largest that it all but touches."""
    if not 1 < len(boxes) <= _MAX_MERGED:
        return boxes, margins
    left, top, width, height = boxes.T.astype(np.int16, order="C")
    right, bottom, area = left + width, top + height, boxes[:, 2] * boxes[:, 3]
    reaches = (left[:, None] <= right + _FRAGMENT_GAP_CELLS) & (top[:, None] <= bottom + _FRAGMENT_GAP_CELLS)
    piece, other = np.nonzero(reaches & reaches.T)
    order = np.argsort(area[other], kind="stable")
    order = order[(area[other] <= _FRAGMENT_AREA_RATIO * area[piece])[order]]
    parents = np.empty(len(boxes), np.intp)
    parents[piece[order]] = other[order]  # the last write, which is the largest, stays
    parents = parents[parents]
    corners, margins = np.column_stack([-left, -top, right, bottom]), margins.copy()
    np.maximum.at(corners, parents, corners)
    np.maximum.at(margins, parents, margins)
    heads = np.flatnonzero(np.bincount(parents))
    return np.hstack([-corners[heads, :2], corners[heads, 2:] + corners[heads, :2]]), margins[heads]


def _peaks(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    peaks = np.zeros(count, np.float32)
    np.maximum.at(peaks, labels, values)
    return peaks
