"""The training loop, its checkpoints and its resumption."""

import json
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import cv2
import keras
import numpy as np
from tqdm import tqdm

from shorelinenet import Detector, ShorelineError
from shorelinenet.core.atomic_files import replacing
from shorelinenet_train.data.datasets import DataSet, Sample
from shorelinenet_train.evaluation.scoring import evaluate
from shorelinenet_train.models import mobilenet, networks
from shorelinenet_train.training import history, losses
from shorelinenet_train.training.batches import batches
from shorelinenet_train.training.mining import Spot, hard_spots
from shorelinenet_train.training.optimiser import RelativeSteps
from shorelinenet_train.training.prepare import prepare
from shorelinenet_train.training.sky_teacher import SkyTeacher, dino_teacher

log = logging.getLogger(__name__)

_VALIDATIONS = 10
_SAVE_EVERY_S = 60
_WARM_UP_STEPS = 100
_WINDOW_WH = (384, 256)
_WHOLE_FRAME_EVERY, _WHOLE_FRAME_ENDING = 8, 0.12


@dataclass(frozen=True)
class Recipe:
    arch: str
    size_wh: tuple[int, int] | None
    init: str | None  # a model file; None starts from ImageNet
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int
    dropout: bool = True
    focal: bool = True


def train(data_sets: Sequence[DataSet], recipe: Recipe, out: Path) -> None:
    """Write `model.keras` (the best) and `last.keras` to `out`, going on from where an earlier run there stopped."""
    samples = [sample for data_set in data_sets for sample in data_set.train]
    identity = json.dumps(asdict(recipe) | {"frames": {d.name: len(d.train) for d in data_sets}})
    state_path = out / "resume.npz"
    _refuse_other_run(out, state_path, identity)
    cv2.setNumThreads(1)  # batches are already made side by side
    keras.utils.set_random_seed(recipe.seed)
    model = _starting_model(recipe)
    frames = prepare(samples, out / "cache", lambda: _sky_teacher(samples, model if recipe.init else None))
    detector = Detector(networks.KerasBackend(model))
    spots_path = out / "hard_spots.json"
    if not (state_path.exists() and spots_path.exists()):
        # Before a resumed run's weights go in, so that it meets the same spots.
        with replacing(spots_path) as scratch:
            scratch.write_text(
                json.dumps(hard_spots(detector, frames) if recipe.init and recipe.arch == "fast" else [])
            )
    spots = [[Spot(*spot) for spot in kind] for kind in json.loads(spots_path.read_text())]
    rate = recipe.learning_rate
    optimiser = keras.optimizers.RMSprop(rate) if recipe.arch == "paper" else RelativeSteps(rate, global_clipnorm=2.0)
    optimiser.build(model.trainable_variables)
    trainer_for = _trainers(model, recipe, optimiser)
    variables = [*model.variables, *optimiser.variables]

    steps_per_epoch = len(frames) / recipe.batch_size
    last_step = math.ceil(recipe.epochs * steps_per_epoch)
    validation_steps = {math.ceil(last_step * (index + 1) / _VALIDATIONS) for index in range(_VALIDATIONS)}
    first_step, earlier_s = 0, 0.0
    record: list[history.Validation] = []
    if state_path.exists():
        with np.load(state_path) as state:
            arrays = [state[name] for name in state if name.startswith("arr_")]
            if [array.shape for array in arrays] != [tuple(variable.shape) for variable in variables]:
                raise ShorelineError(
                    f"{out} was begun with another network: go on with --init {out / 'last.keras'} and a new --out"
                )
            for variable, array in zip(variables, arrays, strict=True):
                variable.assign(array)
            first_step, earlier_s, record = json.loads(str(state["progress"]))
        log.info("resuming at step %d of %d", first_step, last_step)
    saved_s = time.monotonic()
    started_s = saved_s - earlier_s

    def save_state(step: int) -> None:
        progress = json.dumps([step, time.monotonic() - started_s, record])
        with replacing(state_path) as scratch:
            np.savez(scratch, *map(keras.ops.convert_to_numpy, variables), progress=progress, identity=identity)

    def validate(step: int, loss: float | None) -> None:
        sets = {data_set.name: evaluate(detector, data_set.val) for data_set in data_sets if data_set.val}
        minutes = (time.monotonic() - started_s) / 60
        record.append({"step": step, "epoch": step / steps_per_epoch, "minutes": minutes, "loss": loss, "sets": sets})
        log.info("%s", history.summary(record[-1]))
        if step:
            _write_results(model, record, out)

    if recipe.init and not first_step:
        validate(0, None)
    input_wh, steps = networks.input_size_wh(model), range(first_step + 1, last_step + 1)
    windows = ((step, _window_wh(step, last_step, input_wh, recipe.arch)) for step in steps)
    stream = batches(frames, recipe.arch, input_wh, recipe.batch_size, recipe.seed, windows, spots)
    recent_losses = []
    bar = tqdm(steps, "training", last_step, initial=first_step, mininterval=1)
    for step, (inputs, targets) in zip(bar, stream, strict=True):
        optimiser.learning_rate = recipe.learning_rate * (_pace(step, last_step) if recipe.arch == "fast" else 1)
        trainer = trainer_for(inputs.shape[2:0:-1])
        recent_losses.append(float(trainer.train_on_batch(inputs, targets)))
        trainer.reset_metrics()
        if not math.isfinite(recent_losses[-1]):
            raise ShorelineError(f"training diverged at step {step}: start again with a lower --learning-rate")
        bar.set_postfix(
            epoch=f"{step / steps_per_epoch:.1f}", loss=f"{np.mean(recent_losses[-100:]):.4f}", refresh=False
        )
        if step in validation_steps:
            validate(step, float(np.mean(recent_losses)))
            recent_losses.clear()
        if step in validation_steps or time.monotonic() - saved_s > _SAVE_EVERY_S:
            save_state(step)
            saved_s = time.monotonic()
    if history.is_no_gain(record):
        log.warning("no checkpoint beat the starting model in validation: label more frames that it gets wrong")


