"""What each network learns from: its inputs, their targets, and the loss between its scores and those."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from numpy.random import Generator

from shorelinenet.core.resize import network_input
from shorelinenet_train.augment.views import paper_augment
from shorelinenet_train.models import networks
from shorelinenet_train.training import losses
from shorelinenet_train.training.examples import Examples
from shorelinenet_train.training.optimiser import RelativeSteps
from shorelinenet_train.training.prepare import Prepared

WINDOW_WH = (384, 256)  # windows on the water's edge teach as much as whole frames, at half the cost
_WHOLE_FRAME_EVERY = 8  # steps, so that the network keeps its sense of the whole picture
_WHOLE_FRAME_ENDING = 0.12  # of the run, which must end on what the boat will see
MAX_GRADIENT_NORM = 2.0  # one batch with a wrong label must not undo a hundred good ones


class Lessons(ABC):
    """The examples of one run, for a network whose input has the size `input_wh`."""

    loss: losses.Loss

    def __init__(self, input_wh: tuple[int, int]) -> None:
        self.input_wh = input_wh

    @abstractmethod
    def example(self, window_wh: tuple[int, int], rng: Generator) -> tuple[Any, np.ndarray]:
        """One input and its target, which depend on `rng` alone."""

    def window_wh(self, step: int, last_step: int) -> tuple[int, int]:
        """The size of this step's inputs."""
        return self.input_wh

    def learner(self, model: keras.Model, window_wh: tuple[int, int]) -> keras.Model:
        """A view of `model` that takes such inputs and gives what `loss` needs."""
        return networks.rebuilt(model, window_wh, dropout=True)

    def optimiser(self, learning_rate: float) -> keras.Optimizer:
        return RelativeSteps(learning_rate, global_clipnorm=MAX_GRADIENT_NORM)


class PaperLessons(Lessons):
    """The paper's recipe. Without `focal`, its ablation."""

    def __init__(self, frames: Sequence[Prepared], input_wh: tuple[int, int], focal: bool) -> None:
        super().__init__(input_wh)
        self._frames = frames
        self.loss = losses.focal_loss if focal else losses.cross_entropy

    def example(self, window_wh: tuple[int, int], rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        frame, label = paper_augment(self._frames[int(rng.integers(len(self._frames)))].read(), window_wh, rng)
        return network_input(frame, window_wh), losses.pixel_target(label, window_wh)

    def optimiser(self, learning_rate: float) -> keras.Optimizer:
        return keras.optimizers.RMSprop(learning_rate)


class FastLessons(Lessons):
    """Fresh views, staged anew each time."""

    def __init__(self, examples: Examples, input_wh: tuple[int, int]) -> None:
        super().__init__(input_wh)
        self._examples = examples
        self.loss = losses.obstacle_loss

    def example(self, window_wh: tuple[int, int], rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        frame, label = self._examples.draw(window_wh, rng)
        return network_input(frame, window_wh), losses.object_target(label, (window_wh[0] // 2, window_wh[1] // 2))

    def window_wh(self, step: int, last_step: int) -> tuple[int, int]:
        if step % _WHOLE_FRAME_EVERY == 0 or step > (1 - _WHOLE_FRAME_ENDING) * last_step:
            return self.input_wh
        return min(self.input_wh[0], WINDOW_WH[0]), min(self.input_wh[1], WINDOW_WH[1])
