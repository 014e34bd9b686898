"""A wall, hull, jetty or reed bed close by, so that the lower frame is not always water."""

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet.core.model_format import OBSTACLE, WATER
from shorelinenet_train.augment.staging.paint import blend, random_colour, smooth_noise
from shorelinenet_train.augment.views import Labelled, log_uniform

_TEXTURE_PX = 256
_TEXTURE_WH = (_TEXTURE_PX, _TEXTURE_PX)
_MIN_PATCH_REACH_PX = 8
_REEDS_BGR, _LEAVES_BGR = np.array([75, 105, 135]), np.array([45, 95, 65])


def build_bank(pair: Labelled, donor: Labelled, shore_rows: np.ndarray, rng: Generator) -> None:
    """`donor` is another frame, whose land lends its texture."""
    frame, label = pair
    height, width = label.shape
    near_x = rng.choice((-0.02, 1.02, -0.02, 1.02, rng.random())) * width
    far_x = np.clip(near_x + np.sign(width / 2 - near_x) * rng.uniform(0.15, 0.9) * width, 0, width - 1)
    shore_y = min(shore_rows[int(far_x)], 0.8 * height)
    far_y = shore_y + rng.random() ** 2 * 0.5 * (height - shore_y)
    near_y = far_y + rng.uniform(0, 2.2) * (height - far_y)
    is_tall = rng.random() < 0.8
    is_overgrown = is_tall and rng.random() < 0.35
    near_tall = near_y - rng.uniform(-0.4, 0.9) * shore_y + 8 if is_tall else rng.uniform(0.05, 0.3) * height
    far_tall = near_tall * rng.uniform(0.08, 0.6 if is_tall else 1)
    corners = np.array([[near_x, near_y], [far_x, far_y], [far_x, far_y - far_tall], [near_x, near_y - near_tall]])
    # A wall in the colour of the water or the sky can be told only by its grain and its place.
    colour = frame[rng.integers(height), rng.integers(width)] if rng.random() < 0.4 else random_colour(rng)
    land = _land_texture(donor, np.clip(colour, 25, 230), rng)
    texture = _plants(land, rng) if is_overgrown else _wall(land, np.clip(colour, 25, 230), rng)
    cover = np.full(_TEXTURE_WH, 255, np.uint8)
    if is_overgrown:
        rows = np.arange(_TEXTURE_PX)[:, None]
        for edge_rows, raggedness_px in ((rows, 12), (rows[::-1], 4)):
            outline = smooth_noise(rng, (1, 12), (_TEXTURE_PX, 1)) + smooth_noise(rng, (1, 90), (_TEXTURE_PX, 1)) / 3
            cover[edge_rows < raggedness_px * (1.5 + outline)] = 0
    picture = np.dstack([np.clip(texture, 0, 255).astype(np.uint8), cover])

    def projected(quad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        square = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], np.float32) * (_TEXTURE_PX - 1)
        matrix = cv2.getPerspectiveTransform(square, quad.astype(np.float32))
        warped = cv2.warpPerspective(picture, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        inside = cv2.fillConvexPoly(np.zeros_like(label), quad.round().astype(np.int32), (1,))
        return cv2.cvtColor(warped, cv2.COLOR_BGRA2BGR), inside * (warped[..., 3] > 127)

    mirrored, inside = projected(corners + np.array([[0, 0], [0, 0], [0, 2 * far_tall], [0, 2 * near_tall]]))
    opacity = (inside & (label == WATER)) * np.float32(rng.uniform(0.2, 0.9))
    ripple = smooth_noise(rng, (height // 3, 10), (width, height)) * rng.uniform(0.03, 0.3)
    mirrored = cv2.convertScaleAbs(cv2.blur(mirrored, (5, 3)), alpha=rng.uniform(0.35, 0.85))
    blend(frame, mirrored, np.clip(cv2.blur(opacity, (5, 3)) * (1 + ripple), 0, 0.92))
    bank, inside = projected(corners)
    blend(frame, bank, cv2.GaussianBlur(inside.astype(np.float32), (3, 3), 0.6))
    label[inside > 0] = OBSTACLE


def _land_texture(donor: Labelled, colour: np.ndarray, rng: Generator) -> np.ndarray:
    """A patch of nothing but land, tiled, since a near bank is in sharp focus. Plain `colour` without one."""
    land = cv2.copyMakeBorder((donor[1][::4, ::4] == OBSTACLE).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    clear_px = 4 * (cv2.distanceTransform(land, cv2.DIST_C, 3)[1:-1, 1:-1].astype(int) - 1)
    if clear_px.max() < _MIN_PATCH_REACH_PX:
        return np.full((*_TEXTURE_WH, 3), colour, np.float32)
    places = np.argwhere(clear_px >= max(0.6 * clear_px.max(), _MIN_PATCH_REACH_PX))
    row, column = places[rng.integers(len(places))]
    reach = clear_px[row, column]
    patch = donor[0][4 * row - reach : 4 * row + reach, 4 * column - reach : 4 * column + reach]
    # Turned, so that the tiles' seams cannot pass for a waterline.
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), log_uniform(rng, 0.8, 2.5))
    border = cv2.BORDER_WRAP if rng.random() < 0.5 else cv2.BORDER_REFLECT
    return cv2.warpAffine(patch, turn, _TEXTURE_WH, borderMode=border).astype(np.float32)


def _wall(land: np.ndarray, colour: np.ndarray, rng: Generator) -> np.ndarray:
    """Concrete, planks or stone, tinged by the land, and sometimes with plants or that land on top."""
    tinge = float(rng.choice((0.04, 0.15, 0.35, 0.6, 1.0, 1.0)))
    texture = land * tinge + ((1 - tinge) * colour).astype(np.float32)
    streaks = smooth_noise(rng, (int(rng.integers(1, 12)), int(rng.integers(6, 160))), _TEXTURE_WH)
    shade = 1 + streaks * log_uniform(rng, 0.01, 0.12)
    for cells in (5, 24, 160):
        shade += smooth_noise(rng, (cells, cells), _TEXTURE_WH) * log_uniform(rng, 0.01, 0.12)
    for joints in (shade, shade.T):
        if rng.random() < 0.3:
            joints[:: rng.integers(8, 90)] *= rng.uniform(0.5, 0.9)
    shade[-rng.integers(2, 24) :] *= rng.uniform(0.4, 1)
    texture *= shade[..., None]
    if (top_rows := int(rng.uniform(-0.3, 0.45) * _TEXTURE_PX)) > 0:
        texture[:top_rows] = (land if rng.random() < 0.6 else _plants(land, rng))[:top_rows]
    return texture


def _plants(land: np.ndarray, rng: Generator) -> np.ndarray:
    """Stalks and leaves, from green to dry, in shade towards the water."""
    shade = np.ones(_TEXTURE_WH, np.float32)
    for _ in range(2):
        stalks = smooth_noise(rng, (int(log_uniform(rng, 8, 120)), int(rng.integers(90, 256))), _TEXTURE_WH)
        leaning = np.array([[1, rng.normal(0, 0.25), 0], [0, 1, 0]])
        shade += cv2.warpAffine(stalks, leaning, _TEXTURE_WH, borderMode=cv2.BORDER_WRAP) * log_uniform(
            rng, 0.025, 0.22
        )
    shade += smooth_noise(rng, (14, 20), _TEXTURE_WH) * rng.uniform(0.05, 0.2)
    shade *= np.linspace(1, rng.uniform(0.3, 1), _TEXTURE_PX, dtype=np.float32)[:, None] * rng.uniform(0.55, 1.3)
    dryness = np.clip(rng.uniform(-0.2, 1.2) + 0.3 * smooth_noise(rng, (4, 5), _TEXTURE_WH), 0, 1)[..., None]
    colours = (_LEAVES_BGR + dryness * (_REEDS_BGR - _LEAVES_BGR)).astype(np.float32)
    return (colours + float(rng.uniform(0, 0.9)) * (land - colours)) * shade[..., None]
