"""One training run, from data sets and a recipe to checkpoints."""

import json
import logging
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import keras
import numpy as np
from tqdm import tqdm

from shorelinenet import Detector, ShorelineError
from shorelinenet.core.atomic_files import replacing
from shorelinenet_train.data.datasets import DataSet, Sample
from shorelinenet_train.data.labels import NOT_WATER
from shorelinenet_train.evaluation.scoring import evaluate
from shorelinenet_train.models import mobilenet, networks
from shorelinenet_train.training import history
from shorelinenet_train.training.batches import Batch, batches
from shorelinenet_train.training.checkpoints import Progress, refuse_other_run, saved_identity
from shorelinenet_train.training.examples import Examples, frame_weight
from shorelinenet_train.training.keeping import KeepingLessons
from shorelinenet_train.training.large_lessons import CachingEncoder, LargeLessons
from shorelinenet_train.training.lessons import FastLessons, Lessons, PaperLessons
from shorelinenet_train.training.mining import Spot, hard_spots
from shorelinenet_train.training.prepare import Prepared, prepare
from shorelinenet_train.training.sky_teacher import SkyTeacher, dino_teacher

log = logging.getLogger(__name__)

_VALIDATIONS = 10  # in a run of any length: enough for a curve, and a small part of its time
_WARM_UP_STEPS = 100  # until the optimiser's averages mean something
_FALLING_SHARE = 0.8  # of the run, over which the learning rate falls to nothing
_SHOWN_LOSS_STEPS = 100


@dataclass(frozen=True)
class Recipe:
    """Everything but the data that decides a run. A run resumes only with the recipe that it began with."""

    arch: str
    size_wh: tuple[int, int] | None
    init: str | None  # a model file; None starts from ImageNet
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int
    dropout: bool = True
    focal: bool = True
    keeps: bool = False  # holds on to what `init` knew. A few validation frames cannot judge that, so the last is best


def train(data_sets: Sequence[DataSet], recipe: Recipe, out: Path) -> None:
    """Train a network, going on from where an earlier run in `out` stopped.

    Args:
        data_sets: Their training frames teach, and their validation frames choose the best checkpoint.
        recipe: The network, where it starts, and how long and fast it learns.
        out: The folder that gets `model.keras` (the best checkpoint), `last.keras` and the run's record.
    """
    identity = asdict(recipe) | {
        "frames": {data_set.name: len(data_set.train) for data_set in data_sets},
        "labels": {data_set.name: data_set.fingerprint for data_set in data_sets},
    }
    refuse_other_run(out, identity)
    cv2.setNumThreads(1)  # batches are already made side by side
    keras.utils.set_random_seed(recipe.seed)

    # All that depends on the starting model comes before a resumed run's weights go in.
    model = _starting_model(recipe)
    encoder = CachingEncoder(networks.input_size_wh(model), out / "cache") if recipe.arch == "large" else None
    detector = Detector(networks.KerasBackend(model, encoder))
    frames = _prepared_frames(data_sets, out / "cache", detector if recipe.init else None)
    lessons = _lessons(recipe, model, frames, detector, encoder, out)
    learner = _Learner(model, recipe, lessons)
    progress = Progress(out, identity, learner.variables)

    steps_per_epoch = len(frames) / recipe.batch_size
    last_step = math.ceil(recipe.epochs * steps_per_epoch)
    validation_steps = {math.ceil(last_step * (index + 1) / _VALIDATIONS) for index in range(_VALIDATIONS)}
    if progress.step:
        log.info("resuming at step %d of %d", progress.step, last_step)
    elif recipe.init:
        _validate(detector, data_sets, progress, steps_per_epoch, None)

    steps = range(progress.step + 1, last_step + 1)
    bar = tqdm(steps, "training", last_step, initial=progress.step, mininterval=1)
    recent_losses = []
    for step, batch in zip(bar, batches(lessons, recipe.batch_size, recipe.seed, steps), strict=True):
        recent_losses.append(learner.learn(batch, step, last_step))
        progress.step = step
        shown_loss = np.mean(recent_losses[-_SHOWN_LOSS_STEPS:])
        bar.set_postfix(epoch=f"{step / steps_per_epoch:.1f}", loss=f"{shown_loss:.4f}", refresh=False)
        if step in validation_steps:
            _validate(detector, data_sets, progress, steps_per_epoch, float(np.mean(recent_losses)))
            progress.write_results(model, is_best=recipe.keeps or history.is_last_best(progress.record))
            recent_losses.clear()
        if step in validation_steps or progress.is_save_due:
            progress.save()


