"""A segment's video: MPEG-4 Part 2 in Matroska, each picture stamped in milliseconds.

That encoder is FFmpeg's own, so it needs no GPL library, and it takes two thirds of the time of x264's fastest
setting. Matroska plays without its end, as it must after a kill.
"""

import logging
import math
import os
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np

log = logging.getLogger(__name__)

_MILLISECOND = Fraction(1, 1000)
_QUANTISER = "4"  # of 1 to 31. A fixed one keeps a small, far buoy however rough the water is
_KEY_FRAME_EVERY = 30  # bounds what damage spoils, and what must be decoded to reach one picture
_MAX_PIXELS = 1920 * 1080  # a Pi cannot encode more as it goes, and the network sees far fewer
_MAX_SIDE_PX = 8190  # the codec's limit


def stored_size(width: int, height: int) -> tuple[int, int]:
    """The size at which a frame is encoded: even, as colour is kept for blocks of two by two pixels."""
    scale = min(math.sqrt(_MAX_PIXELS / (width * height)), _MAX_SIDE_PX / max(width, height), 1)
    return 2 * math.ceil(round(width * scale) / 2), 2 * math.ceil(round(height * scale) / 2)


class VideoEncoder:
    """Writes pictures of one size. All but the newest have reached the file when `add` returns.

    Args:
        path: The file to make.
        size_wh: The size of the frames that will be added.
        fps: The rate that players show. It has no effect on the pictures' times.
    """

    def __init__(self, path: Path, size_wh: tuple[int, int], fps: float) -> None:
        self.size_wh = size_wh
        self.size_bytes = 0
        self._path = path
        self._stored_wh = stored_size(*size_wh)
        self._last_ms = -1
        unbuffered = {"flush_packets": "1", "cluster_size_limit": "1"}
        self._container = av.open(str(path.absolute()), "w", format="matroska", container_options=unbuffered)
        quality = {"qmin": _QUANTISER, "qmax": _QUANTISER, "g": str(_KEY_FRAME_EVERY), "threads": "1"}
        self._stream = self._container.add_stream("mpeg4", rate=max(round(fps), 1), options=quality)
        codec = self._stream.codec_context
        codec.width, codec.height = self._stored_wh
        codec.time_base = _MILLISECOND

    def add(self, frame_bgr: np.ndarray, time_s: float) -> int:
        """Encode a frame, `time_s` into this video, and return the stamp that it got."""
        if self._stored_wh != self.size_wh:
            frame_bgr = cv2.resize(frame_bgr, self._stored_wh)
        # OpenCV converts colour in a third of FFmpeg's time.
        planes = np.asarray(cv2.cvtColor(frame_bgr, cv2.COLOR_BGR2YUV_I420), np.uint8)
        picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
        picture.pts = self._last_ms = max(round(1000 * time_s), self._last_ms + 1)
        picture.time_base = _MILLISECOND
        packets = self._stream.encode(picture)
        self.size_bytes += sum(packet.size for packet in packets)
        self._container.mux(packets)
        return self._last_ms

    def sync(self) -> None:
        """Make what has been written safe from a cut in power."""
        with self._path.open("rb") as file:
            os.fsync(file.fileno())

    def close(self) -> None:
        self._container.close()
        self.sync()


def read_pictures(path: Path, stamps_ms: Sequence[int], wanted_ms: Collection[int]) -> Iterator[tuple[int, np.ndarray]]:
    """The stamp and BGR picture of each wanted frame that is whole, in order. What is damaged or missing is left out.

    Args:
        path: A segment's video.
        stamps_ms: All that the segment's records name. The reader skips damage in silence, and these show where.
        wanted_ms: The stamps to decode. Only the frames that those build on are decoded with them.
    """
    if not wanted_ms:
        return
    stamp_before = {later: earlier for earlier, later in pairwise(stamps_ms)}
    previous_ms = -1
    try:
        with av.open(str(path.absolute()), format="matroska") as container:
            codec = container.streams.video[0].codec_context
            codec.options = {"err_detect": "explode", "threads": "1"}
            since_key_frame: list[av.Packet] | None = None  # not yet decoded; None while a key frame is awaited
            for packet in container.demux(video=0):
                if packet.pts is None:
                    continue
                if packet.is_keyframe:
                    since_key_frame = []
                elif previous_ms < stamp_before.get(packet.pts, previous_ms):
                    since_key_frame = None  # it builds on a picture that is lost
                previous_ms = packet.pts
                if since_key_frame is None:
                    continue
                since_key_frame.append(packet)
                if packet.pts in wanted_ms:
                    picture = _last_picture(since_key_frame)
                    since_key_frame = None if picture is None else []
                    if picture is not None:
                        yield packet.pts, picture
    except (av.FFmpegError, IndexError, UnicodeError) as error:  # a kill or a full disk may leave no header
        log.debug("%s ends early: %s", path, error)


def _last_picture(packets: list[av.Packet]) -> np.ndarray | None:
    """Decode the packets, and convert only the last."""
    try:
        for packet in packets:
            frames = packet.decode()
    except av.FFmpegError:
        return None
    if not frames or not isinstance(frame := frames[-1], av.VideoFrame) or frame.is_corrupt:
        return None
    return cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2BGR_I420)
