"""What the renderer is given to draw."""

import math
from collections.abc import Iterator

import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.lens import Lens
from shorelinenet.geometry.mounted_camera import MountedCamera
from shorelinenet.synthetic import craft, nature
from shorelinenet.synthetic.renderer import Card, Renderer, Sprite

DEMO_FPS = 30
DEMO_FRAME_COUNT = 240
DEMO_SIZE_WH = 768, 432
_DEMO_SPEED_M_S = 1.0
_FRAMES_PER_WEATHER = 2


def rocking(time_s: float, roll_deg: float, pitch_deg: float) -> Attitude:
    """A small boat in a chop, leaning up to the given angles either way."""
    return Attitude(roll_deg * math.sin(2 * math.pi * time_s / 3.1), pitch_deg * math.sin(2 * math.pi * time_s / 2.3))


def demo_boat() -> Boat:
    return Boat(MountedCamera(Lens.from_hfov(70), height_m=1.5, pitch_deg=-4))


def demo_frames(size_wh: tuple[int, int] = DEMO_SIZE_WH) -> Iterator[np.ndarray]:
    """Leaving a bay between channel buoys, while a motor boat crosses ahead."""
    rng, weather = np.random.default_rng(3), nature.Weather()
    renderer = Renderer(demo_boat().camera, size_wh, weather, rng)
    headland = Card(Sprite(nature.land(rng, weather.haze, 0.1, 150, open_end=True)), (260, -250), (420, 70), 46)
    afloat = [  # sprite, height in metres, and forward and starboard in metres at the start and in m/s
        (Sprite(craft.channel_buoy(craft.RED)), 1.25, (16, -4.2), (0, 0)),
        (Sprite(craft.channel_buoy(craft.GREEN)), 1.25, (18, 5.4), (0, 0)),
        (Sprite(craft.ball_buoy(craft.ORANGE)), 0.5, (13, 1.6), (0, 0)),
        (Sprite(craft.motor_boat(craft.NAVY)), 2.5, (31, -3.5), (0, 0.65)),
    ]
    for number in range(DEMO_FRAME_COUNT):
        time_s = number / DEMO_FPS
        cards = [headland]
        for sprite, height_m, start_m, velocity_m_s in afloat:
            x, y = np.add(start_m, np.subtract(velocity_m_s, (_DEMO_SPEED_M_S, 0)) * time_s)
            cards.append(Card.facing(sprite, math.degrees(math.atan2(y, x)), math.hypot(x, y), height_m))
        yield renderer.render(cards, rocking(time_s, 2.5, 0.9), time_s, _DEMO_SPEED_M_S * time_s)[0]


def sample_frames(count: int, size_wh: tuple[int, int], seed: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Unrelated scenes, each as a BGR frame and its true mask: 0 obstacle, 1 water, 2 sky."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        if number % _FRAMES_PER_WEATHER == 0:
            weather = nature.Weather.random(rng)
            camera = MountedCamera(Lens.from_hfov(rng.uniform(60, 95)), rng.uniform(0.7, 2))
            renderer = Renderer(camera, size_wh, weather, rng)
        cards = [_random_craft(rng) for _ in range(rng.integers(1, 5))]
        if rng.random() < 0.85:
            cards.append(_random_shore(rng, weather))
        yield renderer.render(cards, Attitude(rng.normal(0, 4), rng.uniform(-8, 4)), rng.uniform(0, 100))


def _random_craft(rng: np.random.Generator) -> Card:
    colours = craft.RED, craft.GREEN, craft.YELLOW, craft.ORANGE, craft.WHITE, craft.BLACK, craft.NAVY
    kinds = (craft.ball_buoy, 0.5, 4), (craft.channel_buoy, 1.3, 6), (craft.motor_boat, 2.4, 11)
    paint, height_m, nearest_m = kinds[rng.integers(len(kinds))]
    picture = np.ascontiguousarray(paint(colours[rng.integers(len(colours))])[:, :: rng.choice([-1, 1])])
    return Card.facing(Sprite(picture), rng.uniform(-28, 28), nearest_m * rng.uniform(1, 4), height_m)


def _random_shore(rng: np.random.Generator, weather: nature.Weather) -> Card:
    range_m, open_end, side = 60 * 10 ** rng.random(), rng.random() < 0.5, int(rng.choice([-1, 1]))
    picture = nature.land(rng, weather.haze, range_m / 1500, int(rng.integers(200)), open_end)
    end_m = range_m * (rng.uniform(-0.1, 0.6) if open_end else 1.6)
    ends = (range_m * rng.uniform(0.8, 1.2), -1.5 * side * range_m), (range_m * rng.uniform(0.8, 1.2), side * end_m)
    return Card(Sprite(picture), *ends, range_m * rng.uniform(0.1, 0.3))
