"""Views in which the camera cannot see the water, in part or whole. Each function edits its frame in place.

The network is otherwise never shown anything but water in the lower frame, and would presume it there.
"""

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet.core.model_format import OBSTACLE, WATER
from shorelinenet_train.augment.staging.paint import blend, random_colour, smooth_noise
from shorelinenet_train.augment.views import Labelled, log_uniform
from shorelinenet_train.data.labels import IGNORE, NOT_WATER

_HIDDEN_OPACITY = 0.8  # a buoy no longer shows through this much
_SEEN_OPACITY = 0.25  # between the two, either answer is fair
_MIN_RIPPLE_LEVELS = 2.5  # smoother water looks the same upside down, or through a smear
_DULLEST_SKY_LEVEL = 75
_SKIN_BGR, _MUD_BGR = np.array([110, 135, 200]), np.array([45, 70, 95])


def blind(pair: Labelled, rng: Generator) -> None:
    """Spoil the view in one way, chosen by chance, and label what is lost as not water."""
    ways = (_cover, _hood, _splash, _smear, _mist, _night, _card, _upside_down)
    ways[rng.choice(len(ways), p=(0.18, 0.08, 0.2, 0.16, 0.06, 0.06, 0.06, 0.2))](pair, rng)


def _hide(pair: Labelled, paint: np.ndarray, opacity: np.ndarray) -> None:
    frame, label = pair
    blend(frame, paint, opacity)
    label[opacity > _SEEN_OPACITY] = IGNORE
    label[opacity > _HIDDEN_OPACITY] = OBSTACLE


def _surface(colour: np.ndarray, size_wh: tuple[int, ...], rng: Generator) -> np.ndarray:
    """Something unevenly lit, with or without a grain."""
    shade = 1 + smooth_noise(rng, (3, 3), size_wh) * rng.uniform(0, 0.2)
    shade += smooth_noise(rng, (int(log_uniform(rng, 6, 150)),) * 2, size_wh) * log_uniform(rng, 0.003, 0.12)
    return shade[..., None] * colour.astype(np.float32)


def _blotches(size_wh: tuple[int, ...], rng: Generator) -> np.ndarray:
    """An opacity, in a few large patches or many small ones."""
    cells = int(log_uniform(rng, 3, 14))
    heights = cv2.resize(rng.standard_normal((cells, cells), np.float32), size_wh, interpolation=cv2.INTER_CUBIC)
    heights += smooth_noise(rng, (4 * cells, 4 * cells), size_wh) * rng.uniform(0, 0.25)
    return np.clip((heights + rng.uniform(-0.7, 0.9)) * log_uniform(rng, 2, 20), 0, 1)


def _cover(pair: Labelled, rng: Generator) -> None:
    """A cap, tape, cloth, finger or wall across one side of the lens, or all of it."""
    height, width = pair[1].shape
    y, x = np.indices((height, width), np.float32)
    if rng.random() < 0.35:  # rounded, as a finger or a leaf is
        across, down = x - rng.uniform(0, width), y - rng.uniform(0.5, 1.1) * height
        inside_px = rng.uniform(0.25, 0.6) * height - np.hypot(across * log_uniform(rng, 0.4, 2.5), down)
    else:
        angle = rng.choice((0, 0.5, 0.5, 1)) * np.pi + rng.normal(0, 0.3)
        inside_px = (
            (x - width / 2) * np.cos(angle) + (y - height / 2) * np.sin(angle) + rng.uniform(-0.25, 0.8) * height
        )
    colour = _SKIN_BGR * rng.uniform(0.3, 1.2) if rng.random() < 0.25 else random_colour(rng)
    _hide(pair, _surface(colour, (width, height), rng), np.clip(0.5 + inside_px / log_uniform(rng, 2, 60), 0, 1))


def _hood(pair: Labelled, rng: Generator) -> None:
    """A cover that hangs over the horizon, so that its edge could pass for one. It has no colour that a sky has."""
    height, width = pair[1].shape
    y, x = np.indices((height, width), np.float32)
    inside_px = rng.uniform(0.4, 0.8) * height - y + (x - width / 2) * rng.normal(0, 0.08)
    colour = random_colour(rng)
    blue, green, red = colour
    if colour.max() > _DULLEST_SKY_LEVEL and blue > 0.75 * max(green, red):
        colour *= rng.uniform(0.1, 1) * _DULLEST_SKY_LEVEL / colour.max()
    _hide(pair, _surface(colour, (width, height), rng), np.clip(0.5 + inside_px / log_uniform(rng, 2, 60), 0, 1))


