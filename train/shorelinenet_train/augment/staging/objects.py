"""Things afloat: drawn ones, and real ones cut out of other frames."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet.core.model_format import WATER
from shorelinenet_train.augment.staging.paint import blend, random_colour, smooth_noise
from shorelinenet_train.augment.views import Labelled, log_uniform
from shorelinenet_train.data.labels import IGNORE, OBJECT

_DRAWN_PX = 64
_MARGIN_PX = 2
_MAX_CUT_OUT_PX = 96
# Red and green of several makes, as they mark most channels, then yellow, orange, blue, white and black.
_SIGNAL_BGR = (
    *((40, 35, 215), (70, 70, 240), (30, 25, 150)),
    *((70, 160, 20), (130, 190, 40), (60, 100, 20), (110, 140, 30), (150, 190, 30), (90, 120, 15), (120, 170, 60)),
    *((50, 210, 230), (30, 110, 245), (180, 90, 30), (235, 235, 235), (25, 25, 25)),
)


class CutOut(NamedTuple):
    picture: np.ndarray  # BGR, and the object's mask as a fourth channel
    water_bgr: np.ndarray
    is_whole: bool  # else the frame's bottom edge cut it, and it has no waterline


class _Sprite(NamedTuple):
    paint: np.ndarray
    opacity: np.ndarray
    min_contrast: float  # in grey levels; anything fainter would teach the network to guess
    has_shape: bool  # else it is a speck, which only its colour sets apart


class Stock(NamedTuple):
    """Real objects to stage."""

    every: Sequence[CutOut]
    whole: Sequence[CutOut]

    @classmethod
    def of(cls, found: Iterable[CutOut]) -> "Stock":
        every = list(found)
        return cls(every, [cut_out for cut_out in every if cut_out.is_whole])


def cut_outs(pair: Labelled) -> Iterator[CutOut]:
    """The frame's objects that have water all round them."""
    frame, label = pair
    _, owners, stats, _ = cv2.connectedComponentsWithStats((label == OBJECT).view(np.uint8))
    for index, (x, y, width, height, _) in enumerate(stats[1:], 1):
        around = np.s_[max(y - 3, 0) : y + height + 3, max(x - 3, 0) : x + width + 3]
        wet = label[around] == WATER
        is_alone = np.isin(label[around], (WATER, OBJECT, IGNORE)).mean() > 0.95
        if is_alone and wet.any() and x > 0 and x + width < label.shape[1] and max(width, height) <= _MAX_CUT_OUT_PX:
            box = np.s_[y : y + height, x : x + width]
            picture = np.dstack([frame[box], (owners[box] == index) * np.uint8(255)])
            yield CutOut(picture, frame[around][wet].mean(axis=0), y + height < len(label))


def float_object(pair: Labelled, x: int, waterline_y: int, size_px: float, rng: Generator) -> None:
    _place(pair, _drawn(size_px, pair[0][waterline_y, x], rng), x, waterline_y, rng)


def float_ball(pair: Labelled, x: int, waterline_y: int, rng: Generator) -> None:
    """A small, plain buoy in sharp focus. Only its outline tells a white or black one from a glint or a reflection."""
    width = log_uniform(rng, 6.5, 13)
    height = width * log_uniform(rng, 0.8, 1.6)  # a wide frame is stretched upwards
    rows, columns = np.indices((math.ceil(height) + 2 * _MARGIN_PX, math.ceil(width) + 2 * _MARGIN_PX), np.float32)
    across, down = (2 * (columns - columns.mean()) / width, 2 * (rows - rows.mean()) / height)
    opacity = np.clip(0.5 + (1 - np.hypot(across, down)) * width / 2 / rng.uniform(1, 2), 0, 1)
    grey = rng.uniform(*((10, 50), (200, 255))[rng.integers(2)]) + rng.normal(0, 4, 3)
    shading = 1 + rng.random() ** 2 * (rng.normal(0, 0.15) * across - 0.25 * down)
    paint = (grey if rng.random() < 0.75 else random_colour(rng)) * shading[..., None]
    _place(pair, _Sprite(paint, opacity, 28, True), x, waterline_y, rng, reflection_share=0.4)


