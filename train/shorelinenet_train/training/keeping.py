"""Fine-tuning that keeps what the model knew, with no data set beyond the user's.

Half of the examples are the user's frames, with their labels. The other half are rendered scenes, on which the model
must go on answering as it did before.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import keras
import numpy as np
from keras import KerasTensor, layers, ops
from numpy.random import Generator

from shorelinenet.core.model_format import CLASS_COUNT
from shorelinenet.core.resize import network_input
from shorelinenet.synthetic import sample_frames
from shorelinenet_train.augment.staging import stage
from shorelinenet_train.augment.staging.objects import Stock
from shorelinenet_train.augment.views import Labelled, random_camera, random_view
from shorelinenet_train.data.labels import OBJECT, find_objects
from shorelinenet_train.models import networks
from shorelinenet_train.training import losses
from shorelinenet_train.training.lessons import MAX_GRADIENT_NORM, WINDOW_WH, Lessons
from shorelinenet_train.training.prepare import Prepared

_RENDERED_SHARE = 0.5
_RENDERED_SCENES, _RENDERED_WH, _RENDERED_SEED = 64, (512, 384), 5
# The user's frames are varied little, so that the lesson stays with their water. Rendered ones stand for all other
# water, so they are varied much.
_OWN_STAGED_SHARE, _OWN_CAMERA_SHARE = 0.3, 0.25
_RENDERED_STAGED_SHARE, _RENDERED_CAMERA_SHARE = 0.6, 0.8
_BANK_SHARE = 0.2  # of the staged views

_TEMPERATURE = 2.0  # softens the old answers, so that they hold a margin that shrinks before it changes sign
_SCORE_GAP_WEIGHT = 0.02  # holds the scores themselves, where even softened answers are certain
_EDGE_WEIGHT = 5.0  # round obstacles, where a small drift loses a buoy
_BIAS_SIZE = 0.2  # stands in for a bias's own size, which may be nothing


class KeepingLessons(Lessons):
    """Lessons from `frames` for the fast network `model`, which must still have its starting weights."""

    def __init__(self, frames: Sequence[Prepared], model: keras.Model) -> None:
        super().__init__(networks.input_size_wh(model))
        self.loss = keeping_loss
        self._frames = frames
        self._rendered = [_with_objects(pair) for pair in sample_frames(_RENDERED_SCENES, _RENDERED_WH, _RENDERED_SEED)]
        self._start = keras.models.clone_model(model)
        self._start.set_weights(model.get_weights())
        self._start.trainable = False

    def example(self, window_wh: tuple[int, int], rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """The target is `losses.object_target`, and one more channel that says how firmly to keep the old answer."""
        is_rendered = rng.random() < _RENDERED_SHARE

        def any_pair() -> Labelled:
            if is_rendered:
                return self._rendered[rng.integers(len(self._rendered))]
            return self._frames[int(rng.integers(len(self._frames)))].read()

        frame, label = random_view(any_pair(), self.input_wh, window_wh, rng)
        if rng.random() < (_RENDERED_STAGED_SHARE if is_rendered else _OWN_STAGED_SHARE):
            stage((frame, label), rng, any_pair() if rng.random() < _BANK_SHARE else None, Stock.of([]))
        if rng.random() < (_RENDERED_CAMERA_SHARE if is_rendered else _OWN_CAMERA_SHARE):
            frame = random_camera(frame, rng)
        taught = losses.object_target(label, (window_wh[0] // 2, window_wh[1] // 2))
        if is_rendered:
            target = np.dstack([np.zeros_like(taught), _keeping_weights(taught)])
        else:
            target = np.dstack([taught, np.zeros_like(taught[..., 0])])
        return network_input(frame, window_wh), target

    def window_wh(self, step: int, last_step: int) -> tuple[int, int]:
        return min(self.input_wh[0], WINDOW_WH[0]), min(self.input_wh[1], WINDOW_WH[1])

    def learner(self, model: keras.Model, window_wh: tuple[int, int]) -> keras.Model:
        """Gives the model's scores, and then the starting model's."""
        rgb = keras.Input((window_wh[1], window_wh[0], 3))
        views = [networks.rebuilt(each, window_wh) for each in (model, self._start)]
        views[1].name = "start"
        return keras.Model(rgb, layers.Concatenate()([view(rgb) for view in views]))

    def optimiser(self, learning_rate: float) -> keras.Optimizer:
        return ProportionalAdam(learning_rate, beta_2=0.99, epsilon=1e-9, global_clipnorm=MAX_GRADIENT_NORM)


def keeping_loss(target: KerasTensor, both_scores: KerasTensor) -> KerasTensor:
    """The usual loss where there is a label, plus the distance from the starting model's scores where there is none."""
    scores, old_scores = both_scores[..., :CLASS_COUNT], ops.stop_gradient(both_scores[..., CLASS_COUNT:])
    new_logs, old_logs = (ops.log_softmax(each / _TEMPERATURE) for each in (scores, old_scores))
    divergence = _TEMPERATURE**2 * ops.sum(ops.exp(old_logs) * (old_logs - new_logs), axis=-1)
    distance = divergence + _SCORE_GAP_WEIGHT * ops.var(scores - old_scores, axis=-1)
    kept = ops.mean(target[..., -1] * distance)
    return (losses.obstacle_loss(target[..., :-1], scores) + kept) / _RENDERED_SHARE


def _with_objects(pair: Labelled) -> Labelled:
    frame, label = pair
    for pixels in find_objects(label):
        label[pixels] = OBJECT
    return frame, label


def _keeping_weights(taught: np.ndarray) -> np.ndarray:
    is_obstacle = (taught[..., 0] > 0).view(np.uint8)
    is_edge = cv2.morphologyEx(is_obstacle, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    return np.where(is_edge, _EDGE_WEIGHT, 1).astype(np.float32)


class ProportionalAdam(keras.optimizers.Adam):
    """Adam, with each kernel's steps in proportion to its own size.

    The optimiser that trains from the start decays weights and steps as far in every direction, which forgets.
    """

    def update_step(self, gradient: Any, variable: keras.Variable, learning_rate: Any) -> None:
        size = _BIAS_SIZE
        if len(variable.shape) == 4:
            is_depthwise = variable.shape[3] == 1
            size = ops.sqrt(ops.mean(ops.square(variable), (0, 1) if is_depthwise else (0, 1, 2), keepdims=True))
        super().update_step(gradient, variable, learning_rate * size)
