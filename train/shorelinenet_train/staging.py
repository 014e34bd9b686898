"""Things that the labelled frames hold too few of, staged on their water. Each function edits its frame in place."""

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet.model_format import OBSTACLE, WATER
from shorelinenet_train.augment import Labelled, log_uniform, recolour
from shorelinenet_train.labels import OBJECT

_DRAWN_PX = 64


def stage(pair: Labelled, rng: Generator, donor: Labelled | None) -> None:
    """`donor` is another frame, whose land lends its texture to a wall or a jetty."""
    frame, label = pair
    wet = cv2.inRange(label, WATER, WATER)  # type: ignore[call-overload]
    has_water = wet.any(axis=0)
    if has_water.sum() < 16:
        return
    shore_rows = np.where(has_water, wet.argmax(axis=0), len(label))
    if rng.random() < 0.3:
        _tint_water(frame, wet, rng)
    if donor is not None:
        _build_structure(pair, donor, shore_rows, rng)
        wet = cv2.inRange(label, WATER, WATER)  # type: ignore[call-overload]
    if rng.random() < 0.15:
        _mirror_shore(frame, wet, shore_rows, rng)
    if rng.random() < 0.08:
        _glitter(frame, wet, rng)
    for _ in range(rng.integers(1, 5) if rng.random() < 0.55 else 0):
        x = int(rng.choice(np.flatnonzero(has_water)))
        # Most things afloat are far away, and so lie close under the shore.
        y = int(shore_rows[x] + 2 + (len(label) - 3 - shore_rows[x]) * rng.random() ** 2.5)
        if y < len(label) and label[y, x] == WATER:
            _float_object(pair, x, y, rng)


def _random_colour(rng: Generator) -> np.ndarray:
    grey = rng.choice((rng.uniform(5, 60), rng.uniform(170, 255), rng.uniform(40, 200)))
    return grey + rng.random() * (rng.uniform(0, 255, 3) - grey)


