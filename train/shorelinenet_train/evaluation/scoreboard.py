"""Every table row that applies to a data set."""

import itertools
from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from shorelinenet import Detector, ShorelineError
from shorelinenet_train.data.datasets import DataSet, open_data_set, with_validation
from shorelinenet_train.evaluation.conditions import CONDITIONS
from shorelinenet_train.evaluation.false_stops import false_stops
from shorelinenet_train.evaluation.figures import Figures
from shorelinenet_train.evaluation.land_ahead import land_ahead
from shorelinenet_train.evaluation.protocols.lars import evaluate_lars, lars_split
from shorelinenet_train.evaluation.protocols.modd2 import evaluate_modd2, is_modd2
from shorelinenet_train.evaluation.protocols.mods import is_mods, write_mods_masks
from shorelinenet_train.evaluation.scoring import evaluate
from shorelinenet_train.evaluation.worst_frames import WorstFrames


def score_data_set(
    detector: Detector,
    root: Path,
    split: str | None,
    conditions: bool,
    sheet_path: Path,
    masks_dir: Path | None,
    open_set: Callable[[Path], DataSet] = open_data_set,
) -> dict[str, Figures]:
    """Rows by title. The project's own figures have the empty title.

    Args:
        detector: The model to score.
        root: A data set's folder, or a video of empty water.
        split: "train", "val" or "all"; by default, the validation frames if the set names any.
        conditions: Whether to score the changed copies of `CONDITIONS` too.
        sheet_path: Where the picture of the worst frames goes.
        masks_dir: Where masks for a benchmark's official tool go, if anywhere.
        open_set: Reads a set's labels.
    """
    if root.is_file() and root.suffix.lower() != ".zip":  # an archive is a data set that is not yet unpacked
        return {"": false_stops(detector, root)}
    if is_modd2(root):
        return evaluate_modd2(detector, root, masks_dir)
    if is_mods(root):
        return write_mods_masks(detector, root, masks_dir)
    rows: dict[str, Figures] = {}
    if lars := lars_split(root / "train" if split == "train" and (root / "train").is_dir() else root):
        rows = evaluate_lars(detector, lars, masks_dir)
        if not (lars / "semantic_masks").is_dir():
            return rows
    elif masks_dir:
        raise ShorelineError(f"--masks is for MODD2, MODS and LaRS; for {root}, use shoreline-run --masks")

    data_set = with_validation(open_set(root)) if split in ("train", "val") else open_set(root)
    splits = {"train": data_set.train, "val": data_set.val, "all": data_set.train + data_set.val}
    if not (samples := splits[split] if split else data_set.val or data_set.train):
        raise ShorelineError(f"{root} has no frames in its {split} split")
    worst = WorstFrames()
    rows[""] = evaluate(detector, tqdm(samples, root.name, disable=None), on_frame=worst.offer)
    rows[""] |= land_ahead(detector, tqdm(samples, "land ahead", disable=None))
    worst.save(sheet_path)
    for title, condition in CONDITIONS.items() if conditions else ():
        rows[title] = evaluate(detector, tqdm(samples, title, disable=None), condition)
    return rows


def table(results: dict[str, Figures]) -> str:
    """Aligned text, with a new header wherever the kind of figures changes."""
    blocks = []
    for keys, group in itertools.groupby(results.items(), lambda item: list(item[1])):
        rows = [["", *keys]] + [[name, *map(_cell, figures.values())] for name, figures in group]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
        blocks.append("\n".join("  ".join(line) for line in lines))
    return "\n\n".join(blocks)


def _cell(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.2f}"
