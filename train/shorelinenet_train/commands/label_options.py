"""The options that say how labels are read, for every command that takes --data."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shorelinenet_train.data.datasets import DataSet


def add_label_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--classes",
        type=_class_pairs,
        action="extend",
        default=[],
        metavar="NAME=CLASS,...",
        help="read other class names as water, sky, obstacle or unsure, as in sea=water,cloud=sky",
    )
    parser.add_argument("--trust-masks", action="store_true", help="accept masks that look misread")


def data_set_opener(options: argparse.Namespace) -> Callable[[Path], "DataSet"]:
    from shorelinenet_train.data.class_names import ClassNames
    from shorelinenet_train.data.datasets import open_data_set

    return partial(open_data_set, class_names=ClassNames(dict(options.classes)), trust_masks=options.trust_masks)


def _class_pairs(text: str) -> list[tuple[str, str]]:
    pairs = [pair.rpartition("=")[::2] for pair in text.split(",")]
    if not all(name and own_name for name, own_name in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=CLASS, such as sea=water,cloud=sky")
    return pairs
