"""Pictures of things afloat, as BGRA, with the waterline along the bottom edge."""

import cv2
import numpy as np

from shorelinenet.synthetic.nature import Colour, noise

RED, GREEN, YELLOW, ORANGE = (38, 44, 208), (72, 140, 24), (36, 196, 236), (28, 112, 244)
WHITE, BLACK, NAVY = (238, 240, 240), (36, 34, 32), (96, 52, 24)

_Shape = tuple[Colour, list[float]]  # x and y of each corner, in hundredths of the picture, from the bottom left


def _painted(size_wh: tuple[int, int], shapes: list[_Shape], rounded: bool) -> np.ndarray:
    width, height = size_wh
    picture = np.zeros((height, width, 4), np.uint8)
    for colour, corners in shapes:
        points = (np.reshape(corners, (-1, 2)) * (1, -1) + (0, 100)) * (width - 1, height - 1) / 100
        cv2.fillPoly(picture, [np.rint(points).astype(np.int32)], (*colour, 255))
    light = 1 + 0.035 * noise(np.random.default_rng(0), size_wh, 24, 0.8)
    light *= np.clip(np.linspace(9, 0.45, height) ** 0.5, 0, 1)[:, None]  # wet and shaded near the water
    if rounded:
        solid = picture[..., 3] > 0
        around = solid.cumsum(axis=1) / np.maximum(solid.sum(axis=1, keepdims=True), 1)
        light *= 0.5 + 0.55 * np.exp(-(((around - 0.33) / 0.42) ** 2))
    picture[..., :3] = np.clip(picture[..., :3] * light[..., None], 0, 255)
    return picture


def _box(left: float, bottom: float, right: float, top: float) -> list[float]:
    return [left, bottom, right, bottom, right, top, left, top]


def ball_buoy(colour: Colour) -> np.ndarray:
    turn = np.linspace(-0.5, np.pi + 0.5, 40)
    outline = np.column_stack([50 + 50 * np.cos(turn), 28 + 60 * np.sin(turn)]).ravel().tolist()
    return _painted((112, 96), [(BLACK, _box(43, 80, 57, 100)), (colour, outline)], rounded=True)


def channel_buoy(colour: Colour) -> np.ndarray:
    shapes: list[_Shape] = [
        (colour, [2, 0, 98, 0, 100, 17, 90, 23, 76, 25, 63, 76, 37, 76, 24, 25, 10, 23, 0, 17]),
        (WHITE, [30, 50, 70, 50, 67, 60, 33, 60]),
        (BLACK, _box(46, 76, 54, 86)),
        (colour, [32, 85, 68, 85, 50, 100]),
    ]
    return _painted((112, 208), shapes, rounded=True)


def motor_boat(colour: Colour) -> np.ndarray:
    glass = (74, 60, 46)
    shapes: list[_Shape] = [
        ((150, 150, 150), _box(41, 70, 41.6, 100)),
        ((222, 226, 228), [24, 28, 80, 34, 76, 45, 63, 49, 56, 74, 26, 74]),
        (glass, [47, 52, 60, 52, 55, 69, 47, 69]),
        (glass, _box(37.5, 52, 45.5, 69)),
        (glass, _box(28, 52, 36, 69)),
        (WHITE, [20, 73, 59, 73, 56, 78, 21, 78]),
        (BLACK, [0, 0, 6, 0, 6, 40, 1, 42, 0, 30]),
        (WHITE, [5, 0, 89, 0, 95, 18, 100, 42, 60, 35, 5, 30]),
        (colour, [5, 20, 60, 24, 98, 32, 99, 38, 60, 31, 5, 26]),
        (BLACK, [5, 0, 89, 0, 90.5, 5, 5, 4]),
        *((ORANGE, _box(x, 10, x + 1.8, 25)) for x in (18, 42, 64)),
        *(((170, 170, 170), _box(x, 36, x + 0.2, 48 + x / 12)) for x in (78, 85, 92, 98)),
        ((170, 170, 170), [64, 52, 98, 56, 98, 57, 64, 53]),
    ]
    return _painted((480, 192), shapes, rounded=False)
