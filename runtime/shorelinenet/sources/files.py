"""What is stored, and images and folders of them in particular: every frame, in order."""

import logging
import time
from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.core.images import IMAGE_SUFFIXES, list_images, read_image, read_image_and_aspect
from shorelinenet.core.jpeg import DamagedPicture
from shorelinenet.core.redaction import redact
from shorelinenet.core.status import Status
from shorelinenet.sources.base import Source
from shorelinenet.sources.pacing import Pacer
from shorelinenet.sources.shape import at_true_shape
from shorelinenet.trips.layout import is_trip, trips_in

log = logging.getLogger(__name__)

_RAW_PHOTO_SUFFIXES = {".dng", ".gpr", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}
_OTHER_IMAGE_SUFFIXES = {".heic", ".heif", ".avif", ".jxl", ".jp2", ".ppm", ".pgm", ".tga"} | _RAW_PHOTO_SUFFIXES
_READ_AHEAD_FRAMES = 3  # enough to ride out a key frame, which is slow to decode


def open_input(name: str | Path) -> Source:
    """An image, a folder of images or a video."""
    path = Path(name)
    if "://" in str(name) or path.is_char_device():
        raise ShorelineError(f"{redact(str(name))} is not a file: pass cameras and streams to --camera")
    if not path.exists():
        raise ShorelineError(f"{redact(str(path))} does not exist: name an image, a folder of images or a video")
    if path.is_dir():
        if is_trip(path) or trips_in(path):
            from shorelinenet.sources.trip import Trip  # which builds on this module

            return Trip(path)
        if others := list_images(path, _OTHER_IMAGE_SUFFIXES | {".gif"}):
            log.warning("skipping %d images such as %s: convert them to JPEG or PNG", len(others), others[0].name)
        if not (paths := list_images(path)):
            raise ShorelineError(f"{path} holds no images: name the folder that holds the JPEG or PNG files themselves")
        return ImageFiles(paths, path.name)
    if path.suffix.lower() in IMAGE_SUFFIXES | _OTHER_IMAGE_SUFFIXES:
        with suppress(DamagedPicture):  # that is for its frame to say, as in a folder
            read_image(path)
        return ImageFiles([path], path.name)
    from shorelinenet.sources.video_file import VideoFile  # pictures start sooner without PyAV

    return VideoFile(path)


class FiniteSource(Source):
    """Decodes a few frames ahead on a thread of its own, so that decoding and detection overlap."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._decoder = ThreadPoolExecutor(1, "decode")

    @abstractmethod
    def _decode(self, fps: float | None) -> Iterator[Frame]: ...

    def frames(self, fps: float | None = None) -> Generator[Frame, None, None]:
        decoded, pacer = self._decode(fps), Pacer(fps)
        ahead = deque(self._decoder.submit(next, decoded, None) for _ in range(_READ_AHEAD_FRAMES))
        while frame := ahead.popleft().result():
            ahead.append(self._decoder.submit(next, decoded, None))
            if (wait_s := pacer.due_s - time.monotonic()) > 0:
                time.sleep(wait_s)
            pacer.advance(now_s := time.monotonic())
            yield replace(frame, captured_s=now_s)

    def close(self) -> None:
        self._decoder.shutdown(cancel_futures=True)


class ImageFiles(FiniteSource):
    is_numbered = False

    def __init__(self, paths: list[Path], name: str) -> None:
        super().__init__(name)
        self._paths = paths
        self.frame_count = len(paths)

    def _decode(self, fps: float | None) -> Iterator[Frame]:
        uses = Counter(text.casefold() for path in self._paths for text in (path.stem, path.name))
        for number, path in enumerate(self._paths):
            # a.jpg and a.png must not share one mask.
            stem = path.stem if uses[path.stem.casefold()] == 1 else path.name
            time_s = number / fps if fps else 0.0
            try:
                yield Frame(at_true_shape(*read_image_and_aspect(path)), time_s, path.name, file_stem=stem)
            except ShorelineError as error:
                yield Frame(None, time_s, path.name, Status.UNREADABLE, str(error), file_stem=stem)
