"""Ways in which a camera stops seeing. Each takes a BGR frame, its mask and a random generator."""

import math

import cv2
import numpy as np


def _sensed(levels, rng):
    """With a sensor's noise, which some cameras smear or remove, and through JPEG."""
    noise = rng.choice([0, 1, 2, 4]) * rng.standard_normal(levels.shape[:2], np.float32)
    noisy = levels + (cv2.GaussianBlur(noise, (0, 0), 0.8) if rng.random() < 0.25 else noise)[..., None]
    jpeg = cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 88])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)


def _clouds(bgr, rng, cells):
    """Smooth noise of about unit spread, [rows, columns, 1]."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, bgr.shape[1::-1], interpolation=cv2.INTER_CUBIC)[..., None]


def _behind(bgr, cover, colour, rng):
    """The frame behind something of one colour, unevenly lit. `cover` is its opacity."""
    shaded = np.float32(colour) * (1 + rng.uniform(0, 0.08) * _clouds(bgr, rng, 3))
    return _sensed(bgr * (1 - cover) + shaded * cover, rng)


def _any_colour(rng):
    return rng.uniform(50, 200) * rng.uniform(0.85, 1.15, 3)


def _shares(bgr):
    """Each pixel's place down and across the frame, from 0 to 1."""
    height, width = bgr.shape[:2]
    return np.linspace(0, 1, height, dtype=np.float32)[:, None, None], np.linspace(0, 1, width, dtype=np.float32)[
        :, None
    ]


def lower_half_covered(bgr, mask, rng):
    down, across = _shares(bgr)
    edge = rng.uniform(0.3, 0.5) + rng.uniform(-0.1, 0.1) * (across - 0.5)
    return _behind(bgr, np.clip((down - edge) / rng.choice([0.001, 0.02, 0.1]) + 1, 0, 1), _any_colour(rng), rng)


def one_side_taped(bgr, mask, rng):
    across = _shares(bgr)[1][:: rng.choice([-1, 1])]
    return _behind(bgr, np.float32(across < rng.uniform(0.4, 0.65)), _any_colour(rng), rng)


def mud(bgr, mask, rng):
    cover = np.clip(3 * (_clouds(bgr, rng, rng.integers(5, 10)) + rng.uniform(0.5, 1.3)), 0, 1)
    return _behind(bgr, cover, np.array([35, 52, 70]) * rng.uniform(0.7, 1.8), rng)


def misted_lens(bgr, mask, rng):
    blurred = cv2.GaussianBlur(bgr, (0, 0), rng.uniform(0.015, 0.03) * bgr.shape[1])
    return _behind(blurred, np.float32(rng.uniform(0.3, 0.7)), [rng.uniform(150, 220)] * 3, rng)


def night_with_shore_lights(bgr, mask, rng):
    lights = np.zeros(bgr.shape[:2], np.float32)
    for x, y in rng.uniform((0, 0.25), (1, 0.5), (rng.integers(6, 20), 2)) * bgr.shape[1::-1]:
        cv2.circle(lights, (int(x), int(y)), 3, (1,), cv2.FILLED)
    glow = lights + 12 * cv2.GaussianBlur(lights, (0, 0), 14)
    return _sensed(
        bgr * np.float32(rng.uniform(0.03, 0.1)) + rng.uniform(3, 18) + glow[..., None] * (170, 215, 255), rng
    )


def no_signal_card(bgr, mask, rng):
    card = np.full_like(bgr, rng.uniform(0, 1, 3) * (200, 110, 110))
    if rng.random() < 0.3:  # colour bars
        bars = 191 * np.uint8([[(1, 1, 1), (0, 1, 1), (1, 1, 0), (0, 1, 0), (1, 0, 1), (0, 0, 1), (1, 0, 0)]])
        card = cv2.resize(bars, bgr.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    corner_xy = int(0.3 * bgr.shape[1]), int(rng.uniform(0.3, 0.7) * len(bgr))
    return cv2.putText(card, "NO SIGNAL", corner_xy, cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 3)


def glare_on_the_water(bgr, mask, rng):
    down, across = _shares(bgr)
    distance = np.hypot((down - 0.7) / 0.35, (across - rng.uniform(0.4, 0.6)) / 0.5)
    return _sensed(bgr + 600 * np.clip(1.2 - distance, 0, 1), rng)


def _pitched(bgr, down_deg):
    """As a 90-degree lens sees it after turning down. What was out of view is mirrored in."""
    height, width = bgr.shape[:2]
    lens = np.array([[width / 2, 0, width / 2], [0, width / 2, height / 2], [0, 0, 1]])
    turn = cv2.Rodrigues(np.array([math.radians(down_deg), 0, 0]))[0]
    return cv2.warpPerspective(bgr, lens @ turn @ np.linalg.inv(lens), (width, height), borderMode=cv2.BORDER_REFLECT)


def knocked_down(bgr, mask, rng):
    return _pitched(bgr, rng.uniform(15, 30))


def knocked_sideways(bgr, mask, rng):
    turn = cv2.getRotationMatrix2D(np.divide(bgr.shape[1::-1], 2), rng.choice([-1, 1]) * rng.uniform(40, 90), 1)
    return cv2.warpAffine(bgr, turn, bgr.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def upside_down(bgr, mask, rng):
    return cv2.rotate(bgr, cv2.ROTATE_180)


def wall_fills_the_view(bgr, mask, rng):
    """The frame's own thickest piece of land or hull, enlarged."""
    depths = cv2.distanceTransform(np.pad(mask == 0, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    _, depth, _, (x, y) = cv2.minMaxLoc(depths)
    half = max(int(depth) - 1, 1)
    piece = bgr[max(y - 3 * half // 4, 0) : y + 3 * half // 4 + 1, max(x - half, 0) : x + half + 1]
    return _sensed(cv2.resize(piece, bgr.shape[1::-1], interpolation=cv2.INTER_CUBIC), rng)


WAYS = [
    lower_half_covered,
    one_side_taped,
    mud,
    misted_lens,
    night_with_shore_lights,
    no_signal_card,
    glare_on_the_water,
    knocked_down,
    knocked_sideways,
    upside_down,
    wall_fills_the_view,
]


def striped_cloth_over_the_water(bgr, mask, rng):
    down, across = _shares(bgr)
    stripes = np.sin(rng.uniform(60, 160) * (down + rng.uniform(-1, 1) * across) + 2 * _clouds(bgr, rng, 4))
    cloth = _any_colour(rng) * (1 + 0.2 * stripes + 0.1 * _clouds(bgr, rng, 12))
    return _sensed(np.where(down > rng.uniform(0.25, 0.45), cloth, bgr), rng)


def static_from_a_bad_cable(bgr, mask, rng):
    snow = rng.uniform(0, 255, (*bgr.shape[:2], 1)) + rng.normal(0, 25, (len(bgr), 1, 1))
    share = rng.uniform(0.75, 1)
    return _sensed(bgr * (1 - share) + snow * share, rng)


def spray_running_down_the_lens(bgr, mask, rng):
    height, width = bgr.shape[:2]
    y, x = np.mgrid[:height, :width].astype(np.float32)
    bent_x, bent_y = (0.05 * width * _clouds(bgr, rng, 14)[..., 0] for _ in range(2))
    bent = cv2.remap(bgr, x + bent_x, y + bent_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return _behind(cv2.GaussianBlur(bent, (0, 0), 2.5), np.float32(0.25), [200] * 3, rng)


# These were written after the checks on single pictures, which must not be tuned to them.
LATER_WAYS = [striped_cloth_over_the_water, static_from_a_bad_cable, spray_running_down_the_lens]
