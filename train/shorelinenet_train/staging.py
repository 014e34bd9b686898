"""Things that the labelled frames hold too few of, staged on their water. Each function edits its frame in place."""

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet.model_format import OBSTACLE, WATER
from shorelinenet_train.augment import Labelled, log_uniform, recolour
from shorelinenet_train.labels import OBJECT

_DRAWN_PX, _TEXTURE_PX = 64, 192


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
    # Without a crowd now and then, a field of buoys would pass for a texture of the water.
    is_crowded = rng.random() < 0.025
    for _ in range(rng.integers(20, 90) if is_crowded else rng.integers(1, 5) if rng.random() < 0.6 else 0):
        x = int(rng.choice(np.flatnonzero(has_water)))
        # Most things afloat are far away, and so lie close under the shore.
        y = int(shore_rows[x] + 2 + (len(label) - 3 - shore_rows[x]) * rng.random() ** (1 if is_crowded else 2.5))
        if y < len(label) and label[y, x] == WATER:
            (_float_line if rng.random() < 0.04 and not is_crowded else _float_object)(pair, x, y, rng)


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
    mirrored = cv2.remap(frame, x + ripple, 2 * shore - y + ripple, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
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
    is_under_bow = rng.random() < 0.08
    size_px = log_uniform(rng, 12, 60) if is_under_bow or rng.random() < 0.3 else log_uniform(rng, 4, 14)
    width, height = max(2, round(size_px / aspect**0.5)), max(3, round(size_px * aspect**0.5))
    if is_under_bow:  # only its top shows
        waterline_y = len(label) + height - int(log_uniform(rng, 3, height + 1))
    left, top = x - width // 2 - 2, waterline_y - height - 2
    window = np.s_[max(top, 0) : waterline_y + 2, max(left, 0) : left + width + 4]
    opacity = np.pad(cv2.resize(silhouette, (width, height), interpolation=cv2.INTER_AREA), 2) / np.float32(255)
    opacity = opacity[max(-top, 0) : max(len(label) - top, 0), max(-left, 0) : label.shape[1] - left]
    if (opacity > 0.3).sum() < 6:
        return
    covered = opacity > 0.3
    opacity = np.asarray(cv2.GaussianBlur(opacity, (5, 5), rng.uniform(0.3, 0.8)), np.float32)
    size_wh = opacity.shape[::-1]
    bands = np.array([_random_colour(rng) for _ in range(rng.choice((1, 1, 2, 3)))], np.float32)[:, None]
    shading = 1 + 0.15 * _smooth_noise(rng, (2, 2), size_wh) + 0.08 * _smooth_noise(rng, (7, 7), size_wh)
    paint = cv2.resize(bands, size_wh, interpolation=cv2.INTER_NEAREST) * shading[..., None]
    paint += rng.uniform(0, 0.45) * (frame[window] - paint)
    if np.abs(paint - frame[window])[covered].max(axis=1).mean() < 16:
        return
    _blend(frame[window], paint, opacity)
    label[window][covered] = OBJECT

    if rng.random() < 0.7 and (rows := min(len(label) - waterline_y, len(opacity) - 3)) > 0:
        below = np.s_[waterline_y : waterline_y + rows, window[1]]
        fade = np.linspace(rng.uniform(0.2, 0.85), rng.uniform(0, 0.5), rows)[:, None] * rng.uniform(0.5, 1, (rows, 1))
        reflected = np.s_[-3 : -3 - rows : -1]
        _blend(frame[below], paint[reflected] * 0.8, opacity[reflected] * fade * (label[below] == WATER))


def _float_line(pair: Labelled, x: int, y: int, rng: Generator) -> None:
    """A rope of floats, as round a bathing area."""
    frame, label = pair
    count, radius_px = int(rng.integers(15, 70)), rng.uniform(0.8, 2.6)
    along = np.arange(count) * radius_px * rng.uniform(1.3, 3) * rng.choice((-1, 1))
    centres = np.column_stack([x + along, y + along * rng.normal(0, 0.12) + along**2 * rng.normal(0, 2e-4)])
    opacity = np.zeros_like(label)
    for centre in (8 * centres).astype(int).tolist():
        cv2.circle(opacity, centre, int(8 * radius_px), (255,), -1, cv2.LINE_AA, 3)
    opacity[label != WATER] = 0
    left, top, width, height = cv2.boundingRect(opacity)
    window, colour = np.s_[top : top + height, left : left + width], _random_colour(rng)
    if width and np.abs(colour - frame[y, x]).max() > 40:
        paint = colour * rng.uniform(0.7, 1.1, (height, width, 1))
        _blend(frame[window], paint, opacity[window] / 255)
        label[opacity > 90] = OBJECT


def _wall_texture(donor: Labelled, rng: Generator) -> np.ndarray:
    """Concrete, planks or stone, tinged by a patch of the donor's land, and sometimes with that land on top."""
    size_wh = (_TEXTURE_PX, _TEXTURE_PX)
    land = np.argwhere(donor[1][::8, ::8] == OBSTACLE) * 8
    centre = tuple((land[rng.integers(len(land))][::-1] if len(land) else np.zeros(2)).astype(float))
    patch_wh = (int(log_uniform(rng, 24, 160)),) * 2
    patch, colour = cv2.getRectSubPix(donor[0], patch_wh, centre), np.clip(_random_colour(rng), 25, 230)
    # Anything but land in the patch would teach that water is a wall.
    patch[cv2.getRectSubPix((donor[1] == OBSTACLE).view(np.uint8), patch_wh, centre) == 0] = colour
    land_texture = cv2.resize(patch, size_wh).astype(np.float32)
    texture = colour.astype(np.float32) + rng.choice((0.08, 0.25, 0.5, 1.0)) * (
        land_texture - colour.astype(np.float32)
    )
    streaks = _smooth_noise(rng, (int(rng.integers(1, 8)), int(rng.integers(6, 120))), size_wh)
    shade = 1 + streaks * rng.uniform(0.01, 0.12)
    for cells in (5, 24, 96):
        shade += _smooth_noise(rng, (cells, cells), size_wh) * log_uniform(rng, 0.01, 0.12)
    for joints in (shade, shade.T):
        if rng.random() < 0.35:
            joints[:: rng.integers(8, 70)] *= rng.uniform(0.5, 0.9)
    shade[-rng.integers(2, 24) :] *= rng.uniform(0.4, 1)
    texture *= shade[..., None]
    top_rows = int(rng.uniform(-0.3, 0.5) * _TEXTURE_PX)
    texture[: max(top_rows, 0)] = land_texture[: max(top_rows, 0)]
    return np.clip(texture, 0, 255).astype(np.uint8)


def _build_structure(pair: Labelled, donor: Labelled, shore_rows: np.ndarray, rng: Generator) -> None:
    """A wall, hull or jetty close by, so that the lower frame is not always water."""
    frame, label = pair
    height, width = label.shape
    near_x = rng.choice((-0.02, 1.02, -0.02, 1.02, rng.random())) * width
    far_x = np.clip(near_x + np.sign(width / 2 - near_x) * rng.uniform(0.15, 0.8) * width, 0, width - 1)
    shore_y = min(shore_rows[int(far_x)], 0.8 * height)
    far_y = shore_y + rng.random() ** 2 * 0.4 * (height - shore_y)
    near_y = far_y + rng.uniform(0, 1.6) * (height - far_y)
    is_wall = rng.random() < 0.65
    near_tall = near_y - rng.uniform(-0.4, 0.9) * shore_y + 8 if is_wall else rng.uniform(0.05, 0.3) * height
    far_tall = near_tall * rng.uniform(0.12, 0.7 if is_wall else 1)
    corners = np.array([[near_x, near_y], [far_x, far_y], [far_x, far_y - far_tall], [near_x, near_y - near_tall]])
    texture = _wall_texture(donor, rng)

    def project(quad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        square = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], np.float32) * (_TEXTURE_PX - 1)
        matrix = cv2.getPerspectiveTransform(square, quad.astype(np.float32))
        inside = cv2.fillConvexPoly(np.zeros_like(label), quad.round().astype(np.int32), (1,))
        return cv2.warpPerspective(texture, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE), inside

    mirrored, inside = project(corners + np.array([[0, 0], [0, 0], [0, 2 * far_tall], [0, 2 * near_tall]]))
    opacity = (inside & (label == WATER)) * np.float32(rng.uniform(0.2, 0.9))
    ripple = _smooth_noise(rng, (height // 3, 10), (width, height)) * rng.uniform(0.03, 0.3)
    mirrored = cv2.convertScaleAbs(cv2.blur(mirrored, (5, 3)), alpha=rng.uniform(0.35, 0.85))
    _blend(frame, mirrored, np.clip(cv2.blur(opacity, (5, 3)) * (1 + ripple), 0, 0.92))
    wall, inside = project(corners)
    _blend(frame, wall, cv2.GaussianBlur(inside.astype(np.float32), (3, 3), 0.6))
    label[inside > 0] = OBSTACLE
