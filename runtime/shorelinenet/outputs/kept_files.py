"""Files that outlast the run: nothing earlier is overwritten, and a cut in power loses about a second."""

import logging
import os
import re
import stat
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.errors import ShorelineError

log = logging.getLogger(__name__)

SYNC_EVERY_S = 1.0


def check_writable(path: Path, is_folder: bool) -> None:
    """Fail now, rather than after the first frame. Makes the folders, and touches no file."""
    if path.exists() and path.is_dir() != is_folder:
        found, wanted = ("file", "folder") if is_folder else ("folder", "file")
        raise ShorelineError(f"{path} is a {found}: name a {wanted}")
    if path.exists() and not (path.is_file() or is_folder):
        return  # a pipe or a device
    folder = path if is_folder else path.parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ShorelineError(f"cannot make the folder {folder} ({error.strerror}): name another") from None
    if not os.access(folder, os.W_OK):
        raise ShorelineError(f"no permission to write in {folder}: name another folder")


def set_aside(path: Path) -> None:
    """Rename an earlier run.jsonl to run.1.jsonl, or the next number that is free."""
    if path.is_file() and path.stat().st_size and not str(path).startswith("/dev/fd/"):
        path = path.resolve()
        names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        log.info("kept the earlier %s as %s", path.name, kept.name)


class GrowingFile:
    """Takes each piece whole or not at all. With no path, it is standard output."""

    def __init__(self, path: Path | None) -> None:
        if path:
            set_aside(path)
        self._fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666) if path else os.dup(1)
        self._is_on_disk = bool(path) and stat.S_ISREG(os.fstat(self._fd).st_mode)
        self._sync_at_s = 0.0

    def append(self, piece: bytes) -> None:
        written = 0
        try:
            while written < len(piece):
                written += os.write(self._fd, piece[written:])
        except OSError:
            if written and self._is_on_disk:
                with suppress(OSError):
                    os.ftruncate(self._fd, os.fstat(self._fd).st_size - written)
            raise
        if self._is_on_disk and time.monotonic() >= self._sync_at_s:
            os.fsync(self._fd)
            self._sync_at_s = time.monotonic() + SYNC_EVERY_S

    def close(self) -> None:
        try:
            if self._is_on_disk:
                os.fsync(self._fd)
        finally:
            os.close(self._fd)


class FrameFolder:
    """One file a frame. Those of an earlier run move to the subfolder earlier-1, or the next that is free."""

    def __init__(self, folder: Path, suffix: str, is_numbered: bool) -> None:
        check_writable(folder, is_folder=True)
        self._folder, self._suffix = folder, suffix
        self._must_sweep = is_numbered
        self._earlier: Path | None = None

    def save(self, stem: str, data: bytes) -> None:
        if self._must_sweep:  # all at once, or a short run would seem to go on with a longer one's frames
            for path in self._folder.glob(f"*{self._suffix}"):
                if re.fullmatch(r"\d{6,}", path.stem):
                    self._set_aside(path)
            self._must_sweep = False
        path = self._folder / (stem + self._suffix)
        if path.exists():
            if path.read_bytes() == data:
                return
            self._set_aside(path)
        with replacing(path) as scratch:
            scratch.write_bytes(data)

    def _set_aside(self, path: Path) -> None:
        if not self._earlier:
            folders = (self._folder / f"earlier-{number}" for number in count(1))
            earlier = next(folder for folder in folders if not folder.exists())
            earlier.mkdir()
            self._earlier = earlier
            log.info("keeping the earlier files of %s in %s", self._folder, earlier)
        path.rename(self._earlier / path.name)
