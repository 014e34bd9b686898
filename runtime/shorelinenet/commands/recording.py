"""The options of shoreline-run that record trips."""

import argparse
import re
from pathlib import Path

from shorelinenet.core.errors import ShorelineError
from shorelinenet.outputs.base import Output
from shorelinenet.sources.base import Source

_MIN_KEEP_BYTES = 1_000_000  # a few pictures


def size_bytes(text: str) -> int:
    """Such as 500M, 1.5GB or 20GiB. A bare number is refused, since it could mean any of those, but for 0."""
    if text.strip() == "0":
        return 0
    if not (found := re.fullmatch(r"\s*(\d{1,12}(?:\.\d+)?)\s*([kmgt])(i?)b?\s*", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size with its unit, such as 20G, 1.5G or 500M")
    number, prefix, is_binary = found.groups()
    size = round(float(number) * (1024 if is_binary else 1000) ** (1 + "kmgt".index(prefix)))
    if 0 < size < _MIN_KEEP_BYTES:
        raise argparse.ArgumentTypeError(f"{text!r} is too little for a trip: give 1M or more")
    return size


def open_recorder(options: argparse.Namespace, source: Source) -> Output | None:
    """The recorder that --record and --keep ask for, if any."""
    if options.keep and not options.record:
        raise ShorelineError("--keep bounds the space of recorded trips: add --record DIR")
    if not options.record or options.keep == 0:
        return None
    from shorelinenet.outputs.trip import TripRecorder  # a run that records nothing starts sooner without it

    replayed = Path(options.input) if options.input else None
    return TripRecorder(options.record, source, options.fps, options.keep, spared=replayed)
