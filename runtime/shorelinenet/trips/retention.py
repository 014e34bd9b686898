"""Keeping a folder of trips within its bound, and the disk from filling."""

import errno
import fcntl
import shutil
from contextlib import suppress
from pathlib import Path

from shorelinenet.core.errors import ShorelineError
from shorelinenet.trips.layout import MANIFEST_FILE, Segment, read_manifest, segments_of, trips_in

# Left free for the system's logs and the run's other outputs: the smaller of the two.
_RESERVE_BYTES, _RESERVE_SHARE = 500_000_000, 0.05


def make_room(folder: Path, needed_bytes: int, keep_bytes: int | None, spared: Path | None = None) -> None:
    """Remove old segments, uneventful ones first, until `needed_bytes` more fit both the bound and the disk.

    Only what the recorder wrote is counted or removed, and no segment that is being written.

    Args:
        folder: Holds the trips.
        needed_bytes: The most that the next segment can take.
        keep_bytes: The bound. With None, nothing is ever removed.
        spared: A trip that is neither counted nor touched, because it is being replayed.

    Raises:
        OSError: If the disk is too full, and removing what may be removed would not mend that.
    """
    disk = shutil.disk_usage(folder)
    disk_lacks_bytes = needed_bytes + min(_RESERVE_BYTES, round(_RESERVE_SHARE * disk.total)) - disk.free
    if keep_bytes is not None:
        trips = {trip: _common_files(trip) for trip in trips_in(folder) if not (spared and trip.samefile(spared))}
        sizes = {segment: _size(_files(segment)) for trip in trips if trips[trip] for segment in segments_of(trip)}
        used_bytes = sum(sizes.values()) + sum(map(_size, trips.values()))
        excess_bytes = used_bytes + needed_bytes - keep_bytes
        if disk_lacks_bytes <= used_bytes:  # or else every trip would go, and in vain
            excess_bytes = max(excess_bytes, disk_lacks_bytes)
        for segment in sorted(sizes, key=lambda segment: segment.event_mark.exists()):  # stable, so oldest first
            if excess_bytes <= 0:
                break
            freed_bytes = _remove(segment, trips[segment.trip])
            excess_bytes -= freed_bytes
            disk_lacks_bytes -= freed_bytes
    if disk_lacks_bytes > 0:
        cure = "make room" if keep_bytes else "make room, or add --keep to let old trips go"
        raise OSError(errno.ENOSPC, f"the disk is nearly full: {cure}")


def _common_files(trip: Path) -> list[Path]:
    """The files that all of a trip's segments share. There are none if the trip is not one that we can read."""
    try:
        names = read_manifest(trip).boat_files
    except (ShorelineError, OSError):
        return []
    return [trip / Path(name).name for name in (*names, MANIFEST_FILE)]


def _files(segment: Segment) -> list[Path]:
    return [segment.video, segment.reports, segment.event_mark]


def _size(paths: list[Path]) -> int:
    total = 0
    for path in paths:
        with suppress(FileNotFoundError):
            total += path.lstat().st_size
    return total


def _remove(segment: Segment, common_files: list[Path]) -> int:
    """Remove a segment, and the trip with its last one. Returns the bytes that were freed."""
    try:
        remaining = segments_of(segment.trip)
        if remaining[-1:] == [segment] and _is_being_recorded(segment.trip):
            return 0
    except FileNotFoundError:  # the user, or another camera's recorder, has just removed the trip
        return 0
    paths = _files(segment) + (common_files if remaining == [segment] else [])
    size_bytes = _size(paths)
    with suppress(OSError):  # the folder stays if it holds anything of the user's, such as a review
        for path in paths:
            path.unlink(missing_ok=True)
        segment.trip.rmdir()
    return size_bytes - _size(paths)


def _is_being_recorded(trip: Path) -> bool:
    """A recorder holds a lock on its manifest, which the system lets go however the recorder ends."""
    with (trip / MANIFEST_FILE).open("rb") as manifest:
        try:
            fcntl.flock(manifest, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
