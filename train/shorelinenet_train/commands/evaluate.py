"""shoreline-eval"""

import argparse
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from shorelinenet import Detector
from shorelinenet.commands import Parser, positive_int, run_command
from shorelinenet_train.commands import distinct_names, needing_extra
from shorelinenet_train.commands.label_options import add_label_options, data_set_opener

if TYPE_CHECKING:
    from shorelinenet_train.evaluation.figures import Figures

log = logging.getLogger(__name__)

_DATA_HELP = "a data set, or a video of empty water in which to count false stops; repeatable"


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="shoreline-eval", description="Score a model on labelled frames, MODD2 or LaRS.")
    add = parser.add_argument
    add("--data", type=Path, action="append", required=True, metavar="PATH", help=_DATA_HELP)
    add("--engine", "--model", type=Path, metavar="FILE|large", help="any model file (default: the bundled fast model)")
    add("--out", type=Path, default=Path("evaluation"), metavar="DIR", help="gets figures.json and the worst frames")
    add("--split", choices=("val", "train", "all"), help="default: val where the set names one, otherwise all")
    add("--conditions", action="store_true", help="also score cropped, dark, hazy, tinted, blurred and rolled copies")
    add("--masks", type=Path, metavar="DIR", help="write masks as the official MODD2, MODS or LaRS tool reads them")
    add("--threads", type=positive_int)
    add_label_options(parser)
    return run_command(parser, _evaluate, argv)


def open_detector(engine: Path | None, threads: int | None) -> Detector:
    """As `Detector`, but it takes a .keras file too."""
    if engine is None or engine.suffix.lower() != ".keras":
        return Detector(engine, threads=threads)
    with needing_extra("train"):
        from shorelinenet_train.models.networks import KerasBackend, load_model
    return Detector(KerasBackend(load_model(engine)))


def _evaluate(options: argparse.Namespace) -> int:
    with needing_extra("eval"):
        from shorelinenet_train.evaluation.scoreboard import score_data_set, table

    open_set = data_set_opener(options)
    results: dict[str, Figures] = {}
    with open_detector(options.engine, options.threads) as detector:
        options.out.mkdir(parents=True, exist_ok=True)
        for name, root in zip(distinct_names(options.data), options.data, strict=True):
            sheet_path = options.out / f"worst-{name}.jpg"
            rows = score_data_set(
                detector, root, options.split, options.conditions, sheet_path, options.masks, open_set
            )
            results |= {f"{name}: {row}" if row else name: figures for row, figures in rows.items()}
    print(table(results))
    (options.out / "figures.json").write_text(json.dumps(results, indent=1))
    log.info("figures and the worst frames are in %s", options.out)
    return 0
