"""Which of the cells that are not water make up obstacles, and which are land."""

import cv2
import numpy as np

from shorelinenet.scene.regions import find_regions, runs

_MIN_OBSTACLE_CELLS = 2
_MIN_SHORE_PART_CELLS = 8  # smaller parts are mostly the ragged edge of a bank
_LAND_WIDTH_SHARE = 0.5
_DENT_DEPTH_SHARE = 0.01  # of the frame's height
_EDGE_BOAT_SHARE = 0.01  # of the frame's area
_BUMP_WIDTH_CELLS, _BUMP_DEPTH_CELLS = 9, 1.0
_SLIVER_CELLS_HW = (2, 9)
_FRAGMENT_GAP_CELLS, _FRAGMENT_AREA_RATIO = 2, 20
_MAX_MERGED = 500  # beyond it, comparing all pairs would cost more than the network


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
    bridged = top.astype(np.int16)
    if dents := runs(depth >= min_depth):
        padded = np.concatenate([depth[:1], depth[:1], depth, depth[-1:], depth[-1:]])
        depths, walls = depth.tolist(), np.abs(padded[4:] - padded[:-4]).tolist()
        for start, stop in dents:
            deepest = max(depths[start:stop])
            # A bank falls away gently; a hull has a steep side, or is deep for its width.
            steep = max(walls[start:stop]) >= max(min_depth, 0.4 * deepest)
            if steep or (start > 0 and stop < columns and deepest >= 0.15 * (stop - start)):
                bridged[start:stop] = np.ceil(edge[start:stop] - depth[start:stop]) + 1

    # A far boat just off the shore only makes a bump in it, a cell or so deep.
    depth = dent_depths(_BUMP_WIDTH_CELLS)
    depths = depth.tolist()
    for start, stop in runs(depth >= _BUMP_DEPTH_CELLS / 3):
        run = np.s_[start:stop]
        is_bump = start > 0 and stop < columns and max(depths[run]) >= _BUMP_DEPTH_CELLS
        if is_bump and (bridged[run] >= top[run] - 1).all():
            bridged[run] = top[run] - 2
    return bridged


def obstacle_boxes(
    solid: np.ndarray,
    sky: np.ndarray,
    navigable: np.ndarray,
    top: np.ndarray,
    edge: np.ndarray,
    water_margin: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Corners in cells, [4, obstacles], and by how much each one's surest cell is not water.

    `top` is each column's first navigable row, and `edge` the same to a fraction of a cell.
    """
    rows, columns = solid.shape
    row_numbers = np.arange(rows, dtype=np.int16)[:, None]
    shore = _bridged(top, edge, rows)
    before_shore = row_numbers >= shore
    # Sky cannot lie in the water: whatever looks like it there is in the way.
    solid = solid & (before_shore | ~sky)
    solid &= before_shore | ~_slivers(solid)
    labels, corners, areas = find_regions(solid)

    # Nothing far behind the shoreline bears on a region's kind or its score.
    cells = (solid & (row_numbers >= shore - 3)).ravel().nonzero()[0]
    owners, margins = labels.take(cells).astype(np.intp), -water_margin.take(cells)
    is_before = before_shore.take(cells)
    by_water = cv2.dilate(navigable.view(np.uint8), None).view(bool)  # type: ignore[call-overload]
    touches_water = np.bincount(labels[solid & by_water], minlength=len(areas)) > 0
    areas_before = np.bincount(owners[is_before], minlength=len(areas))
    left, _, right, _ = corners
    is_headland = ((left == 0) | (right == columns)) & (areas > _EDGE_BOAT_SHARE * solid.size)
    is_land = (right - left > _LAND_WIDTH_SHARE * columns) & (areas_before < areas)
    is_land |= is_headland & (areas_before < 0.15 * areas)
    whole = touches_water & ~is_land & (areas >= _MIN_OBSTACLE_CELLS)
    boxes, peaks = _merged(corners[:, whole], _peaks(owners, margins, len(areas))[whole])

    # What juts out of the land into the water: a moored boat, a jetty, a buoy against the shore.
    juts = is_before & is_land[owners]
    if len(cells := cells[juts]) >= _MIN_SHORE_PART_CELLS:
        jutting = np.zeros_like(solid)
        jutting.put(cells, True)
        labels, corners, areas = find_regions(jutting)
        corners[1] -= corners[1] > 0  # its upper part stands against the land
        kept = areas >= _MIN_SHORE_PART_CELLS
        boxes = np.concatenate([boxes, corners[:, kept]], axis=1)
        peaks = np.concatenate([peaks, _peaks(labels.take(cells), margins[juts], len(areas))[kept]])
    return boxes, peaks


def _slivers(solid: np.ndarray) -> np.ndarray:
    """Long, thin strips: haze or far land on the horizon, which would join a boat there to the coast."""
    height, width = _SLIVER_CELLS_HW
    cells = solid.view(np.uint8)
    thick = cv2.morphologyEx(cells, cv2.MORPH_OPEN, np.ones((height + 1, 1), np.uint8))
    long = cv2.morphologyEx(cv2.dilate(cells, np.ones((3, 1), np.uint8)), cv2.MORPH_OPEN, np.ones((1, width), np.uint8))
    return long > thick


def _merged(corners: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A thing that comes out in pieces gets one box: each piece joins the largest that it all but touches."""
    if not 1 < (count := len(margins)) <= _MAX_MERGED:
        return corners, margins
    left, top, right, bottom = corners.astype(np.int16, order="C")
    reaches = (left[:, None] <= right + _FRAGMENT_GAP_CELLS) & (top[:, None] <= bottom + _FRAGMENT_GAP_CELLS)
    piece, other = np.divmod((reaches & reaches.T).ravel().nonzero()[0], count)
    if len(piece) == count:  # each reaches only itself
        return corners, margins
    area = (corners[2] - corners[0]) * (corners[3] - corners[1])
    order = area[other].argsort(kind="stable")
    order = order[(area[other] <= _FRAGMENT_AREA_RATIO * area[piece])[order]]
    parents = np.empty(count, np.intp)
    parents[piece[order]] = other[order]  # the last write, which is the largest, stays
    parents = parents[parents]
    for values, outermost in zip((*corners, margins), [np.minimum] * 2 + [np.maximum] * 3, strict=True):
        outermost.at(values, parents, values.copy())
    heads = np.bincount(parents).nonzero()[0]
    return corners[:, heads], margins[heads]


def _peaks(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    peaks = np.zeros(count, np.float32)
    np.maximum.at(peaks, labels, values)
    return peaks
