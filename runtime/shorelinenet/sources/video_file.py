"""A video file: every frame, in order."""

import os
from collections.abc import Iterator
from pathlib import Path

import av

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.core.limits import check_frame_size
from shorelinenet.core.status import Status
from shorelinenet.sources.decoding import Decoded, open_decoder
from shorelinenet.sources.files import FiniteSource
from shorelinenet.sources.packets import NoVideo, Packets

_TEXT_CODECS = ("ansi", "bintext")  # FFmpeg plays text files as video
_USUAL_FPS, _MAX_FPS = 30.0, 1000  # a file without a rate states none, or its clock's
_MAX_THREADS = 4  # more would outrun detection, and only hold pictures in memory


class VideoFile(FiniteSource):
    """Upright, and timed by the file's own timestamps. One that is cut short raises after its last frame."""

    own_fps: float

    def __init__(self, path: Path) -> None:
        super().__init__(path.name)
        self._path = path
        if not path.is_file() or not path.stat().st_size:
            raise ShorelineError(f"{path} is empty: copy it again")
        try:
            self._packets = Packets(str(path.absolute()))  # FFmpeg would read 12:30.mp4 as a protocol
        except NoVideo:
            raise self._unreadable() from None
        stream = self._packets.stream
        if stream.codec_context.name in _TEXT_CODECS:
            raise self._unreadable()
        check_frame_size(stream.codec_context.width, stream.codec_context.height, path)
        rates = (float(rate) for rate in (stream.average_rate, stream.guessed_rate) if rate)
        self.own_fps = next((rate for rate in rates if rate < _MAX_FPS), _USUAL_FPS)
        duration_s = (self._packets.container.duration or 0) / av.time_base
        self.frame_count = stream.frames or max(round(duration_s * self.own_fps), 0) or None
        self._video = open_decoder(stream, is_live=False, threads=min(os.cpu_count() or 1, _MAX_THREADS))
        self._is_cut_short = False

    def _unreadable(self) -> ShorelineError:
        if self._path.suffix.lower() in (".mp4", ".mov"):
            return ShorelineError(
                f"{self._path} is cut short, damaged or in an unknown codec: copy or convert it again"
            )
        return ShorelineError(f"{self._path} is not an image or a video that can be read: convert it to JPEG or MP4")

    def _decode(self, fps: float | None) -> Iterator[Frame]:
        timeline = _Timeline(self.own_fps)
        picture_count, damage = 0, ""
        for decoded in self._pictures():
            time_s = timeline.time_s(decoded)
            damage = "" if decoded.is_whole else damage or f"{self._path} is damaged after {time_s:.1f} s"
            picture_count += decoded.bgr is not None
            yield Frame(decoded.bgr, time_s, self.name, Status.UNREADABLE if damage else Status.OK, damage)
        if not picture_count:
            raise self._unreadable()
        if self._is_cut_short:
            raise ShorelineError(f"{self._path} is cut short: only its first {picture_count} frames could be read")

    def _pictures(self) -> Iterator[Decoded]:
        last_tick = 0
        try:
            for packet in self._packets:
                last_tick = packet.dts or last_tick
                yield from self._video.decode(packet)
            self._is_cut_short = self._promises_more(last_tick)
        except av.FFmpegError:
            self._is_cut_short = True
        yield from self._video.finish()

    def _promises_more(self, last_tick: int) -> bool:
        """Whether the file has ended before its own header or index says that it does."""
        stream, container = self._packets.stream, self._packets.container
        if container.format.name == "avi":  # its index comes last, and its clock ticks once a frame
            return last_tick + 1 < stream.frames and not self._is_indexed_to(stream.frames)
        if "matroska" in container.format.name:  # a recording that was never closed states no length
            return self._packets.ends_early and bool(container.duration)
        index = stream.index_entries
        return len(index) > 0 and index[-1].pos + index[-1].size > container.size

    def _is_indexed_to(self, frame_count: int) -> bool:
        index = self._packets.stream.index_entries
        return len(index) > 0 and index[-1].timestamp + 1 >= frame_count

    def close(self) -> None:
        super().close()
        self._video.close()
        self._packets.close()


class _Timeline:
    """Seconds since the first frame. They go on rising where timestamps are missing, or start again."""

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._origin_s: float | None = None
        self._time_s: float | None = None

    def time_s(self, decoded: Decoded) -> float:
        stamp_s, last_s = decoded.stamp_s, self._time_s
        if self._origin_s is None:
            self._origin_s = stamp_s
        time_s = 0.0 if stamp_s is None or self._origin_s is None else stamp_s - self._origin_s
        if last_s is not None and time_s <= last_s:
            time_s = last_s if decoded.bgr is None else last_s + self._period_s
        self._time_s = time_s
        return time_s
