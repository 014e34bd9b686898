"""Buoys and banks at fixed places, and the picture of them from a boat."""

import itertools
import math

import cv2
import numpy as np

from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.lens import Lens
from shorelinenet.geometry.mounted_camera import MountedCamera
from shorelinenet.synthetic import craft, nature
from shorelinenet.synthetic.renderer import Card, Renderer, Sprite

CAMERA = MountedCamera(Lens.from_hfov(90), height_m=1.0, pitch_deg=-5)
SIZE_WH = 512, 288

_BUOY_HEIGHT_M = 1.25
_BANK_HEIGHT_M, _BANK_PIECE_M = 5.0, 40.0
_FAR_SHORE_M, _FAR_SHORE_HEIGHT_M = 250.0, 45.0
_RIPPLE_SLOPE = 0.04
_LEAF_SHARE = 0.03  # of the picture


class Waters:
    """A lake whose far shore hides the horizon. Places are metres north and east; a bank is a pair of them."""

    def __init__(self, seed, buoys=(), banks=()):
        rng, weather = np.random.default_rng(seed), nature.Weather(wave_slope=_RIPPLE_SLOPE)
        self.buoys, self.banks = np.reshape(buoys, (-1, 2)), np.reshape(banks, (-1, 2, 2))
        self._renderer = Renderer(CAMERA, SIZE_WH, weather, rng)
        self._buoy = Sprite(craft.channel_buoy((craft.RED, craft.GREEN, craft.YELLOW)[seed % 3]))
        far_shore, bank = (Sprite(nature.land(rng, weather.haze, haze, 30, open_end=False)) for haze in (0.15, 0))
        corners = _FAR_SHORE_M * np.array([(1, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
        self._land = [(far_shore, ends, _FAR_SHORE_HEIGHT_M) for ends in itertools.pairwise(corners)]
        for start, end in self.banks:
            joints = np.linspace(start, end, math.ceil(math.dist(start, end) / _BANK_PIECE_M) + 1)
            self._land += [(bank, ends, _BANK_HEIGHT_M) for ends in itertools.pairwise(joints)]

    def picture(self, truth):
        cos, sin = math.cos(math.radians(truth.heading_deg)), math.sin(math.radians(truth.heading_deg))

        def from_boat(places):
            return (np.array(places) - (truth.north_m, truth.east_m)) @ [[cos, -sin], [sin, cos]]

        cards = [Card(sprite, *from_boat(ends), height_m) for sprite, ends, height_m in self._land]
        for ahead_m, starboard_m in from_boat(self.buoys):
            bearing_deg, range_m = math.degrees(math.atan2(starboard_m, ahead_m)), math.hypot(ahead_m, starboard_m)
            cards.append(Card.facing(self._buoy, bearing_deg, range_m, _BUOY_HEIGHT_M))
        attitude = Attitude(truth.roll_deg, truth.pitch_deg)
        return self._renderer.render(cards, attitude, truth.time_s % 1000, truth.north_m)[0]

    def clearance_m(self, truth):
        """From the camera to the nearest buoy or bank."""
        place = np.array([truth.north_m, truth.east_m])
        nearest = list(self.buoys)
        for start, end in self.banks:
            along = np.dot(place - start, end - start) / math.dist(start, end) ** 2
            nearest.append(start + np.clip(along, 0, 1) * (end - start))
        return min((math.dist(place, point) for point in nearest), default=math.inf)


def covered(picture):
    return picture // 32


def with_leaf(picture, middle_xy):
    """A leaf on the lens. Its middle is given in shares of the picture, from the top left."""
    width, height = SIZE_WH
    radius_px = math.sqrt(_LEAF_SHARE * width * height / math.pi)
    axes_px = round(1.4 * radius_px), round(radius_px / 1.4)
    middle_px = round(middle_xy[0] * width), round(middle_xy[1] * height)
    return cv2.ellipse(picture, middle_px, axes_px, 30, 0, 360, (24, 62, 78), cv2.FILLED)
