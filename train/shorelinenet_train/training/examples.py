"""What the fast network is shown: real views, and staged ones of what the real ones lack."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from shorelinenet.core.model_format import OBSTACLE
from shorelinenet.sources.sampling import spread
from shorelinenet_train.augment.staging import stage
from shorelinenet_train.augment.staging.blinding import blind
from shorelinenet_train.augment.staging.objects import CutOut, Stock, cut_outs
from shorelinenet_train.augment.staging.rough_sea import restless_water, rough_sea
from shorelinenet_train.augment.views import Labelled, dry_view, random_camera, random_view
from shorelinenet_train.data.labels import IGNORE, NOT_WATER, OBJECT, find_objects
from shorelinenet_train.training.mining import Spot
from shorelinenet_train.training.prepare import Prepared

# Shares of all views. The rest are plain views, with things staged on their water.
_HARD_SHARE = 0.33  # real small things, and places that the starting model gets wrong
_DRY_SHARE = 0.06  # no water at all, as when a quay or a hull fills the picture
_ROUGH_SEA_SHARE = 0.08
_BLIND_SHARE = 0.05

_BANK_SHARE = 0.2  # of the plain views
_AFLOAT_IN_ROUGH_SEA_SHARE = 0.25  # more would make a buoy of every whitecap
_HARD_CAMERA_SHARE = 0.6  # a hard spot must also be met as it was recorded
_MAX_STOCK_FRAMES = 3000  # bounds the start's time and memory
_MAX_CUT_OUTS = 1000


def frame_weight(set_size: int, is_fully_labelled: bool) -> float:
    """A set's share of the views grows as the root of its size, so that a small one is not drowned.

    Small things are marked reliably only where all three classes are, so such frames count double.
    """
    return (1 + is_fully_labelled) / set_size**0.5


def chances_of(frames: Sequence[Prepared]) -> np.ndarray:
    weights = np.array([frame.weight for frame in frames])
    return weights / weights.sum()


def _marked_objects(label: np.ndarray) -> list[tuple[int, int]]:
    """A point on each small thing, as x and y. A label that is unsure of sky and land has none to be trusted."""
    if NOT_WATER in label:
        return []
    objects = find_objects(np.where(label == OBJECT, OBSTACLE, np.where(label == OBSTACLE, IGNORE, label)))
    return [(int(columns[len(rows) // 2]), int(rows[len(rows) // 2])) for rows, columns in objects]


class Examples:
    """Draws labelled views of `frames`, for a network whose input has the size `input_wh`.

    `hard_spots` holds one list for each kind of error, from `mining.hard_spots`.
    """

    def __init__(
        self, frames: Sequence[Prepared], input_wh: tuple[int, int], hard_spots: Sequence[Sequence[Spot]] = ()
    ) -> None:
        self._frames, self._input_wh = frames, input_wh
        self._chances = chances_of(frames)
        objects: list[CutOut] = []
        object_spots: list[Spot] = []
        self._waves: list[np.ndarray] = []
        for index in spread(len(frames), _MAX_STOCK_FRAMES):
            pair = frames[index].read()
            objects += cut_outs(pair)
            object_spots += (Spot(index, x, y) for x, y in _marked_objects(pair[1]))
            if (patch := restless_water(pair)) is not None:
                self._waves += [patch] * round(self._chances[index] / self._chances.min())
        self.objects = Stock.of(objects[index] for index in spread(len(objects), _MAX_CUT_OUTS))
        self._hard_spots = [spots for spots in (*hard_spots, object_spots) if spots]
        self._spot_chances = [chances_of([frames[spot.frame_index] for spot in spots]) for spots in self._hard_spots]

    def draw(self, window_wh: tuple[int, int], rng: Generator, strangeness: float = 1.0) -> Labelled:
        """A window on the network's input, with its label, which depends on `rng` alone.

        `strangeness` multiplies the shares of dry, rough and blind views.
        """
        shares = _HARD_SHARE, *(strangeness * share for share in (_DRY_SHARE, _ROUGH_SEA_SHARE, _BLIND_SHARE))
        kind = rng.choice(("hard", "dry", "rough sea", "blind", "plain"), p=(*shares, 1 - sum(shares)))
        if kind == "hard" and self._hard_spots:
            return self._hard_view(window_wh, rng)
        pair = self._any_frame(rng)
        if kind == "dry" and (view := dry_view(pair, window_wh, rng)):
            return random_camera(view[0], rng), view[1]
        if kind == "rough sea" and self._waves:
            view = rough_sea(window_wh, self._waves, rng)
            if rng.random() < _AFLOAT_IN_ROUGH_SEA_SHARE:
                stage(view, rng, None, self.objects)
        else:
            view = random_view(pair, self._input_wh, window_wh, rng)
            stage(view, rng, self._any_frame(rng) if rng.random() < _BANK_SHARE else None, self.objects)
        if kind == "blind":
            blind(view, rng)
        return random_camera(view[0], rng), view[1]

    def _any_frame(self, rng: Generator) -> Labelled:
        return self._frames[rng.choice(len(self._frames), p=self._chances)].read()

    def _hard_view(self, window_wh: tuple[int, int], rng: Generator) -> Labelled:
        kind = int(rng.integers(len(self._hard_spots)))
        index, *point = self._hard_spots[kind][rng.choice(len(self._hard_spots[kind]), p=self._spot_chances[kind])]
        frame, label = random_view(self._frames[index].read(), self._input_wh, window_wh, rng, np.array(point))
        return (random_camera(frame, rng) if rng.random() < _HARD_CAMERA_SHARE else frame), label
