"""Other cameras, attitudes and weather, from the frames at hand. Frames are uint8 BGR."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from shorelinenet.core.model_format import WATER
from shorelinenet.core.resize import resize_frame
from shorelinenet_train.data.labels import IGNORE, OBJECT

Labelled = tuple[np.ndarray, np.ndarray]

_UNDER_BOW_SHARE = 0.6  # of the views of a near object
_MAX_DOUBT_SHARE = 0.04  # of a dry view, which may be unsure along its skyline, or show a little water


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _view(pair: Labelled, size_wh: tuple[int, int], linear: np.ndarray, centre_xy: np.ndarray) -> Labelled:
    """`linear` takes a step in the view to a step in the frame."""
    matrix = np.column_stack([linear, centre_xy - linear @ (np.array(size_wh) - 1) / 2])
    inverse = cv2.WARP_INVERSE_MAP
    return (
        cv2.warpAffine(pair[0], matrix, size_wh, flags=inverse | cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT_101),
        cv2.warpAffine(pair[1], matrix, size_wh, flags=inverse | cv2.INTER_NEAREST, borderValue=(IGNORE,)),
    )


def _turned(rng: Generator, roll_deg: float, scale_xy: np.ndarray) -> np.ndarray:
    """Rolled, scaled, and mirrored half of the time."""
    cos, sin = math.cos(math.radians(roll_deg)), math.sin(math.radians(roll_deg))
    return np.array([[cos, -sin], [sin, cos]]) * scale_xy * (rng.choice((-1, 1)), 1)


def paper_augment(pair: Labelled, size_wh: tuple[int, int], rng: Generator) -> Labelled:
    """Flip, 15 degrees of roll, a crop to 60-90 %, hue, saturation, brightness and contrast."""
    frame_wh, share = np.array(pair[1].shape[::-1]), rng.uniform(0.6, 0.9)
    doubled_wh = (2 * size_wh[0], 2 * size_wh[1])
    linear = _turned(rng, rng.uniform(-15, 15), frame_wh * share / doubled_wh)
    frame, label = _view(pair, doubled_wh, linear, frame_wh * rng.uniform(share / 2, 1 - share / 2, 2))
    frame = recolour(resize_frame(frame, size_wh), rng.uniform(-20, 20), rng.uniform(0.7, 1.3), np.ones(3))
    contrast = rng.uniform(0.8, 1.2)
    frame = cv2.addWeighted(frame, contrast, frame, 0, 128 * (1 - contrast) + rng.uniform(-25, 25))
    return frame, np.ascontiguousarray(label[::2, ::2])


def random_view(
    pair: Labelled,
    input_wh: tuple[int, int],
    window_wh: tuple[int, int],
    rng: Generator,
    spot_xy: np.ndarray | None = None,
) -> Labelled:
    """A window on the network's input, as some other camera would give it, on something worth learning."""
    frame_wh = np.array(pair[1].shape[::-1])
    kind, slant = rng.random() * (1 if spot_xy is None else 0.55), 0.0  # a hard spot is hard enough as it is
    roll_deg = rng.uniform(-18, 18) if rng.random() < 0.33 else rng.normal(0, 1.0)
    if kind < 0.35:  # the frame as it is, with no resampling to soften it and no edge lost
        shares_wh, roll_deg = np.ones(2), 0.0
    elif kind < 0.8:  # another lens
        shares_wh = np.minimum(log_uniform(rng, 0.6, 1.15) * np.exp(rng.uniform(-0.18, 0.18, 2)), 1.15)
    elif kind < 0.86:  # a portrait frame
        shares_wh = np.array([rng.uniform(0.35, 0.65), rng.uniform(0.85, 1.0)])
    elif kind < 0.91:  # a long lens, so that softness alone does not mark the dry views
        shares_wh = np.full(2, log_uniform(rng, 0.22, 0.5))
    else:  # a bank close alongside: the waterline slants while uprights stay upright
        shares_wh, slant = rng.uniform(0.3, 0.6) * np.array([rng.uniform(1, 1.6), 1]), rng.uniform(-1.1, 1.1)
    scale_xy = frame_wh * shares_wh / input_wh
    half_wh = scale_xy * window_wh / 2
    spot_xy = point_of_interest(pair, rng) if spot_xy is None else spot_xy
    centre_xy = spot_xy + half_wh * rng.uniform(-0.8, 0.8, 2) - (0, abs(slant) * half_wh[1] / 3)
    slack_wh = np.abs(frame_wh / 2 - half_wh)
    centre_xy = np.clip(centre_xy, frame_wh / 2 - slack_wh, frame_wh / 2 + slack_wh).round() - 0.5
    if not slant and (last_row := row_under_bow(pair[1], spot_xy, rng)):
        roll_deg, centre_xy[1] = 0.0, last_row + 0.5 - half_wh[1]
    return _view(pair, window_wh, _turned(rng, roll_deg, scale_xy) @ [[1, 0], [slant, 1]], centre_xy)