def float_marker(pair: Labelled, x: int, waterline_y: int, rng: Generator) -> None:
    """A can, pillar or ball in a signal colour, from far away to alongside, on a reflection nearly as bright."""
    is_ball = rng.random() < 0.3
    width = round(log_uniform(rng, 5, 30) if is_ball else 2 + log_uniform(rng, 2, 35))
    height = round(width * (rng.uniform(0.8, 1.4) if is_ball else rng.uniform(2, 6)))
    outline = np.zeros((_DRAWN_PX, _DRAWN_PX), np.uint8)
    if is_ball:
        cv2.ellipse(outline, (32, 36), (31, 36), 0, 0, 360, (255,), -1)
    else:
        inset = int(rng.uniform(0, 20))
        top = inset + int(rng.uniform(0, 10))
        cv2.fillConvexPoly(outline, np.array([[inset, 63], [top, 0], [63 - top, 0], [63 - inset, 63]]), (255,))
        cv2.ellipse(outline, (32, 60), (31, int(rng.uniform(3, 16))), 0, 0, 360, (255,), -1)  # its float
    opacity = np.pad(cv2.resize(outline, (width, height), interpolation=cv2.INTER_AREA), _MARGIN_PX) / np.float32(255)
    colour = np.array(_SIGNAL_BGR[rng.integers(len(_SIGNAL_BGR))]) * rng.uniform(0.5, 1.15) + rng.normal(0, 12, 3)
    sunlit = 1 + np.linspace(-1, 1, opacity.shape[1]) * rng.normal(0, 0.25)
    paint = colour * (sunlit + smooth_noise(rng, (5, 2), opacity.shape[::-1]) * rng.uniform(0, 0.12))[..., None]
    sprite = _Sprite(paint, np.asarray(cv2.GaussianBlur(opacity, (3, 3), rng.uniform(0.3, 0.8))), 24, True)
    _place(pair, sprite, x, waterline_y, rng, reflection_share=0.85)


def float_cut_out(pair: Labelled, x: int, waterline_y: int, whole: Sequence[CutOut], rng: Generator) -> None:
    _place(pair, _relit(whole[int(rng.integers(len(whole)))], pair[0], x, waterline_y, rng), x, waterline_y, rng)


def slip_under_bow(pair: Labelled, x: int, real: Sequence[CutOut], rng: Generator) -> None:
    """Something so near that only its top is still in the frame."""
    frame, bottom = pair[0], len(pair[0]) - 1
    if real and rng.random() < 0.5:
        sprite = _relit(real[int(rng.integers(len(real)))], frame, x, bottom, rng)
    else:
        sprite = _drawn(log_uniform(rng, 12, 120), frame[bottom, x], rng)
    height = len(sprite.opacity) - 2 * _MARGIN_PX
    shown_px = log_uniform(rng, 3, height + 1)
    _place(pair, sprite, x, bottom + 1 + max(height - int(shown_px), 0), rng)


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


def _drawn(size_px: float, water_bgr: np.ndarray, rng: Generator) -> _Sprite:
    silhouette, aspect = _silhouette(rng)
    width, height = max(2, round(size_px / aspect**0.5)), max(3, round(size_px * aspect**0.5))
    if size_px > 20 and rng.random() < 0.4:  # a float or a hull, under what stands on it
        silhouette[-rng.integers(8, 24) :] = 255
    shrinking = cv2.INTER_AREA if size_px < _DRAWN_PX else cv2.INTER_LINEAR
    opacity = np.pad(cv2.resize(silhouette, (width, height), interpolation=shrinking), _MARGIN_PX) / np.float32(255)
    size_wh = opacity.shape[::-1]
    palette = np.array([random_colour(rng) for _ in range(rng.integers(2, 4) if rng.random() < 0.5 else 1)], np.float32)
    bands = palette[rng.integers(len(palette), size=rng.integers(2, 8 if size_px > 20 else 4))]
    roughness = rng.uniform(0, 0.2)
    shading = 1 + roughness * (smooth_noise(rng, (2, 3), size_wh) + 0.5 * smooth_noise(rng, (7, 7), size_wh))
    shading[-_MARGIN_PX - round(height * rng.uniform(0, 0.1)) :] *= rng.uniform(0.5, 1)  # wet near the water
    paint = cv2.resize(bands[:, None], size_wh, interpolation=cv2.INTER_NEAREST) * shading[..., None]
    paint += rng.uniform(0, 0.5) * rng.random() * (water_bgr - paint)
    return _Sprite(paint, np.asarray(cv2.GaussianBlur(opacity, (5, 5), rng.uniform(0.3, 0.8))), 16, size_px > 7)


