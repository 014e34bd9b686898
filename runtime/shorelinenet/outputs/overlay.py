"""The overlay as one picture, a folder of pictures or a video."""

from pathlib import Path

import cv2

from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import IMAGE_SUFFIXES
from shorelinenet.core.status import Status
from shorelinenet.outputs.background import BackgroundOutput
from shorelinenet.outputs.base import Output
from shorelinenet.outputs.drawing import draw_overlay, fitted
from shorelinenet.outputs.kept_files import FrameFolder, check_writable, set_aside
from shorelinenet.outputs.video_writer import VIDEO_FORMATS, VideoWriter
from shorelinenet.perception.report import Report
from shorelinenet.sources.base import Source

_SLIDE_SHOW_FPS, _LIVE_FPS, _MAX_FPS = 2.0, 30.0, 60.0
_MAX_VIDEO_WH, _MIN_VIDEO_SIDE_PX = (3840, 3840), 16
_MAX_HELD_S = 1.5


def open_overlay(name: str, source: Source, fps: float | None) -> Output:
    path = Path(name)
    suffix = path.suffix.lower()
    if path.is_dir() or name.endswith("/") or not suffix:
        return OverlayPictures(path, source.is_live, FrameFolder(path, ".jpg", source.is_numbered))
    if suffix in VIDEO_FORMATS:
        check_writable(path, is_folder=False)
        if source.is_live:
            return OverlayVideo(path, min(fps or source.own_fps or _LIVE_FPS, _MAX_FPS), True, is_recording=True)
        return OverlayVideo(path, source.own_fps or fps or _SLIDE_SHOW_FPS, False, is_recording=bool(fps))
    if suffix in IMAGE_SUFFIXES and cv2.haveImageWriter(suffix) and source.frame_count == 1:
        check_writable(path, is_folder=False)
        return OverlayPictures(path, source.is_live, None)
    raise ShorelineError(
        f"--overlay {name} must be a video ({', '.join(VIDEO_FORMATS)}), a folder (end it with /) "
        "or, for a single frame, a .jpg or .png"
    )


class OverlayPictures(BackgroundOutput[Report]):
    """Into `folder`, or without one, to `path` itself."""

    def __init__(self, path: Path, is_live: bool, folder: FrameFolder | None) -> None:
        self._path, self._folder = path, folder
        super().__init__(path, is_live, backlog=4)

    def _prepare(self, report: Report) -> Report | None:
        return report if report.scene else None

    def _store(self, item: Report) -> None:
        assert item.scene
        picture = draw_overlay(item, item.scene.size_wh)
        if self._folder:
            self._folder.save(item.file_stem, cv2.imencode(".jpg", picture)[1].tobytes())
            return
        with replacing(self._path) as scratch:
            scratch.write_bytes(cv2.imencode(self._path.suffix, picture)[1].tobytes())
            set_aside(self._path)


class OverlayVideo(BackgroundOutput[Report]):
    """A file's frames go in one for one. A camera's are held or left out, so that it plays at the speed of life."""

    def __init__(self, path: Path, fps: float, is_live: bool, is_recording: bool) -> None:
        self._path, self._fps, self._is_recording = path, fps, is_recording
        self._writer: VideoWriter | None = None
        self._next_s = 0.0
        self._shown_status = Status.OK
        super().__init__(path, is_live, backlog=4)

    def _prepare(self, report: Report) -> Report:
        return report

    def _store(self, item: Report) -> None:
        if not self._writer:
            if not item.scene:
                return
            # Codecs take even sizes only.
            width, height = (max(side & ~1, _MIN_VIDEO_SIDE_PX) for side in fitted(item.scene.size_wh, _MAX_VIDEO_WH))
            self._writer = VideoWriter(self._path, (width, height), self._fps, self._is_recording)
            self._next_s = item.time_s
        if self._is_live:
            slots = round((item.time_s - self._next_s) * self._fps)
            # One slot early or late is jitter, and bad news always gets in.
            if slots < -1 and item.status == self._shown_status:
                return
            held = slots if slots > 1 else 0
            for _ in range(min(held, round(max(_MAX_HELD_S * self._fps, 1)))):
                self._writer.repeat()
            self._next_s += (held + 1) / self._fps
            self._shown_status = item.status
        width, height = size_wh = self._writer.size_wh
        if item.scene and abs(item.scene.size_wh[0] / item.scene.size_wh[1] * height / width - 1) > 0.02:
            size_wh = fitted(item.scene.size_wh, size_wh, enlarge=True)
        left, top = (width - size_wh[0]) // 2, (height - size_wh[1]) // 2
        bars = top, height - size_wh[1] - top, left, width - size_wh[0] - left
        picture = draw_overlay(item, size_wh)
        self._writer.write(cv2.copyMakeBorder(picture, *bars, cv2.BORDER_CONSTANT) if any(bars) else picture)

    def _finish(self) -> None:
        if self._writer:
            self._writer.close()