def _smooth_noise(rng: Generator, cells_hw: tuple[int, int], size_wh: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(rng.standard_normal(cells_hw, np.float32), size_wh)


def _blend(window: np.ndarray, paint: np.ndarray, opacity: np.ndarray) -> None:
    opacity = opacity.astype(np.float32)
    window[:] = cv2.blendLinear(np.clip(paint, 0, 255).astype(np.uint8), window, opacity, 1 - opacity)


def _tint_water(frame: np.ndarray, wet: np.ndarray, rng: Generator) -> None:
    """Silt, peat and algae."""
    gains = np.exp(rng.normal(0, 0.13, 3) + rng.normal(-0.05, 0.15))
    cv2.copyTo(recolour(frame, rng.normal(0, 40), log_uniform(rng, 0.6, 1.6), gains), wet, frame)


def _mirror_shore(frame: np.ndarray, wet: np.ndarray, shore_rows: np.ndarray, rng: Generator) -> None:
    height, width = wet.shape
    y, x = np.indices(wet.shape, np.float32)
    shore = cv2.blur(shore_rows[None].astype(np.float32), (9, 1))
    ripple = _smooth_noise(rng, (height // 2, 14), (width, height)) * log_uniform(rng, 0.5, 5)
    mirrored = cv2.remap(frame, x + ripple, 2 * shore - y + ripple, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    share = rng.uniform(0.3, 0.8)
    cv2.copyTo(
        cv2.addWeighted(cv2.blur(mirrored, (1, 3)), share * rng.uniform(0.7, 1), frame, 1 - share, 0), wet, frame
    )


def _glitter(frame: np.ndarray, wet: np.ndarray, rng: Generator) -> None:
    height, width = wet.shape
    count = int(log_uniform(rng, 150, 3000))
    xs = rng.normal(rng.uniform(0, width), rng.uniform(0.04, 0.25) * width, count).astype(int) % width
    sparks = np.zeros(wet.shape, np.float32)
    sparks[rng.integers(0, height, count), xs] = rng.exponential(600, count)
    sparks = cv2.convertScaleAbs(cv2.GaussianBlur(sparks, (7, 3), rng.uniform(0.7, 1.8), sigmaY=0.55)) & wet
    cv2.add(frame, cv2.merge([sparks] * 3), frame)


def _silhouette(rng: Generator) -> tuple[np.ndarray, float]:
    """A ball, cone, post, swimmer or boat that fills a square, and its height over its width."""
    canvas = np.zeros((_DRAWN_PX, _DRAWN_PX), np.uint8)
    kind = rng.random()
    if kind < 0.45:
        centre_y = int(rng.uniform(32, 54))
        cv2.ellipse(canvas, (32, centre_y), (31, centre_y), 0, 0, 360, (255,), -1)
        return canvas, rng.uniform(0.55, 1.15)
    if kind < 0.7:
        inset = int(rng.uniform(0, 28))
        cv2.fillConvexPoly(canvas, np.array([[0, 63], [inset, 0], [63 - inset, 0], [63, 63]], np.int32), (255,))
        return canvas, log_uniform(rng, 0.9, 3.5)
    deck_y, cabin_x = int(rng.uniform(25, 45)), int(rng.uniform(18, 46))
    cv2.fillConvexPoly(canvas, np.array([[0, deck_y], [63, deck_y + 4], [58, 63], [8, 63]], np.int32), (255,))
    cv2.ellipse(canvas, (cabin_x, deck_y // 2 + 4), (int(rng.uniform(6, 18)), deck_y // 2 + 4), 0, 0, 360, (255,), -1)
    return canvas, log_uniform(rng, 0.3, 1.1)


def _float_object(pair: Labelled, x: int, waterline_y: int, rng: Generator) -> None:
    frame, label = pair
    silhouette, aspect = _silhouette(rng)
    size_px = log_uniform(rng, 4, 14) if rng.random() < 0.7 else log_uniform(rng, 12, 60)
    width, height = max(2, round(size_px / aspect**0.5)), max(3, round(size_px * aspect**0.5))
    left, top = x - width // 2 - 2, waterline_y - height - 2
    window = np.s_[top : waterline_y + 2, left : left + width + 4]
    if min(left, top) < 0 or label[window].shape != (height + 4, width + 4):
        return
    opacity = np.pad(cv2.resize(silhouette, (width, height), interpolation=cv2.INTER_AREA), 2) / np.float32(255)
    covered = opacity > 0.3
    opacity = cv2.GaussianBlur(opacity, (5, 5), rng.uniform(0.3, 0.8))
    size_wh = opacity.shape[::-1]
    bands = np.array([_random_colour(rng) for _ in range(rng.choice((1, 1, 2, 3)))], np.float32)[:, None]
    shading = 1 + 0.15 * _smooth_noise(rng, (2, 2), size_wh) + 0.08 * _smooth_noise(rng, (7, 7), size_wh)
    paint = cv2.resize(bands, size_wh, interpolation=cv2.INTER_NEAREST) * shading[..., None]
    paint += rng.uniform(0, 0.45) * (frame[window] - paint)
    if np.abs(paint - frame[window])[covered].max(axis=1).mean() < 22:
        return
    _blend(frame[window], paint, opacity)
    label[window][covered] = OBJECT

    below = np.s_[waterline_y : waterline_y + height + 2, window[1]]
    if rng.random() < 0.6 and (rows := len(label[below])):
        fade = np.linspace(rng.uniform(0.2, 0.7), rng.uniform(0, 0.3), rows)[:, None] * rng.uniform(0.4, 1, (rows, 1))
        reflected = np.s_[-3 : -3 - rows : -1]
        _blend(frame[below], paint[reflected] * 0.8, opacity[reflected] * fade * (label[below] == WATER))


def _build_structure(pair: Labelled, donor: Labelled, shore_rows: np.ndarray, rng: Generator) -> None:
    """A wall, hull or jetty close by, so that the lower frame is not always water."""
    frame, label = pair
    height, width = label.shape
    near_x = rng.choice((-0.05, 1.05, rng.random())) * width
    far_x = np.clip(near_x + np.sign(width / 2 - near_x) * rng.uniform(0.15, 0.65) * width, 0, width - 1)
    shore_y = min(shore_rows[int(far_x)], 0.8 * height)
    far_y = shore_y + rng.uniform(0, 0.3) * (height - shore_y)
    near_y = far_y + rng.uniform(0, 1.1) * (height - far_y)
    near_tall = log_uniform(rng, 0.06, 0.9) * height
    far_tall = near_tall * rng.uniform(0.25, 1)
    corners = np.array([[near_x, near_y], [far_x, far_y], [far_x, far_y - far_tall], [near_x, near_y - near_tall]])

    land = np.argwhere(donor[1][::8, ::8] == OBSTACLE) * 8
    texture_px = 128
    centre = land[rng.integers(len(land))][::-1] if len(land) else np.zeros(2)
    patch = cv2.getRectSubPix(donor[0], (int(log_uniform(rng, 12, 128)),) * 2, tuple(centre.astype(float)))
    # Only land may lend texture: anything else in the patch would teach that water is a wall.
    is_land = cv2.getRectSubPix((donor[1] == OBSTACLE).view(np.uint8), patch.shape[1::-1], tuple(centre.astype(float)))
    colour = _random_colour(rng)
    patch[is_land == 0] = colour
    size_wh = (texture_px, texture_px)
    texture = colour + rng.choice((rng.uniform(0.05, 0.4), 1.0)) * (cv2.resize(patch, size_wh) - colour)
    stains = _smooth_noise(rng, (int(rng.integers(1, 6)), int(rng.integers(4, 70))), size_wh) * rng.uniform(0.01, 0.12)
    texture *= (1 + stains + rng.normal(0, 0.02, size_wh))[..., None]
    texture[-rng.integers(2, 20) :] *= rng.uniform(0.35, 1)
    texture = np.clip(texture, 0, 255).astype(np.uint8)

    def project(quad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        square = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], np.float32) * (texture_px - 1)
        matrix = cv2.getPerspectiveTransform(square, quad.astype(np.float32))
        inside = cv2.fillConvexPoly(np.zeros_like(label), quad.round().astype(np.int32), (1,))
        return cv2.warpPerspective(texture, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE), inside

    mirrored, inside = project(corners + np.array([[0, 0], [0, 0], [0, 2 * far_tall], [0, 2 * near_tall]]))
    opacity = (inside & (label == WATER)) * np.float32(rng.uniform(0.1, 0.7))
    ripple = _smooth_noise(rng, (height // 3, 10), (width, height))
    _blend(frame, cv2.blur(mirrored, (5, 5)), np.clip(cv2.blur(opacity, (7, 15)) * (1 + 0.3 * ripple), 0, 0.9))
    wall, inside = project(corners)
    _blend(frame, wall, cv2.GaussianBlur(inside.astype(np.float32), (3, 3), 0.6))
    label[inside > 0] = OBSTACLE
