"""Files that take minutes to make and can always be made again. No fault in here stops a boat."""

import hashlib
import logging
import os
from pathlib import Path

from shorelinenet.core.atomic_files import replacing

log = logging.getLogger(__name__)

_DIGEST_BYTES = hashlib.sha256().digest_size


def path_for(*key: object, suffix: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shorelinenet"
    return folder / (hashlib.sha256(repr(key).encode()).hexdigest()[:16] + suffix)


def read(path: Path) -> bytes:
    """Empty if there is no such entry, or if it is damaged: TensorRT may crash on a plan that an SD card has spoilt."""
    try:
        entry = path.read_bytes()
    except OSError:
        return b""
    content = entry[:-_DIGEST_BYTES]
    return content if entry == _with_digest(content) else b""


def write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(_with_digest(content))
    except OSError as error:
        log.warning("cannot cache %s (%s): set XDG_CACHE_HOME to a writable folder", path, error.strerror)


def _with_digest(content: bytes) -> bytes:
    return content + hashlib.sha256(content).digest()