class _Learner:
    """Takes the optimiser's steps. The model itself stays free of training code, so it opens anywhere."""

    def __init__(self, model: keras.Model, recipe: Recipe, lessons: Lessons) -> None:
        self._model, self._recipe, self._lessons = model, recipe, lessons
        self._optimiser = lessons.optimiser(recipe.learning_rate)
        self._optimiser.build(model.trainable_variables)
        self.variables = [*model.variables, *self._optimiser.variables]
        self._view_for = cache(self._compiled_view)

    def learn(self, batch: Batch, step: int, last_step: int) -> float:
        """Returns the batch's loss."""
        pace = 1 if self._recipe.arch == "paper" else _pace(step, last_step)
        self._optimiser.learning_rate = self._recipe.learning_rate * pace
        view = self._view_for(self._lessons.window_wh(step, last_step))
        loss = float(view.train_on_batch(*batch))
        view.reset_metrics()
        if not math.isfinite(loss):
            raise ShorelineError(f"training diverged at step {step}: start again with a lower --learning-rate")
        return loss

    def _compiled_view(self, window_wh: tuple[int, int]) -> keras.Model:
        view = self._lessons.learner(self._model, window_wh)
        view.compile(self._optimiser, self._lessons.loss)
        return view


def _pace(step: int, last_step: int) -> float:
    """The share of the learning rate: warm up, hold, then fall in a straight line to nothing."""
    rising = step / min(_WARM_UP_STEPS, last_step / 5)
    falling = (last_step + 1 - step) / (_FALLING_SHARE * last_step)
    return min(rising, 1.0, falling)


def _starting_model(recipe: Recipe) -> keras.Model:
    if recipe.init is None:
        model = networks.build(recipe.arch, recipe.size_wh, recipe.dropout)
        mobilenet.load_imagenet_weights(model)
        return model
    model = networks.load_model(Path(recipe.init))
    if (model.name, recipe.arch) == ("fast", "large"):
        return networks.large_from_fast(model, recipe.size_wh)
    if model.name != recipe.arch:
        raise ShorelineError(f"{recipe.init} is a {model.name} network: pass --arch {model.name}")
    return networks.rebuilt(model, recipe.size_wh, recipe.dropout)


def _prepared_frames(data_sets: Sequence[DataSet], cache_dir: Path, trained: Detector | None) -> list[Prepared]:
    samples = [sample for data_set in data_sets for sample in data_set.train]
    set_sizes = [len(data_set.train) for data_set in data_sets for _ in data_set.train]
    frames = prepare(samples, cache_dir, lambda: _sky_teacher(samples, trained))
    return [
        replace(frame, weight=frame_weight(size, NOT_WATER not in sample.read_label()))
        for frame, sample, size in zip(frames, samples, set_sizes, strict=True)
    ]


def _sky_teacher(samples: Sequence[Sample], trained: Detector | None) -> SkyTeacher:
    if trained is not None:
        return lambda frame_bgr: 0.5 + 0.5 * np.tanh(trained.detect(frame_bgr).sky_margin / 2)
    if three_class := [sample for sample in samples if not sample.water_only]:
        return dino_teacher(three_class)
    raise ShorelineError("no mask shows sky, so nothing can teach it: add --init bundled, or a three-class set")


def _lessons(
    recipe: Recipe,
    model: keras.Model,
    frames: Sequence[Prepared],
    detector: Detector,
    encoder: CachingEncoder | None,
    out: Path,
) -> Lessons:
    input_wh = networks.input_size_wh(model)
    if encoder is not None:
        return LargeLessons(frames, input_wh, encoder, out / "cache", recipe.seed)
    if recipe.arch == "paper":
        return PaperLessons(frames, input_wh, recipe.focal)
    if recipe.keeps:
        return KeepingLessons(frames, model)
    spots = _starting_errors(detector, frames, out) if recipe.init else []
    return FastLessons(Examples(frames, input_wh, spots), input_wh)


def _starting_errors(detector: Detector, frames: Sequence[Prepared], out: Path) -> list[list[Spot]]:
    """Found once and kept, so that a resumed run meets the same ones."""
    path = out / "hard_spots.json"
    if saved_identity(out) is None or not path.exists():
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(hard_spots(detector, frames)))
    return [[Spot(*spot) for spot in kind] for kind in json.loads(path.read_text())]


def _validate(
    detector: Detector, data_sets: Sequence[DataSet], progress: Progress, steps_per_epoch: float, loss: float | None
) -> None:
    sets = {data_set.name: evaluate(detector, data_set.val) for data_set in data_sets if data_set.val}
    epoch, minutes = progress.step / steps_per_epoch, progress.elapsed_s / 60
    progress.record.append({"step": progress.step, "epoch": epoch, "minutes": minutes, "loss": loss, "sets": sets})
    log.info("%s", history.summary(progress.record[-1]))
