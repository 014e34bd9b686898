"""shoreline-review: one page that tells what happened on a trip."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from shorelinenet.commands import Parser, positive_number, run_command
from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.errors import ShorelineError
from shorelinenet.review.page import figures, review_page
from shorelinenet.review.survey import survey_trip
from shorelinenet.trips.events import STOP_RANGE_M
from shorelinenet.trips.layout import REVIEW_FILE

log = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="shoreline-review",
        description=f"Write TRIP/{REVIEW_FILE}: the track, a timeline, and each stop and blind spell with pictures.",
    )
    parser.add_argument("trip", type=Path, metavar="TRIP", help="a trip's folder, from shoreline-run --record")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the page to this .html file instead")
    parser.add_argument(
        "--stop-range",
        type=positive_number,
        default=STOP_RANGE_M,
        metavar="M",
        help="anything nearer than this, ahead, counts as a stop (default: %(default)g)",
    )
    return run_command(parser, _review, argv)


def _review(options: argparse.Namespace) -> int:
    path = options.out or options.trip / REVIEW_FILE
    if path.suffix.lower() not in (".html", ".htm"):
        raise ShorelineError(f"--out {path} is not a page's name: end it with .html")
    survey = survey_trip(options.trip, options.stop_range)
    page = review_page(survey)
    try:
        with replacing(path) as scratch:
            scratch.write_text(page, "utf-8", errors="replace")
    except OSError as error:
        raise ShorelineError(f"cannot write {path} ({error.strerror}): name another place with --out") from None
    log.info("%s", ", ".join(f"{name.lower()} {value}" for name, value in figures(survey).items()))
    log.info("wrote %s", path)
    return 0
