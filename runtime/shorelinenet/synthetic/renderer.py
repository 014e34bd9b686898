"""Casts one ray for each pixel at flat water, a sky and upright pictures."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet.geometry.attitude import LEVEL, Attitude
from shorelinenet.geometry.mounted_camera import MountedCamera
from shorelinenet.synthetic import nature

# For each train of waves: its tile's size in metres, its direction in radians, its speed in m/s, its steepness.
_WAVE_TRAINS = ((3.0, 0.35, 0.35, 0.85), (13.0, -0.2, 0.8, 0.6), (90.0, 0.1, 1.6, 0.25))
_NOISE_SPARE_ROWS = 61


class Sprite:
    """A BGRA picture, and its halvings for when it is far away."""

    def __init__(self, bgra: np.ndarray) -> None:
        self.levels: list[np.ndarray] = [cv2.cvtColor(bgra, cv2.COLOR_RGBA2mRGBA)]
        while min(self.levels[-1].shape[:2]) >= 16:
            self.levels.append(cv2.resize(self.levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        self.aspect = bgra.shape[1] / bgra.shape[0]


@dataclass(frozen=True, eq=False)
class Card:
    """A sprite that stands on the water between two places, given in metres forward and to starboard of the camera."""

    sprite: Sprite
    left_xy: tuple[float, float]
    right_xy: tuple[float, float]
    height_m: float

    @classmethod
    def facing(cls, sprite: Sprite, bearing_deg: float, range_m: float, height_m: float) -> "Card":
        """Square to the line of sight, so that its middle is its nearest point."""
        cos, sin = math.cos(math.radians(bearing_deg)), math.sin(math.radians(bearing_deg))
        x, y, half_m = range_m * cos, range_m * sin, height_m * sprite.aspect / 2
        return cls(sprite, (x + half_m * sin, y - half_m * cos), (x - half_m * sin, y + half_m * cos), height_m)

    @property
    def middle_range_m(self) -> float:
        return math.hypot(*np.add(self.left_xy, self.right_xy)) / 2


class Renderer:
    def __init__(
        self, camera: MountedCamera, size_wh: tuple[int, int], weather: nature.Weather, rng: np.random.Generator
    ) -> None:
        self._camera, self._size_wh, self._weather = camera, size_wh, weather
        width, height = size_wh
        centres = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).reshape(-1, 2) + 0.5
        self._rays = camera.lens.rays(centres, size_wh).astype(np.float32).reshape(height, width, 3)
        self._focal_px = camera.lens.focal_xy[1] * width
        self._sky = nature.sky(rng, weather, min(max(width, 256), 1024))
        self._waves = nature.wave_slopes(rng)
        self._deep = np.full((height, width, 3), weather.water, np.uint8)
        self._sensor_noise = rng.integers(0, 4, (height + _NOISE_SPARE_ROWS, width, 3), np.uint8)

    def render(
        self, cards: list[Card], attitude: Attitude = LEVEL, time_s: float = 0.0, travelled_m: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The BGR frame, and its true mask."""
        x, y, z = cv2.split(cv2.transform(self._rays, self._camera.to_level(attitude)))
        mask = np.uint8(SKY) - (z > 0).view(np.uint8) * np.uint8(SKY - WATER)
        wet = np.s_[min(int(np.append(z.max(axis=1) > -1 / self._focal_px, True).argmax()), len(z) - 1) :]
        slope = np.zeros_like(z)
        slope[wet] = self._slopes(x[wet], y[wet], z[wet], time_s, travelled_m)

        # Far away, only the faces of the waves that lean towards the camera are seen: the sea is darker than the haze.
        grazing = np.abs(z)
        wetness = np.clip(z[wet] * self._focal_px + 0.5, 0, 1)
        grazing[wet] = np.abs(grazing[wet] + slope[wet] + wetness * (1.3 * self._weather.wave_slope))
        radius_px = (len(self._sky) - 1) / 2
        scale = radius_px * nature.SKY_LIFT / (grazing + np.abs(slope) + nature.SKY_LIFT)
        frame = cv2.remap(
            self._sky, x * scale + radius_px, y * scale + radius_px, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )

        cards = sorted(cards, key=lambda card: -card.middle_range_m)
        for card in cards:
            if area := self._area(card, attitude, -1.6):
                self._draw(card, frame[area], x[area], y[area], z[area], ripple=0.7 * slope[area])
        mirror = np.maximum(cv2.pow(1 - np.minimum(grazing[wet], 1), 4) * 0.9 + 0.05, 1 - wetness)
        frame[wet] = cv2.blendLinear(frame[wet], self._deep[wet], mirror, 1 - mirror)
        for card in cards:
            if area := self._area(card, attitude, 1):
                mask[area][self._draw(card, frame[area], x[area], y[area], z[area]) > 127] = OBSTACLE
        first = round(time_s * 1009) % _NOISE_SPARE_ROWS
        return cv2.add(frame, self._sensor_noise[first : first + len(frame)]), mask

    def _slopes(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, time_s: float, travelled_m: float) -> np.ndarray:
        height_m = self._camera.height_m
        reach_m = height_m / np.maximum(z, 1e-3)
        places = cv2.merge([x * reach_m, y * reach_m])
        # Waves much shorter than a pixel's stretch of water would only flicker.
        detail_per_m = np.square(np.maximum(z, 0)) * (self._focal_px / height_m)
        slopes = np.zeros_like(z)
        for tile_m, turn, speed_m_s, steepness in _WAVE_TRAINS:
            cos, sin = math.cos(turn), math.sin(turn)
            drift_m = cos * travelled_m + speed_m_s * time_s
            to_tile = np.array([[cos, sin, drift_m], [-sin, cos, -sin * travelled_m]]) * nature.WAVE_TILE_PX / tile_m
            texels = cv2.transform(places, to_tile)
            texels -= nature.WAVE_TILE_PX * np.floor(texels * (1 / nature.WAVE_TILE_PX))
            wave = cv2.remap(self._waves, texels, None, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)  # type: ignore[call-overload]
            slopes += wave * np.minimum(detail_per_m * (tile_m / 24), steepness)
        return slopes * self._weather.wave_slope

    def _area(self, card: Card, attitude: Attitude, stretch: float) -> tuple[slice, slice] | None:
        """The rows and columns that hold the card or, with a negative `stretch`, its reflection."""
        places = np.full((2, 64, 3), self._camera.height_m, float)
        places[..., :2] = np.linspace(card.left_xy, card.right_xy, 64)
        places[1, :, 2] -= stretch * card.height_m
        pixels = self._camera.in_frame(places.reshape(-1, 3), self._size_wh, attitude)
        pixels = pixels[np.isfinite(pixels[:, 0])]
        if not len(pixels):
            return None
        left, top = np.clip(pixels.min(axis=0) - 3, 0, self._size_wh).astype(int)
        right, bottom = np.clip(pixels.max(axis=0) + 3, 0, self._size_wh).astype(int)
        return np.s_[top:bottom, left:right] if left < right and top < bottom else None

    def _draw(
        self,
        card: Card,
        frame: np.ndarray,
        x: np.ndarray,
        y: np.ndarray,
        z: np.ndarray,
        ripple: np.ndarray | None = None,
    ) -> np.ndarray:
        """Paint the card, or its reflection in the given ripples, and return how much of each pixel it covers."""
        (left_x, left_y), (right_x, right_y) = map(float, card.left_xy), map(float, card.right_xy)
        along_x, along_y = right_x - left_x, right_y - left_y
        crossing = x * along_y - y * along_x
        crossing[crossing == 0] = 1e-9
        distance_m = (left_x * along_y - left_y * along_x) / crossing
        across = (left_x * y - left_y * x) / crossing
        up_m = self._camera.height_m - distance_m * z
        if ripple is not None:
            up_m = np.where(up_m < 0, np.abs(up_m - distance_m * ripple * np.minimum(-2 * up_m, 1)), -1)
        height_px = card.height_m / card.middle_range_m * self._focal_px
        texture = next((t for t in reversed(card.sprite.levels) if len(t) >= 0.9 * height_px), card.sprite.levels[0])
        rows, columns = texture.shape[:2]
        # The waterline is cut exactly, not by the texture's last row: it is the ground truth.
        row = np.minimum(rows - 0.5 - up_m * (rows / card.height_m), rows - 1)
        row[(up_m < 0) | (distance_m <= 0)] = -9
        drawn = cv2.remap(
            texture, np.clip(across * columns - 0.5, -9, columns + 9), np.maximum(row, -9), cv2.INTER_LINEAR
        )
        if ripple is not None:  # ripples too small to draw blur a reflection, and weaken it
            drawn = cv2.convertScaleAbs(cv2.GaussianBlur(drawn, (5, 3), 0), alpha=1 - 4 * self._weather.wave_slope)
        cover = cv2.extractChannel(drawn, 3)
        behind = cv2.multiply(frame, cv2.cvtColor(255 - cover, cv2.COLOR_GRAY2BGR), scale=1 / 255)
        frame[:] = cv2.add(behind, cv2.cvtColor(drawn, cv2.COLOR_BGRA2BGR))
        return cover
