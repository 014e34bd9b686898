"""Images, folders and videos: every frame, in order."""

import logging
import time
from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.file_headers import video_is_cut_short
from shorelinenet.core.frame import Frame
from shorelinenet.core.images import IMAGE_SUFFIXES, list_images, read_image
from shorelinenet.core.limits import check_frame_size
from shorelinenet.core.redaction import redact
from shorelinenet.core.status import Status
from shorelinenet.sources.base import Source, silence_opencv
from shorelinenet.sources.pacing import Pacer
from shorelinenet.trips.layout import is_trip, trips_in

log = logging.getLogger(__name__)

_OTHER_IMAGE_SUFFIXES = {".heic", ".heif", ".avif", ".dng", ".jxl", ".ppm", ".pgm"}
_READ_AHEAD_FRAMES = 3
_MAX_DAMAGED_PACKETS = 300
_TEXT_CODECS = (b"ansi", b"bint")  # FFmpeg plays text files as video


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
        if others := list_images(path, _OTHER_IMAGE_SUFFIXES):
            log.warning("skipping %d images such as %s: convert them to JPEG or PNG", len(others), others[0].name)
        if not (paths := list_images(path)):
            raise ShorelineError(f"{path} holds no images: name the folder that holds the JPEG or PNG files themselves")
        return ImageFiles(paths, path.name)
    if path.suffix.lower() in IMAGE_SUFFIXES | _OTHER_IMAGE_SUFFIXES:
        read_image(path)
        return ImageFiles([path], path.name)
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
                yield Frame(read_image(path), time_s, path.name, file_stem=stem)
            except ShorelineError as error:
                yield Frame(None, time_s, path.name, Status.UNREADABLE, str(error), file_stem=stem)


class VideoFile(FiniteSource):
    """Upright, and timed by the file's own timestamps. One that is cut short raises after its last frame."""

    own_fps: float

    def __init__(self, path: Path) -> None:
        super().__init__(path.name)
        self._path = path
        if not path.is_file() or not path.stat().st_size:
            raise ShorelineError(f"{path} is empty: copy it again")
        silence_opencv()
        # OpenCV crashes on a name that is not UTF-8, and FFmpeg reads a colon as a protocol.
        with path.open("rb") as file:
            name = str(path.absolute())
            self._video = cv2.VideoCapture(name if name.isprintable() else f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG)
        self._is_cut_short = video_is_cut_short(path)
        codec = (int(self._video.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little")
        if not self._video.isOpened() or codec in _TEXT_CODECS:
            raise self._unreadable()
        width, height = self._video.get(cv2.CAP_PROP_FRAME_WIDTH), self._video.get(cv2.CAP_PROP_FRAME_HEIGHT)
        check_frame_size(int(width), int(height), path)
        self._video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        fps, count = self._video.get(cv2.CAP_PROP_FPS), self._video.get(cv2.CAP_PROP_FRAME_COUNT)
        self.own_fps = fps if 0 < fps < 1000 else 30.0
        self.frame_count = int(count) if 0 < count < 1e9 else None

    def _unreadable(self) -> ShorelineError:
        if self._is_cut_short or self._path.suffix.lower() in (".mp4", ".mov"):
            return ShorelineError(
                f"{self._path} is cut short, damaged or in an unknown codec: copy or convert it again"
            )
        return ShorelineError(f"{self._path} is not an image or a video that can be read: convert it to JPEG or MP4")

    def _decode(self, fps: float | None) -> Iterator[Frame]:
        time_s, count, damage = 0.0, 0, ""
        # OpenCV answers a damaged packet as it does the end of the file, but carries on when asked again.
        while (tries := next((n for n in range(_MAX_DAMAGED_PACKETS) if self._video.grab()), None)) is not None:
            if tries:
                damage = f"{self._path} is damaged after {time_s:.1f} s"
                yield Frame(None, time_s, self.name, Status.UNREADABLE, damage)
            if self._video.get(cv2.CAP_PROP_FRAME_TYPE) == ord("I"):  # until a key frame, pictures build on lost ones
                damage = ""
            if count:
                stamp_s = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time_s = stamp_s if stamp_s > time_s else time_s + 1 / self.own_fps
            decoded, bgr = self._video.retrieve()
            if not decoded:
                raise self._unreadable()
            yield Frame(bgr, time_s, self.name, Status.UNREADABLE if damage else Status.OK, damage)
            count += 1
        if not count:
            raise self._unreadable()
        if self._is_cut_short:
            raise ShorelineError(f"{self._path} is cut short: only its first {count} frames could be read")

    def close(self) -> None:
        super().close()
        self._video.release()
