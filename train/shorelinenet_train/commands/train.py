"""shoreline-train"""

import argparse
import logging
import math
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tqdm.contrib.logging import logging_redirect_tqdm

from shorelinenet import ShorelineError
from shorelinenet.commands import Parser, positive_int, positive_number, run_command, size_wh
from shorelinenet_train import BUNDLED_WEIGHTS, LARGE_WEIGHTS, ONEDNN_SWITCH
from shorelinenet_train.commands import distinct_names, needing_extra
from shorelinenet_train.commands.label_options import add_label_options, data_set_opener

log = logging.getLogger(__name__)

_MIN_FINE_TUNING_STEPS = 300
_NAMED_MODELS = {"bundled": str(BUNDLED_WEIGHTS), "large": str(LARGE_WEIGHTS)}


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="shoreline-train", description="Train or fine-tune. Repeat a command to resume its run.")
    parser.add_argument(
        "--data", type=Path, action="append", required=True, metavar="DIR", help="a data set; repeatable"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets model.keras, the best checkpoint")
    parser.add_argument("--arch", choices=("fast", "large", "paper"), help="default: fast, or large with --init large")
    parser.add_argument("--init", metavar="FILE|bundled|large", help="fine-tune this model (default: from ImageNet)")
    parser.add_argument("--epochs", type=positive_int, help="default: 60; when fine-tuning, 10 or enough for 300 steps")
    parser.add_argument("--batch-size", type=positive_int, help="default: 8, or the paper's 64")
    parser.add_argument("--learning-rate", type=positive_number, help="default: 0.01, a fifth of that when fine-tuning")
    parser.add_argument(
        "--size", type=size_wh, metavar="WxH", help="input size (default: 512x384; large 768x576; paper 224x224)"
    )
    parser.add_argument("--seed", type=positive_int, default=1)
    parser.add_argument("--no-dropout", action="store_true", help="the paper's ablation")
    parser.add_argument("--no-focal", action="store_true", help="the paper's ablation: plain cross-entropy")
    add_label_options(parser)
    return run_command(parser, _train, argv)


def _train(options: argparse.Namespace) -> int:
    with needing_extra("train"):
        from shorelinenet_train.data.datasets import with_validation

    options.arch = options.arch or ("large" if options.init == "large" else "fast")
    if options.arch == "large":
        options.init = options.init or "bundled"  # its detail path starts as the fast network
    paper = options.arch == "paper"
    if (options.no_dropout or options.no_focal) and not paper:
        raise ShorelineError("--no-dropout and --no-focal are ablations of the paper's network: add --arch paper")
    open_set = data_set_opener(options)
    named_roots = zip(distinct_names(options.data), options.data, strict=True)
    data_sets = [replace(with_validation(open_set(root)), name=name) for name, root in named_roots]
    for data_set in data_sets:
        log.info("%s: %d frames to train on, %d to validate", data_set.name, len(data_set.train), len(data_set.val))
    if not (frame_count := sum(len(data_set.train) for data_set in data_sets)):
        raise ShorelineError("every frame is listed for validation: add a train.txt, or another --data")

    batch_size = options.batch_size or (64 if paper else 8)
    if "tensorflow" not in sys.modules:  # it reads the switch once, on import
        os.environ[ONEDNN_SWITCH] = str(int(batch_size > 1))
    with needing_extra("train"):
        from shorelinenet_train.training.run import Recipe, train

    fine_tuning_epochs = max(10, math.ceil(_MIN_FINE_TUNING_STEPS * batch_size / frame_count))
    recipe = Recipe(
        arch=options.arch,
        size_wh=options.size,
        init=_NAMED_MODELS.get(options.init, options.init),
        epochs=options.epochs or (fine_tuning_epochs if options.init else 60),
        batch_size=batch_size,
        learning_rate=options.learning_rate or (0.001 if paper else 0.01) / (5 if options.init else 1),
        seed=options.seed,
        dropout=not options.no_dropout,
        focal=not options.no_focal,
    )
    with logging_redirect_tqdm():
        train(data_sets, recipe, options.out)
    log.info("the best checkpoint is %s", options.out / "model.keras")
    return 0
