"""A few frames, spread evenly over a folder or a video of any length."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import list_images
from shorelinenet.sources.files import ImageFiles, open_input

log = logging.getLogger(__name__)


def spread(total: int, count: int) -> list[int]:
    """At most `count` evenly spaced positions among `total`."""
    return np.linspace(0, total - 1, min(count, total)).round().astype(int).tolist()


def sample_input(path: Path, count: int, prepare: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
    """Up to `count` frames, each passed through `prepare` at once, so that large ones do not pile up."""
    paths = list_images(path) if path.is_dir() else []
    kept: list[np.ndarray] = []
    step = 1
    with ImageFiles([paths[i] for i in spread(len(paths), count)], path.name) if paths else open_input(path) as source:
        for number, frame in enumerate(source.frames()):
            if frame.bgr is None:
                log.warning("skipped: %s", frame.reason)
            elif number % step == 0:
                kept.append(prepare(frame.bgr))
                if len(kept) == 2 * count:  # a video's length is known only at its end
                    kept, step = kept[::2], 2 * step
    if not kept:
        raise ShorelineError(f"{path} holds no readable frame: name another folder or video")
    return [kept[index] for index in spread(len(kept), count)]