def _splash(pair: Labelled, rng: Generator) -> None:
    """Mud, weed or droppings."""
    size_wh = pair[1].shape[::-1]
    colour = _MUD_BGR * rng.uniform(0.4, 1.6) + rng.normal(0, 8, 3) if rng.random() < 0.7 else random_colour(rng)
    _hide(pair, _surface(colour, size_wh, rng), _blotches(size_wh, rng) * rng.uniform(0.88, 1))


def _smear(pair: Labelled, rng: Generator) -> None:
    """Grease, salt or condensation, which lets light through but no shape."""
    frame, label = pair
    if _has_ripples(pair):
        size_wh = label.shape[::-1]
        glow = cv2.GaussianBlur(cv2.resize(frame, (32, 24), interpolation=cv2.INTER_AREA), (0, 0), rng.uniform(1.2, 4))
        milky = cv2.resize(glow + rng.uniform(0.1, 0.6) * (rng.uniform(140, 230) - glow.astype(np.float32)), size_wh)
        _hide(pair, milky, np.maximum(_blotches(size_wh, rng), rng.random() < 0.3))


def _mist(pair: Labelled, rng: Generator) -> None:
    """So dense that neither ripple nor horizon is left."""
    label = pair[1]
    size_wh = label.shape[::-1]
    shade = np.linspace(1, rng.uniform(0.75, 1.05), len(label), dtype=np.float32)[:, None]
    shade = shade + smooth_noise(rng, (4, 4), size_wh) * rng.uniform(0, 0.04)
    mist = shade[..., None] * (rng.uniform(110, 235) + rng.normal(0, 4, 3)).astype(np.float32)
    _hide(pair, mist, np.full(label.shape, rng.uniform(0.96, 1), np.float32))
    label[: len(label) // 2] = NOT_WATER  # it looks just like sky


def _night(pair: Labelled, rng: Generator) -> None:
    """Next to black, with a sensor's noise, and a few lights and their streaks on the water."""
    frame, label = pair
    height, width = label.shape
    lights = np.zeros_like(frame)
    shore_y = rng.uniform(0.1, 0.6) * height
    for _ in range(rng.integers(14)):
        x, y = int(rng.integers(width)), int(shore_y - rng.exponential(15))
        colour = rng.uniform((60, 150, 200), 255)
        if rng.random() < 0.6:
            streak_bgr = (colour * rng.uniform(0.1, 0.6)).tolist()
            cv2.line(lights, (x, int(shore_y) + 5), (x, int(rng.uniform(shore_y, height))), streak_bgr, 4)
        cv2.circle(lights, (x, y), int(log_uniform(rng, 2, 14)), colour.tolist(), -1)
    noise = smooth_noise(rng, (height // 2, width // 2), (width, height)) * rng.uniform(0, 5) + rng.uniform(0, 16)
    dark = frame * np.float32(log_uniform(rng, 0.01, 0.06)) + noise[..., None]
    _hide(pair, dark + cv2.GaussianBlur(lights, (0, 0), rng.uniform(1, 3)), np.ones(label.shape, np.float32))


def _card(pair: Labelled, rng: Generator) -> None:
    """What a camera or converter sends when it has no picture: a plain card, bars, a chequer or static."""
    frame, label = pair
    height, width = label.shape
    rows, columns = ((1, 1), (1, 1), (1, 7), (3, 8), (9, 12), (height // 2, width // 2))[rng.integers(6)]
    colours = rng.uniform(0, 255, (rows, columns, 3 if rng.random() < 0.7 else 1))
    if rng.random() < 0.6:
        colours = np.where(colours > 127, rng.uniform(150, 255), 0.0)
    tiles = np.broadcast_to(colours, (rows, columns, 3)).astype(np.uint8)
    frame[:] = cv2.resize(tiles, (width, height), interpolation=cv2.INTER_NEAREST)
    for _ in range(rng.integers(3)):
        words = "".join(rng.choice(list("NO SIGNAL VIDEO 0123:"), rng.integers(5, 14)))
        corner = int(rng.integers(width // 2)), int(rng.integers(height))
        cv2.putText(frame, words, corner, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.5, 2), random_colour(rng).tolist(), 2)
    label[:] = OBSTACLE


def _upside_down(pair: Labelled, rng: Generator) -> None:
    """Sky in the lower frame. Only ripples overhead tell this from a mirror-like lake."""
    frame, label = pair
    if _has_ripples(pair):
        frame[:], label[:] = frame[::-1].copy(), label[::-1].copy()
        label[:] = np.where(np.isin(label, (WATER, IGNORE)), IGNORE, OBSTACLE)


def _has_ripples(pair: Labelled) -> bool:
    green, wet = pair[0][:, ::4, 1], pair[1][:, ::4] == WATER
    both_wet = wet[2:] & wet[:-2]
    return bool(both_wet.mean() > 0.15 and cv2.absdiff(green[2:], green[:-2])[both_wet].mean() > _MIN_RIPPLE_LEVELS)
