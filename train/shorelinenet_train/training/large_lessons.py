"""The large network's lessons. Its encoder is slow and frozen, so each view passes through it only once."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import keras
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.model_format import WATER
from shorelinenet.core.resize import network_input, resize_frame
from shorelinenet.inference.large import dino
from shorelinenet_train.augment.staging import objects
from shorelinenet_train.augment.views import Labelled, point_of_interest, random_camera, row_under_bow
from shorelinenet_train.models import networks
from shorelinenet_train.training import losses
from shorelinenet_train.training.examples import Examples, chances_of, frame_weight
from shorelinenet_train.training.lessons import Lessons
from shorelinenet_train.training.prepare import Prepared

_WINDOW_PX = 384
_STAGED_WH = networks.DEFAULT_SIZE_WH["fast"]  # the scale at which things are staged
_STAGED_PER_FRAME = 0.4  # each costs as much to encode as a real frame
_STRANGENESS = 3.0  # the real frames already show the usual, so most staged ones are dry, rough or blind
_SPECKS_SHARE, _UNDER_BOW_SHARE = 0.3, 0.25
_CAMERA_SHARE = 0.7


class CachingEncoder(dino.Encoder):
    """Keeps each frame's features in `folder`, at 1.2 MB a frame."""

    def __init__(self, input_wh: tuple[int, int], folder: Path) -> None:
        super().__init__(input_wh)
        self._folder = folder

    def features(self, rgb: np.ndarray) -> np.ndarray:
        return np.load(self.stored(rgb)).astype(np.float32)

    def stored(self, rgb: np.ndarray) -> Path:
        """The file that holds the features of `rgb`, made now if need be."""
        path = self._folder / f"{hashlib.sha1(repr(rgb.shape).encode() + rgb.tobytes()).hexdigest()}.npy"
        if not path.exists():
            with replacing(path) as scratch:
                np.save(scratch, super().features(rgb).astype(np.float16))
        return path


class LargeLessons(Lessons):
    """Windows on a fixed stock of views: `frames` as they are, and staged ones, which are written to `folder`."""

    def __init__(
        self, frames: Sequence[Prepared], input_wh: tuple[int, int], encoder: CachingEncoder, folder: Path, seed: int
    ) -> None:
        super().__init__(input_wh)
        self.loss = losses.large_loss
        examples = Examples(frames, _STAGED_WH)
        self._objects = examples.objects
        self._views = [*frames, *_staged_views(examples, round(_STAGED_PER_FRAME * len(frames)), folder, seed)]
        self._chances = chances_of(self._views)
        self._feature_paths = [
            encoder.stored(network_input(view.read()[0], input_wh)) for view in tqdm(self._views, "encoding frames")
        ]

    def window_wh(self, step: int, last_step: int) -> tuple[int, int]:
        return min(self.input_wh[0], _WINDOW_PX), min(self.input_wh[1], _WINDOW_PX)

    def learner(self, model: keras.Model, window_wh: tuple[int, int]) -> keras.Model:
        view = super().learner(model, window_wh)
        both = keras.layers.Concatenate()([view.output, view.get_layer(networks.CONTEXT_SCORES).output])
        return keras.Model(view.input, both)

    def example(self, window_wh: tuple[int, int], rng: Generator) -> tuple[list[np.ndarray], np.ndarray]:
        (frame, label), features = self._window(rng.choice(len(self._views), p=self._chances), window_wh, rng)
        # What follows changes the pixels alone. The detail path must find by itself what the encoder overlooks.
        _float_small_things((frame, label), self._objects, rng)
        if rng.random() < _CAMERA_SHARE:
            frame = random_camera(frame, rng)
        target = losses.object_target(label, (window_wh[0] // 2, window_wh[1] // 2))
        return [network_input(frame, window_wh), features.astype(np.float32)], target

    def _window(self, index: int, window_wh: tuple[int, int], rng: Generator) -> tuple[Labelled, np.ndarray]:
        """A window on something worth learning, and the features nearest to it, mirrored half of the time."""
        frame, label = self._views[index].read()
        spot_xy = point_of_interest((frame, label), rng)
        scale_xy = np.array(self.input_wh) / label.shape[::-1]
        corner_xy = spot_xy * scale_xy - window_wh * rng.uniform(0.06, 0.94, 2)
        corner_xy = dino.CELL_PX * np.round(corner_xy / dino.CELL_PX)
        if last_row := row_under_bow(label, spot_xy, rng):
            corner_xy[1] = (last_row + 1) * scale_xy[1] - window_wh[1]
        corner_xy = np.clip(corner_xy, 0, np.subtract(self.input_wh, window_wh))
        direction = rng.choice((-1, 1))

        def cut(array: np.ndarray, step_px: int) -> np.ndarray:
            left, top = np.round(corner_xy / step_px).astype(int)
            window = array[top : top + window_wh[1] // step_px, left : left + window_wh[0] // step_px]
            return np.array(window[:, ::direction])

        frame = resize_frame(frame, self.input_wh)
        label = cv2.resize(label, self.input_wh, interpolation=cv2.INTER_NEAREST_EXACT)
        features = np.load(self._feature_paths[index], mmap_mode="r")
        return (cut(frame, 1), cut(label, 1)), cut(features, dino.CELL_PX)


def _staged_views(examples: Examples, count: int, folder: Path, seed: int) -> list[Prepared]:
    views = []
    for number in range(count):
        view = Prepared(folder / f"staged-{number}.jpg", folder / f"staged-{number}.png", frame_weight(count, False))
        view.write(examples.draw(_STAGED_WH, np.random.default_rng([seed, 2, number]), _STRANGENESS))
        views.append(view)
    return views


def _float_small_things(pair: Labelled, real: objects.Stock, rng: Generator) -> None:
    label = pair[1]
    height, width = label.shape
    points = rng.integers((width, height), size=(4, 2)).tolist() if rng.random() < _SPECKS_SHARE else []
    for x, y in ((x, y) for x, y in points if label[y, x] == WATER):
        kind = rng.choice(("ball", "speck", "marker"))
        if kind == "ball":
            objects.float_ball(pair, x, y, rng)
        elif kind == "speck":
            objects.float_object(pair, x, y, rng.uniform(9, 18), rng)
        else:
            objects.float_marker(pair, x, y, rng)
    x = int(rng.integers(width))
    if rng.random() < _UNDER_BOW_SHARE and label[-1, x] == WATER:
        objects.slip_under_bow(pair, x, real.every, rng)
