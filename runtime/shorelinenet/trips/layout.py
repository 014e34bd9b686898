"""What a trip's folder holds, and what its files are called."""

import os
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from shorelinenet.config.boat import Boat, load_boat
from shorelinenet.core.errors import ShorelineError

MANIFEST_FILE, BOAT_FILE, REVIEW_FILE = "trip.json", "boat.toml", "review.html"
FORMAT = 1
# Trips are ordered by their number, not their date: a computer with no clock battery starts in the past.
_TRIP_NAME = re.compile(r"trip-(\d{4,})_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")
_SEGMENT_NAME = re.compile(r"(\d{6,})\.(?:jsonl|mkv|event)")


class Manifest(msgspec.Struct, kw_only=True):
    """What holds for a whole trip."""

    trip_format: int
    version: str  # of the program that recorded it
    started: str  # ISO 8601, by the clock of the boat's computer
    source: str
    model: dict[str, str | None] | None  # its name and sha256
    is_live: bool
    is_sequence: bool  # each frame follows from the one before
    is_synthetic: bool
    fps: float | None  # the source's nominal rate; frames keep their own times
    boat_files: list[str]


@dataclass(frozen=True)
class Segment:
    """About a minute of a trip, which can be read, or removed, without the rest."""

    trip: Path
    number: int

    @property
    def reports(self) -> Path:
        return self.trip / f"{self.number:06d}.jsonl"

    @property
    def video(self) -> Path:
        return self.reports.with_suffix(".mkv")

    @property
    def event_mark(self) -> Path:
        """An empty file, which says that a stop or a blind spell begins in this segment or just after it."""
        return self.reports.with_suffix(".event")


def is_trip(path: Path) -> bool:
    return (path / MANIFEST_FILE).is_file()


def trips_in(folder: Path) -> list[Path]:
    """The trips that `--record` made in a folder, oldest first. One that has been renamed is not among them."""
    return [path for _, path in _numbered_folders(folder) if is_trip(path) and not path.is_symlink()]


def _numbered_folders(folder: Path) -> list[tuple[int, Path]]:
    return sorted((int(found[1]), path) for path in folder.iterdir() if (found := _TRIP_NAME.fullmatch(path.name)))


def new_trip(folder: Path, started: datetime) -> Path:
    """Make the empty folder of the next trip."""
    number = max((number for number, _ in _numbered_folders(folder)), default=0)
    while True:
        number += 1
        trip = folder / f"trip-{number:04d}_{started:%Y-%m-%d_%H-%M-%S}"
        try:
            trip.mkdir()
        except FileExistsError:  # another camera's run began in the same second
            continue
        return trip


def segments_of(trip: Path) -> list[Segment]:
    numbers = {int(found[1]) for entry in os.scandir(trip) if (found := _SEGMENT_NAME.fullmatch(entry.name))}
    return [Segment(trip, number) for number in sorted(numbers)]


def read_manifest(trip: Path) -> Manifest:
    """The manifest, or a ShorelineError that says why `trip` is none."""
    if not is_trip(trip):
        if trip.is_dir() and (trips := trips_in(trip)):
            raise ShorelineError(f"{trip} is a folder of trips: name one of them, such as the newest, {trips[-1]}")
        raise ShorelineError(f"{trip} is not a trip: name a folder that --record wrote, with its {MANIFEST_FILE}")
    try:
        fields = msgspec.json.decode((trip / MANIFEST_FILE).read_bytes(), type=dict[str, Any])
        if fields.get("trip_format", FORMAT) != FORMAT:
            raise ShorelineError(f"{trip} was recorded in a newer format: upgrade ShorelineNet to read it")
        return msgspec.convert(fields, Manifest)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ShorelineError(f"{trip / MANIFEST_FILE} is damaged ({error}): copy it again") from None


def boat_of(trip: Path) -> Boat | None:
    return load_boat(trip / BOAT_FILE) if (trip / BOAT_FILE).exists() else None
