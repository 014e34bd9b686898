"""Textures of sky, waves and land, made from noise."""

from dataclasses import dataclass

import cv2
import numpy as np

Colour = tuple[float, float, float]  # BGR

# The sky is a disc, on which a direction falls at (x, y) / (height + SKY_LIFT): nearly a flat ceiling of cloud.
SKY_LIFT = 0.22
WAVE_TILE_PX = 256


@dataclass(frozen=True)
class Weather:
    zenith: Colour = (205, 146, 84)
    haze: Colour = (236, 224, 208)
    water: Colour = (78, 68, 30)
    cloud_cover: float = 0.42
    wave_slope: float = 0.075

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Weather":
        light = rng.uniform(0.7, 1.08) * rng.uniform(0.94, 1.06, 3)

        def between(one: Colour, other: Colour) -> Colour:
            return tuple((mix(one, other, np.array(rng.random())) * light).tolist())

        return cls(
            between(cls.zenith, (190, 180, 165)),
            between(cls.haze, (215, 232, 228)),
            between(cls.water, (58, 80, 62)),
            rng.uniform(0, 0.95),
            rng.uniform(0.02, 0.1),
        )


def mix(one: Colour | np.ndarray, other: Colour | np.ndarray, share: np.ndarray) -> np.ndarray:
    """From `one` to `other`, by a share for each pixel."""
    start, end = np.asarray(one, np.float32), np.asarray(other, np.float32)
    return start + (end - start) * np.clip(share, 0, 1).astype(np.float32)[..., None]


def noise(rng: np.random.Generator, size_wh: tuple[int, int], grain_px: float, roughness: float = 0.55) -> np.ndarray:
    """Fractal noise with a spread of 1, whose largest features are `grain_px` across."""
    total = np.zeros((2, 2), np.float32)
    weight = 1.0
    while grain_px >= 1.5:
        octave = rng.standard_normal((int(size_wh[1] / grain_px) + 2, int(size_wh[0] / grain_px) + 2), np.float32)
        total = cv2.resize(total, octave.shape[::-1], interpolation=cv2.INTER_CUBIC) + weight * octave
        grain_px, weight = grain_px / 2, weight * roughness
    return cv2.resize((total - total.mean()) / total.std(), size_wh, interpolation=cv2.INTER_CUBIC)


def sky(rng: np.random.Generator, weather: Weather, side_px: int) -> np.ndarray:
    across = np.linspace(-1, 1, side_px, dtype=np.float32) / SKY_LIFT
    squared = np.maximum(across**2 + across[:, None] ** 2, 1e-6)
    height = (np.sqrt(1 + squared * (1 - SKY_LIFT**2)) - squared * SKY_LIFT) / (1 + squared)
    density = noise(rng, (side_px, side_px), side_px / 14, 0.58) + 4 * (weather.cloud_cover - 0.5)
    clouds = mix((250, 248, 246), (188, 172, 160), density / 2.4) * (max(weather.haze) / 240)
    clear = mix(weather.haze, weather.zenith, 1 - np.exp(-3.6 * height))
    picture = mix(clear, clouds, np.clip(density * 0.9, 0, 1) * np.clip(height * 9, 0, 1))
    return np.clip(picture, 0, 255).astype(np.uint8)


def wave_slopes(rng: np.random.Generator) -> np.ndarray:
    """A seamless tile of the surface's slope along its rows, from a spectrum of wind waves; spread 1."""
    along, across = np.meshgrid(*[np.fft.fftfreq(WAVE_TILE_PX, 1 / WAVE_TILE_PX)] * 2)
    wavenumber = np.maximum(np.hypot(along, 1.3 * across), 1e-3)
    amplitude = along * wavenumber**-2.1 * np.exp(-((5 / wavenumber) ** 2) - (wavenumber / 45) ** 2)
    slopes = np.fft.ifft2(amplitude * np.exp(2j * np.pi * rng.random(amplitude.shape))).real
    return (slopes / slopes.std()).astype(np.float32)


def land(rng: np.random.Generator, haze: Colour, haze_share: float, houses: int, open_end: bool) -> np.ndarray:
    """Wooded hills above a stony beach, as BGRA. With `open_end` they sink into the sea on the right."""
    width, height = size_wh = 1536, 144
    x = np.linspace(0, 1, width)
    taper = np.sqrt(np.clip((1 - x) * 2.2, 0, 1)) if open_end else 1
    up = np.linspace(1, 0, height)[:, None]

    def ridge(level: float, swell: float, fringe: float) -> np.ndarray:
        line = level + swell * noise(rng, (width, 1), 300, 0.4) + fringe * noise(rng, (width, 1), 7)
        return np.clip(line, 0.12, 0.98) * taper

    far, near = ridge(0.66, 0.13, 0.004), ridge(0.4, 0.09, 0.012)
    foliage = noise(rng, size_wh, 7, 0.85)
    woods = mix((28, 50, 34), (62, 112, 98), 0.4 + 0.22 * noise(rng, size_wh, 50, 0.75))
    woods *= (1 + 0.2 * (foliage - np.roll(foliage, 2, axis=0)))[..., None]
    picture = mix(woods, (150, 124, 100), (up > near) * 0.55)
    for _ in range(houses):
        left = int(np.clip(rng.choice([0.3, 0.52, 0.7]) + rng.normal(0, 0.055), 0, 0.98) * width)
        base = height - 6 - int(rng.random() ** 2 * near[0, left] * height * 0.75)
        wide, tall = rng.integers(5, 12), rng.integers(3, 7)
        picture[base - tall : base, left : left + wide] = np.multiply((205, 222, 232), rng.uniform(0.65, 1.05))
        picture[base - tall - 2 : base - tall, left : left + wide] = 70, 95, 165
        picture[base - tall + 1 : base - 1 : 2, left + 1 : left + wide - 1 : 3] *= 0.5
    beach = up < 0.035 + 0.008 * noise(rng, (width, 1), 30, 0.8)
    picture = mix(picture, mix((85, 98, 105), (165, 185, 198), 0.5 + 0.3 * foliage), beach)
    picture[-1] *= 0.5
    picture = mix(picture, haze, np.array(haze_share))
    alpha = np.clip((np.maximum(far, near) - up) * height + 0.5, 0, 1)
    return np.clip(np.dstack([picture, 255 * alpha]), 0, 255).astype(np.uint8)
