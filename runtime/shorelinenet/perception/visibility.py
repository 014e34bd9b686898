"""Whether the picture shows water where the scan needs it, judged from a thumbnail at a fixed cost.

Water shows itself by ripples or by reflections. Whatever lies on a lens is out of focus, and shows only sensor noise.
"""

import cv2
import numpy as np

from shorelinenet.core.status import Fault, Status

THUMBNAIL_WH = 192, 144
TILES_WH = 16, 12

_DARK = Fault(Status.DARK, "too dark to see the water")
_BLOWN_OUT = Fault(Status.BLOWN_OUT, "glare hides the water")
_COVERED = Fault(Status.COVERED, "no water shows: lens covered or misted?")

_DARK_LEVEL, _DARK_SHARE = 28, 0.7  # of 255; an unlit hull is lost below it
_BLOWN_LEVEL = 245
_DIM_LEVEL = 42
# Structure is the curvature of brightness across strips of the thumbnail, in levels.
_STRIP_LENGTH_PX, _STRIP_WIDTH_PX = 12, 3
_NOISE_GAIN = 0.068  # what white noise gives in the strips, for each level that it gives in single pixels
_MAX_NOISE = 1.8  # more than a sensor gives by day: beyond it, the grain is the water's own
# A tile is blank under the first of these, or under the second times its noise. Pure noise gives 1 times.
_BLANK_STRUCTURE, _BLANK_NOISES = 0.6, 1.7
# A direction needs one tile with more than this, somewhere: JPEG and noise filters lift pure noise to about 2.3.
_SURE_STRUCTURE, _SURE_NOISES = 1.0, 2.8
_MAX_UNSEEN_COLUMNS = 2  # of tiles, side by side. So wide are the bars beside a 4:3 picture in a 16:9 frame
_MIN_FOCUS = 0.36  # a sharp edge gives 1, the softest real frame 0.5, and a misted lens 0.2 to 0.3
_MAX_BLANK_PART_SHARE = 0.4  # of the water, or of the rest. The calmest real water leaves a quarter blank
_MAX_BLANK_SHARE = 0.6  # of both together
_MIN_WATER_SHARE = 0.05  # with less, the network sees only mud, darkness or a wall, and there is nothing to steer by
_MIN_JUDGED_TILES = 8
# A glassy sea in haze is blank too. It has a sharp horizon, and the colour of the sky that it mirrors.
_MIN_HORIZON_STEP, _MIN_HORIZON_NOISES, _MIN_SHARPNESS = 3.0, 5, 0.7
_MAX_MIRROR_LEVELS = 24

_CURVATURE = np.array([[-1, 2, -1]], np.float32)