def _relit(cut_out: CutOut, frame: np.ndarray, x: int, y: int, rng: Generator) -> _Sprite:
    """The cut-out at about its own size, in the light of the water that it now floats on."""
    scale_xy = log_uniform(rng, 0.75, 1.5) * np.exp(rng.normal(0, 0.08, 2))
    size_wh = np.maximum(cut_out.picture.shape[1::-1] * scale_xy, 3).round().astype(int).tolist()
    picture = cv2.resize(cut_out.picture[:, :: rng.choice((-1, 1))], size_wh).astype(np.float32)
    water_bgr = frame[max(y - 4, 0) : y + 4, max(x - 8, 0) : x + 8].mean(axis=(0, 1))
    paint = water_bgr + (picture[..., :3] - cut_out.water_bgr) * log_uniform(rng, 0.7, 1.4)
    paint = cv2.copyMakeBorder(paint, *[_MARGIN_PX] * 4, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    opacity = cv2.GaussianBlur(np.pad(picture[..., 3] / 255, _MARGIN_PX), (3, 3), 0.5)
    return _Sprite(paint, np.asarray(opacity), 10, min(size_wh) > 14)


def _has_look_alikes(pair: Labelled, x: int, y: int, colour: np.ndarray) -> bool:
    """Whether the water round a point has glints or ripples as striking as a speck of this colour would be."""
    around = np.s_[max(y - 20, 0) : y + 20 : 2, max(x - 48, 0) : x + 48 : 2]
    water = pair[0][around][pair[1][around] == WATER]
    if not len(water):
        return True
    mean = water.mean(axis=0)
    difference = colour - mean
    return bool(((water - mean) @ difference > 0.8 * difference @ difference).mean() > 0.01)


def _place(
    pair: Labelled, sprite: _Sprite, x: int, waterline_y: int, rng: Generator, reflection_share: float = 0.75
) -> None:
    frame, label = pair
    height, width = sprite.opacity.shape
    left, top = x - width // 2, waterline_y + _MARGIN_PX - height
    window = np.s_[max(top, 0) : top + height, max(left, 0) : left + width]
    in_frame = np.s_[max(-top, 0) : max(len(label) - top, 0), max(-left, 0) : label.shape[1] - left]
    paint, opacity = sprite.paint[in_frame], sprite.opacity[in_frame]
    covered = opacity > 0.3
    if covered.sum() < 6 or np.abs(paint - frame[window])[covered].max(axis=1).mean() < sprite.min_contrast:
        return
    if not sprite.has_shape and _has_look_alikes(pair, x, min(waterline_y, len(label)), paint[covered].mean(axis=0)):
        return
    blend(frame[window], paint, opacity)
    label[window][covered] = OBJECT

    if rng.random() < reflection_share and waterline_y < len(label):
        below = np.s_[waterline_y:, window[1]]
        _reflect((frame[below], label[below]), paint, opacity, rng)


def _reflect(below: Labelled, paint: np.ndarray, opacity: np.ndarray, rng: Generator) -> None:
    """Ripples stretch a reflection, and break it into patches."""
    stretch = rng.uniform(0.9, 1.6)
    rows = min(len(below[1]), int(stretch * (len(opacity) - _MARGIN_PX)))
    size_wh = (opacity.shape[1], rows)
    x_map, y_map = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size_wh))
    ripple = smooth_noise(rng, (rows // int(rng.integers(1, 5)) + 1, 3), size_wh)
    x_map += ripple * (0.3 + size_wh[0] * rng.uniform(0, 0.06))
    y_map = len(opacity) - _MARGIN_PX - 1 - y_map / stretch * (1 + rng.uniform(0, 0.12) * ripple[:, ::-1])
    picture = np.dstack([paint * rng.uniform(0.55, 0.9), opacity]).astype(np.float32)
    reflection = cv2.remap(picture, x_map, y_map.astype(np.float32), cv2.INTER_LINEAR)
    fade = np.linspace(rng.uniform(0.2, 0.85), rng.uniform(0, 0.6), rows)[:, None]
    fade = np.clip(fade * (1 + rng.uniform(0.05, 0.4) * ripple[::-1]), 0, 0.9)
    blend(below[0][:rows], reflection[..., :3], reflection[..., 3] * fade * (below[1][:rows] == WATER))


def float_line(pair: Labelled, x: int, y: int, rng: Generator) -> None:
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
    window, colour = np.s_[top : top + height, left : left + width], random_colour(rng)
    if width and np.abs(colour - frame[y, x]).max() > 40:
        paint = colour * rng.uniform(0.7, 1.1, (height, width, 1))
        blend(frame[window], paint, opacity[window] / 255)
        label[opacity > 90] = OBJECT