def dry_view(pair: Labelled, window_wh: tuple[int, int], rng: Generator) -> Labelled | None:
    """An enlarged part of the frame that holds no water, or None if none is found. Most rest on the water's edge."""
    label = pair[1]
    maybe_wet = np.isin(label[::4, ::4], (WATER, IGNORE))
    wet_before = cv2.integral(maybe_wet.view(np.uint8))
    for _ in range(4):
        rows = max(1, round(log_uniform(rng, 0.15, 0.7) * len(maybe_wet)))
        columns = round(rows * window_wh[0] / window_wh[1] * log_uniform(rng, 0.8, 1.25)) or 1
        wet_above = wet_before[:, columns:] - wet_before[:, :-columns]
        wet_cells = wet_above[rows:] - wet_above[:-rows]
        corners = np.argwhere(wet_cells <= _MAX_DOUBT_SHARE * rows * columns)
        if len(corners):
            tried = corners[rng.integers(len(corners), size=6)]
            top, left = tried[tried[:, 0].argmax()]
            scale_xy = 4 * np.array([columns, rows]) / window_wh
            centre_xy = 4 * np.array([left + columns / 2, top + rows / 2])
            return _view(pair, window_wh, _turned(rng, rng.normal(0, 3), scale_xy), centre_xy)
    return None


def row_under_bow(label: np.ndarray, point_xy: np.ndarray, rng: Generator) -> int:
    """Often, if a near object lies at the point, a last row for the view that leaves only its top; otherwise 0.

    The nearest obstacle of all is the one that the bottom edge has all but hidden.
    """
    x, y = point_xy.astype(int).tolist()
    if label[y, x] != OBJECT or y < 0.6 * len(label) or rng.random() >= _UNDER_BOW_SHARE:
        return 0
    _, top_row, _, _ = cv2.floodFill((label == OBJECT).view(np.uint8), None, (x, y), (2,), flags=8)[3]  # type: ignore[call-overload]
    return min(top_row + round(log_uniform(rng, 1.4, 6)), len(label) - 1)


def point_of_interest(pair: Labelled, rng: Generator) -> np.ndarray:
    """An object, the water's edge, or the most restless water."""
    frame, label = pair
    coarse, choice = label[::3, ::3], rng.random()
    water = coarse == WATER
    wanted = [coarse == OBJECT] * (choice < 0.35) + [water[1:] & ~water[:-1]] * (choice < 0.7)
    if not wanted:
        green = np.ascontiguousarray(frame[::3, ::3, 1])
        unrest = cv2.absdiff(green, cv2.blur(green, (7, 3))) * cv2.erode(
            water.view(np.uint8), np.ones((5, 7), np.uint8)
        )
        wanted = [unrest > 0.6 * unrest.max()]
    for cells in map(np.argwhere, wanted):
        if len(cells):
            return 3 * cells[rng.integers(len(cells))][::-1]
    return rng.random(2) * label.shape[::-1]


def recolour(frame: np.ndarray, hue_deg: float, saturation: float, gains: np.ndarray) -> np.ndarray:
    grey = np.full((3, 3), 1 / 3)
    turn = cv2.Rodrigues(np.full(3, math.radians(hue_deg) / math.sqrt(3)))[0]
    return cv2.transform(frame, (gains[:, None] * (grey + saturation * (turn - grey))).astype(np.float32))


def compressed(frame: np.ndarray, quality: int) -> np.ndarray:
    encoded = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def random_camera(frame: np.ndarray, rng: Generator) -> np.ndarray:
    """Colour, exposure, haze, focus, noise and compression."""
    if rng.random() < 0.85:
        hue_deg = rng.uniform(-180, 180) if rng.random() < 0.2 else rng.normal(0, 15)
        saturation = 0.0 if rng.random() < 0.04 else log_uniform(rng, 0.55, 1.9)
        frame = recolour(frame, hue_deg, saturation, np.exp(rng.normal(0, 0.09, 3)))
        levels = np.linspace(0, 1, 256) ** log_uniform(rng, 0.65, 1.7)
        if rng.random() < 0.2:
            levels += rng.uniform(0.1, 0.6) * (rng.uniform(0.6, 0.95) - levels)
        levels *= rng.uniform(0.25, 0.7) if rng.random() < 0.17 else rng.uniform(0.8, 1.3)
        frame = cv2.LUT(frame, np.clip(levels * 255 + 0.5, 0, 255).astype(np.uint8))
    if (focus := rng.random()) < 0.15:
        frame = cv2.GaussianBlur(frame, (7, 7), rng.uniform(0.5, 1.7))
    elif focus < 0.3:
        sharpness = rng.uniform(0.4, 1.5)
        frame = cv2.addWeighted(frame, 1 + sharpness, cv2.blur(frame, (3, 3)), -sharpness, 0)
    if rng.random() < 0.15:
        noise = np.frombuffer(rng.bytes(frame.size), np.uint8).reshape(frame.shape)
        strength = rng.uniform(0.01, 0.08)
        frame = cv2.addWeighted(frame, 1, noise, strength, -127.5 * strength)
    if rng.random() < 0.42:
        frame = compressed(frame, int(log_uniform(rng, 12, 55)))
    return frame