def visibility_fault(
    thumbnail: np.ndarray, grey: np.ndarray, water: np.ndarray, below: np.ndarray, hull: np.ndarray
) -> Fault | None:
    """What hides the water, if anything.

    Args:
        thumbnail: Single pixels of the frame, `THUMBNAIL_WH` of them.
        grey: The same in grey.
        water: The tiles that the network takes for navigable water.
        below: The tiles below the horizon, without those of the boat itself.
        hull: The tiles of the boat itself.
    """
    judged = water | below
    if np.count_nonzero(judged) < _MIN_JUDGED_TILES:
        judged = ~hull
    levels = grey.astype(np.float32)
    width, height = THUMBNAIL_WH
    flat = cv2.resize(levels, (width // _STRIP_LENGTH_PX, height // _STRIP_WIDTH_PX), interpolation=cv2.INTER_AREA)
    brightness = _tile_means(flat)
    if _share(brightness <= _DARK_LEVEL, judged) >= _DARK_SHARE:
        return _DARK

    structure, noise = _structure_and_noise(levels, flat)
    blank = judged & (structure < np.maximum(_BLANK_STRUCTURE, _BLANK_NOISES * noise))
    sure = ~hull & (structure >= np.maximum(_SURE_STRUCTURE, _SURE_NOISES * noise))
    is_blind = _has_unseen_directions(sure, judged) or _focus(levels) < _MIN_FOCUS
    is_blind |= _share(water, judged) < _MIN_WATER_SHARE
    is_blank = max(_share(blank & water, judged), _share(blank & ~water, judged)) >= _MAX_BLANK_PART_SHARE
    is_blank |= _share(blank, judged) >= _MAX_BLANK_SHARE
    if not is_blind and (not is_blank or _is_glassy_sea(thumbnail, levels, blank, float(noise.mean()))):
        return None
    if _share(brightness >= _BLOWN_LEVEL, blank) >= 0.5:
        return _BLOWN_OUT
    return _DARK if _share(brightness <= _DIM_LEVEL, ~hull) >= _DARK_SHARE else _COVERED


def _share(tiles: np.ndarray, among: np.ndarray) -> float:
    return int(np.count_nonzero(tiles & among)) / max(int(np.count_nonzero(among)), _MIN_JUDGED_TILES)


def _tile_means(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, TILES_WH, interpolation=cv2.INTER_AREA)


def _curvature(levels: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return _tile_means(np.abs(cv2.filter2D(levels, -1, kernel, borderType=cv2.BORDER_REFLECT)))


def _structure_and_noise(levels: np.ndarray, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each tile. Strips cancel noise, and keep ripples, which lie flat, and reflections, which stand upright."""
    width, height = THUMBNAIL_WH
    upright = cv2.resize(levels, (width // _STRIP_WIDTH_PX, height // _STRIP_LENGTH_PX), interpolation=cv2.INTER_AREA)
    structure = np.maximum(_curvature(flat, _CURVATURE.T), _curvature(upright, _CURVATURE))
    grain = cv2.filter2D(levels[::3] - 2 * levels[1::3] + levels[2::3], -1, _CURVATURE)  # curvature both ways
    return structure, np.minimum(_NOISE_GAIN * _tile_means(np.abs(grain)), _MAX_NOISE)


def _has_unseen_directions(sure: np.ndarray, judged: np.ndarray) -> bool:
    """Whether several columns show nothing at all. The top and bottom rows may hold a camera's caption."""
    unseen = judged.any(axis=0) & ~sure[1:-1].any(axis=0)
    return bool(np.convolve(unseen, np.ones(_MAX_UNSEEN_COLUMNS + 1)).max() > _MAX_UNSEEN_COLUMNS)


def _focus(levels: np.ndarray) -> float:
    """How abrupt the strongest level edges are, in the sharpest quarter of the columns, between the captions."""
    strips = cv2.resize(levels, (32, len(levels) // 2), interpolation=cv2.INTER_AREA)[7:-7]
    slopes = np.diff(strips, axis=0)
    bends, steps = np.abs(slopes[1:] - slopes[:-1]), np.abs(slopes[1:] + slopes[:-1])
    bend, step = (np.sort(values.max(axis=0))[-8] for values in (bends, steps))
    return float(bend / max(step, 1e-3))


def _is_glassy_sea(thumbnail: np.ndarray, levels: np.ndarray, blank: np.ndarray, noise: float) -> bool:
    """Whether most blank columns lie under an edge that is in focus, and mirror what is above it."""
    strips_wh = TILES_WH[0], THUMBNAIL_WH[1]
    profiles = cv2.resize(levels, strips_wh, interpolation=cv2.INTER_AREA)
    colours = cv2.resize(thumbnail, strips_wh, interpolation=cv2.INTER_AREA).astype(np.float32)
    tile_colours = _tile_means(thumbnail)
    margin = THUMBNAIL_WH[1] // TILES_WH[1]
    votes = []
    for column in np.flatnonzero(blank.sum(axis=0) >= 2):
        profile = profiles[:, column]
        row = margin + int(np.abs(profile[3:] - profile[:-3])[margin:-margin].argmax())
        step = abs(profile[row + 3] - profile[row])
        is_sharp = step >= max(
            _MIN_HORIZON_STEP, _MIN_HORIZON_NOISES * noise, _MIN_SHARPNESS * np.ptp(profile[row - 3 : row + 7])
        )
        sky = colours[row - margin : row - 3, column].mean(axis=0)
        water = tile_colours[blank[:, column], column].mean(axis=0)
        votes.append(is_sharp and np.abs(sky - water).max() <= _MAX_MIRROR_LEVELS)
    return bool(votes) and bool(np.mean(votes) >= 0.75)
