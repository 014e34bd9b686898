"""Video files through OpenCV, made to survive a kill and to notice a full disk."""

import errno
import os
import shutil
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.outputs.kept_files import GrowingFile, set_aside

# The codec (pip's OpenCV has no H.264), and the suffix by which FFmpeg picks a container that plays without its end.
# An .ismv is a fragmented MP4. An .avi needs no such help.
VIDEO_FORMATS = {
    ".mp4": ("mp4v", ".ismv"),
    ".mov": ("mp4v", ".ismv"),
    ".mkv": ("mp4v", ".mkv"),
    ".webm": ("VP80", ".webm"),
    ".avi": ("MJPG", None),
}
_ROOM_FOR_INDEX_BYTES = 8_000_000


class VideoWriter:
    """A recording passes through a pipe to us, because FFmpeg would hold back 256 kB and hide a failed write."""

    def __init__(self, path: Path, size_wh: tuple[int, int], fps: float, is_recording: bool) -> None:
        self.size_wh = size_wh
        self._path = path
        self._error: OSError | None = None
        self._copier: threading.Thread | None = None
        self._last: np.ndarray | None = None
        codec, stream_suffix = VIDEO_FORMATS[path.suffix.lower()]
        # Under a plain name in either case: OpenCV crashes on one that is not UTF-8.
        with tempfile.TemporaryDirectory() as scratch:
            if is_recording and stream_suffix:
                os.mkfifo(target := Path(scratch, "video" + stream_suffix))
                pipe = os.open(target, os.O_RDONLY | os.O_NONBLOCK)
                self._copier = threading.Thread(target=self._copy, args=(pipe,), name="recording", daemon=True)
            else:
                set_aside(path)
                (target := Path(scratch, "video" + path.suffix)).symlink_to(path.absolute())
            self._video = cv2.VideoWriter(str(target), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), fps, size_wh)
        if not self._video.isOpened():
            self._error = OSError(f"OpenCV could not start a {codec} video there: try another suffix, or a folder")
        if self._copier:
            self._copier.start()

    def _copy(self, pipe: int) -> None:
        os.set_blocking(pipe, True)
        with os.fdopen(pipe, "rb", buffering=0) as encoded:
            try:
                with closing(GrowingFile(self._path)) as file:
                    # Players that go by the brand know isom, and not Smooth Streaming's.
                    file.append(encoded.read(24).replace(b"isml", b"isom").replace(b"piff", b"iso5"))
                    while piece := encoded.read(1 << 16):
                        file.append(piece)
            except OSError as error:
                self._error = error
                while encoded.read(1 << 16):  # or the encoder would block
                    pass

    def write(self, picture_bgr: np.ndarray) -> None:
        if self._error:
            raise self._error.with_traceback(None)
        if not self._copier and shutil.disk_usage(self._path).free < _ROOM_FOR_INDEX_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if self._video.write(picture_bgr) is False:  # type: ignore[func-returns-value]  # OpenCV 4 returns None
            raise OSError("the encoder failed")
        self._last = picture_bgr

    def repeat(self) -> None:
        if self._last is not None:
            self.write(self._last)

    def close(self) -> None:
        self._video.release()
        if self._copier:
            self._copier.join()
        if self._error:
            raise self._error
