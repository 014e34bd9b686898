"""shoreline-train"""

import argparse
import logging
import math
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm.contrib.logging import logging_redirect_tqdm

from shorelinenet import Detector, ShorelineError
from shorelinenet.commands import Parser, positive_int, positive_number, run_command, size_wh
from shorelinenet_train import BUNDLED_WEIGHTS, ONEDNN_SWITCH, large_weights
from shorelinenet_train.commands import distinct_names, needing_extra
from shorelinenet_train.commands.label_options import add_label_options, data_set_opener

if TYPE_CHECKING:
    from shorelinenet_train.data.datasets import DataSet
    from shorelinenet_train.training.run import Recipe

log = logging.getLogger(__name__)

_EPOCHS, _MIN_TUNING_EPOCHS, _MIN_TUNING_STEPS = 60, 10, 300
_BATCH_SIZE, _PAPER_BATCH_SIZE = 8, 64
_LEARNING_RATE, _PAPER_LEARNING_RATE = 0.01, 0.001
_FREE_TUNING_SLOWDOWN = 5
_KEEPING_LEARNING_RATE = 0.001  # four times this learns no more of one place, and forgets more of the others


def _parser() -> Parser:
    parser = Parser(prog="shoreline-train", description="Train or fine-tune. Repeat a command to resume its run.")
    add = parser.add_argument
    add("--data", type=Path, action="append", required=True, metavar="DIR", help="a data set; repeatable")
    add("--out", type=Path, required=True, metavar="DIR", help="gets the result, model.keras")
    add("--arch", choices=("fast", "large", "paper"), help="default: fast, or large with --init large")
    add("--init", metavar="FILE|bundled|large", help="fine-tune this model (default: start from ImageNet)")
    add("--forget", action="store_true", help="fine-tune freely, without holding the model to its old answers")
    add("--epochs", type=positive_int, help="default: 60; when fine-tuning, 10 or enough for 300 steps")
    add("--batch-size", type=positive_int, help="default: 8, or the paper's 64")
    add("--learning-rate", type=positive_number, help="default: 0.01; when fine-tuning 0.001, or 0.002 with --forget")
    add("--size", type=size_wh, metavar="WxH", help="input size (default: 512x384; large 768x576; paper 224x224)")
    add("--seed", type=positive_int, default=1)
    add("--no-dropout", action="store_true", help="the paper's ablation")
    add("--no-focal", action="store_true", help="the paper's ablation: plain cross-entropy")
    add_label_options(parser)
    return parser


def _starting_file(init: str | None) -> str | None:
    if init == "large":
        return str(large_weights())
    return str(BUNDLED_WEIGHTS) if init == "bundled" else init


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _train, argv)


def _train(options: argparse.Namespace) -> int:
    options.arch = options.arch or ("large" if options.init == "large" else "fast")
    if options.arch == "large":
        options.init = options.init or "bundled"  # its detail path starts as the fast network
    if (options.no_dropout or options.no_focal) and options.arch != "paper":
        raise ShorelineError("--no-dropout and --no-focal are ablations of the paper's network: add --arch paper")
    options.batch_size = options.batch_size or (_PAPER_BATCH_SIZE if options.arch == "paper" else _BATCH_SIZE)
    data_sets = _open_data_sets(options)

    if "tensorflow" not in sys.modules:  # it reads the switch once, on import
        os.environ[ONEDNN_SWITCH] = str(int(options.batch_size > 1))
    with needing_extra("train"):
        from shorelinenet_train.training.run import train

    recipe = _recipe(options, sum(len(data_set.train) for data_set in data_sets))
    with logging_redirect_tqdm():
        train(data_sets, recipe, options.out)
    if recipe.init and recipe.arch != "large":
        _report_before_and_after(Path(recipe.init), options.out, data_sets)
    log.info("the trained model is %s", options.out / "model.keras")
    return 0


def _open_data_sets(options: argparse.Namespace) -> list["DataSet"]:
    with needing_extra("train"):
        from shorelinenet_train.data.datasets import with_validation

    open_set = data_set_opener(options)
    named_roots = zip(distinct_names(options.data), options.data, strict=True)
    data_sets = [replace(with_validation(open_set(root)), name=name) for name, root in named_roots]
    for data_set in data_sets:
        log.info("%s: %d frames to train on, %d to validate", data_set.name, len(data_set.train), len(data_set.val))
    if not any(data_set.train for data_set in data_sets):
        raise ShorelineError("every frame is listed for validation: add a train.txt, or another --data")
    return data_sets


def _recipe(options: argparse.Namespace, frame_count: int) -> "Recipe":
    from shorelinenet_train.training.checkpoints import saved_identity
    from shorelinenet_train.training.run import Recipe

    # A run whose record does not mention keeping was begun without it, and goes on that way.
    begun_freely = (earlier := saved_identity(options.out)) is not None and "keeps" not in earlier
    keeps = bool(options.init) and options.arch == "fast" and not (options.forget or begun_freely)
    epochs, learning_rate = _EPOCHS, _PAPER_LEARNING_RATE if options.arch == "paper" else _LEARNING_RATE
    if options.init:
        epochs = max(_MIN_TUNING_EPOCHS, math.ceil(_MIN_TUNING_STEPS * options.batch_size / frame_count))
        learning_rate = _KEEPING_LEARNING_RATE if keeps else learning_rate / _FREE_TUNING_SLOWDOWN
    return Recipe(
        arch=options.arch,
        size_wh=options.size,
        init=_starting_file(options.init),
        epochs=options.epochs or epochs,
        batch_size=options.batch_size,
        learning_rate=options.learning_rate or learning_rate,
        seed=options.seed,
        dropout=not options.no_dropout,
        focal=not options.no_focal,
        keeps=keeps,
    )


def _report_before_and_after(init: Path, out: Path, data_sets: Sequence["DataSet"]) -> None:
    from shorelinenet_train.evaluation.before_and_after import report
    from shorelinenet_train.models.networks import KerasBackend, load_model

    before, after = (Detector(KerasBackend(load_model(path))) for path in (init, out / "model.keras"))
    text = report(before, after, data_sets)
    log.info("\n%s\n", text)
    (out / "before-and-after.txt").write_text(text + "\n", "utf-8", "replace")
