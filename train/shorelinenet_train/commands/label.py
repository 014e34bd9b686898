"""shoreline-label"""

import argparse
import logging
import shlex
from collections.abc import Sequence
from pathlib import Path

import cv2

from shorelinenet import Detector, ShorelineError
from shorelinenet.commands import Parser, positive_int, run_command
from shorelinenet_train.commands import needing_extra

log = logging.getLogger(__name__)

_DEFAULT_FRAMES = 80  # training holds back 12 of them, which is enough to judge by
_MAX_FRAMES = 1000  # a run holds eight times as many in memory


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="shoreline-label", description="Pick frames from footage, and let the large model label them.")
    add = parser.add_argument
    add("footage", type=Path, nargs="+", metavar="FOOTAGE", help="trips, videos, or folders of those or of images")
    add("--out", type=Path, required=True, metavar="DIR", help="a new data set, or one to add to")
    add("--frames", type=positive_int, default=_DEFAULT_FRAMES, metavar="N", help="at most (default: %(default)s)")
    add("--model", type=Path, default=Path("large"), metavar="FILE", help="the model that labels (default: large)")
    add("--against", type=Path, metavar="FILE", help="the model whose errors to look for (default: the bundled one)")
    add("--threads", type=positive_int, default=cv2.getNumberOfCPUs(), metavar="N", help="default: one a core")
    return run_command(parser, _label, argv)


def _label(options: argparse.Namespace) -> int:
    with needing_extra("train"):
        from shorelinenet_train.data.datasets import open_data_set
        from shorelinenet_train.data.drafts import Drafts
        from shorelinenet_train.labelling.footage import recordings_in, survey
        from shorelinenet_train.labelling.picking import SURVEYED_PER_PICK, pick_frames
        from shorelinenet_train.labelling.sheets import write_sheets

    out: Path = options.out
    if options.frames > _MAX_FRAMES:
        raise ShorelineError(f"--frames can be at most {_MAX_FRAMES}: label the footage in parts, into the same --out")
    drafts = Drafts(out)
    if not drafts.exist and out.exists() and (not out.is_dir() or any(out.glob("[!.]*"))):
        raise ShorelineError(f"{out} holds something that shoreline-label did not make: choose a new --out")
    recordings = recordings_in(options.footage)
    with (
        Detector(options.against, threads=options.threads) as fast,
        Detector(options.model, threads=options.threads) as large,
    ):
        picks = pick_frames(survey(recordings, SURVEYED_PER_PICK * options.frames), options.frames, fast, large)
    if not picks:
        raise ShorelineError("the model is unsure of most of every frame: name footage that shows water by daylight")

    new_picks = [pick for pick in picks if not drafts.holds(pick.still.jpeg)]
    for still, label, _ in new_picks:
        drafts.add(still.name, still.jpeg, label, still.footage, still.time_s)
    log.info("picked %d frames, of which %d are new; earlier frames are left as they are", len(picks), len(new_picks))
    data_set = open_data_set(out, trust_masks=True)
    samples = data_set.train + data_set.val
    drafts.pack_for_cvat((sample.image_path.stem, sample.read_label()) for sample in samples)
    sheets = ", ".join(map(str, write_sheets(samples, out)))
    tune = shlex.join(["shoreline-train", "--data", str(out), "--init", "bundled", "--out", f"runs/{data_set.name}"])
    log.info("look over %s, and delete any wrong frame from %s. Then: %s", sheets, out / "images", tune)
    return 0
