"""Writing exported files without losing a model."""

import itertools
import logging
from collections.abc import Mapping
from pathlib import Path

from shorelinenet.core.atomic_files import replacing

log = logging.getLogger(__name__)


def write_models(files: Mapping[str, bytes], folder: Path, source: Path | None = None) -> dict[str, Path]:
    """Write `files`, by name, into `folder`, and return where each went.

    A different file of the same name is first copied to a numbered one. The `source` of the export is never touched:
    the new file takes a numbered name instead.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = {}
    for name, content in files.items():
        path = folder / name
        if path.exists() and (earlier := path.read_bytes()) != content:
            if source is not None and path.samefile(source):
                path = _numbered(path, "new", content)
            else:
                write_whole(kept := _numbered(path, "earlier", earlier), earlier)
                log.info("the earlier %s is kept as %s", name, kept.name)
        write_whole(path, content)
        log.info("wrote %s (%.1f MB)", path, len(content) / 1e6)
        paths[name] = path
    return paths


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` with all of `content`, or not at all."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _numbered(path: Path, word: str, content: bytes) -> Path:
    """The first name like model.earlier-1.onnx that is free, or that already holds `content`."""
    names = (path.with_name(f"{path.stem}.{word}-{number}{path.suffix}") for number in itertools.count(1))
    return next(name for name in names if not name.exists() or name.read_bytes() == content)