def _pace(step: int, last_step: int) -> float:
    """Warm up, hold, then fall in a straight line to nothing."""
    return min(step / min(_WARM_UP_STEPS, last_step / 5), 1.0, (last_step + 1 - step) / (0.8 * last_step))


def _refuse_other_run(out: Path, state_path: Path, identity: str) -> None:
    if state_path.exists():
        with np.load(state_path) as state:
            earlier, wanted = json.loads(str(state["identity"])), json.loads(identity)
        if changes := [f"{key} was {earlier.get(key)}" for key in wanted if earlier.get(key) != wanted[key]]:
            raise ShorelineError(f"{out} holds another run ({', '.join(changes)}): repeat that, or choose a new --out")
    elif (out / "model.keras").exists():
        raise ShorelineError(f"{out} already holds a model.keras: choose a new --out")


def _starting_model(recipe: Recipe) -> keras.Model:
    if recipe.init is None:
        model = networks.build(recipe.arch, recipe.size_wh, recipe.dropout)
        mobilenet.load_imagenet_weights(model)
        return model
    model = networks.load_model(Path(recipe.init))
    if model.name != recipe.arch:
        raise ShorelineError(f"{recipe.init} is a {model.name} network: pass --arch {model.name}")
    return networks.rebuilt(model, recipe.size_wh, recipe.dropout)


def _sky_teacher(samples: Sequence[Sample], trained: keras.Model | None) -> SkyTeacher:
    if trained is not None:
        detector = Detector(networks.KerasBackend(trained))
        return lambda frame_bgr: 0.5 + 0.5 * np.tanh(detector.detect(frame_bgr).sky_margin / 2)
    if three_class := [sample for sample in samples if not sample.water_only]:
        return dino_teacher(three_class)
    raise ShorelineError("no mask shows sky, so nothing can teach it: add --init bundled, or a three-class set")


def _trainers(
    model: keras.Model, recipe: Recipe, optimiser: keras.Optimizer
) -> Callable[[tuple[int, int]], keras.Model]:
    """Compiled views by window size. The model itself stays free of training code, so it opens anywhere."""
    paper_loss = losses.focal_loss if recipe.focal else losses.cross_entropy

    @cache
    def trainer(window_wh: tuple[int, int]) -> keras.Model:
        view = networks.rebuilt(model, window_wh, dropout=True)
        view.compile(optimiser, paper_loss if recipe.arch == "paper" else losses.obstacle_loss)
        return view

    return trainer


def _window_wh(step: int, last_step: int, input_wh: tuple[int, int], arch: str) -> tuple[int, int]:
    """Windows on the water's edge teach as much as whole frames at half the cost. The run ends on whole frames."""
    if arch == "paper" or step % _WHOLE_FRAME_EVERY == 0 or step > (1 - _WHOLE_FRAME_ENDING) * last_step:
        return input_wh
    return min(input_wh[0], _WINDOW_WH[0]), min(input_wh[1], _WINDOW_WH[1])


def _write_results(model: keras.Model, record: list[history.Validation], out: Path) -> None:
    trained = [entry for entry in record if entry["step"]]
    is_best = not record[-1]["sets"] or history.merit(record[-1]) >= max(map(history.merit, trained))
    for name in ("last.keras", "model.keras") if is_best else ("last.keras",):
        with replacing(out / name) as scratch:
            model.save(scratch)
    (out / "history.json").write_text(json.dumps(record, indent=1))
    history.plot(record, out / "curves.png")
