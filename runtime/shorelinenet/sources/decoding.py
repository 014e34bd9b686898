"""From packets to upright pictures with square pixels, each with a word on whether it is whole.

A decoder hides damage: it fills what is missing from earlier pictures, and builds the next ones on that.
"""

import re
from abc import ABC, abstractmethod
from collections import OrderedDict, deque
from contextlib import suppress
from typing import NamedTuple

import av
import numpy as np
from av.codec import Capabilities
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from shorelinenet.core.images import turned
from shorelinenet.core.jpeg import JPEG_END, JPEG_START, DamagedPicture, decode_jpeg, jpeg_pixel_aspect, jpeg_size_wh
from shorelinenet.core.limits import MAX_PIXELS, check_frame_size
from shorelinenet.sources.h264 import H264Check
from shorelinenet.sources.shape import at_true_shape, true_size_wh

_REMEMBERED_PACKETS = 64  # more than a decoder can hold back, for its threads and for the order of its pictures
_MAX_B_FRAMES = 4  # encoders' presets put up to this many pictures before the one that they build on
# These mark a picture that they have patched up. The others tell of damage only when they are made to stop at it,
# which would also stop these at the faulty notes that many cameras send with whole pictures.
_MARK_THEIR_DAMAGE = {"h264", "mpeg4", "mpeg2video"}
# H.264 and H.265 never hold three zeros in a row, yet may decode them without complaint. Some cameras pad between their
# units with a few, or before a start code with many.
_HOLE = re.compile(b"\0" * 64 + b"[^\0\1]")
# Decoding a camera's 4K JPEGs in full costs more than all the rest of a frame, and the network sees far fewer pixels.
_MAX_LIVE_JPEG_SIDE_PX = 2048
_MAX_HALVINGS = 3


class Decoded(NamedTuple):
    stamp_s: float | None  # on the video's own clock
    bgr: np.ndarray | None  # None if it is lost, or was not wanted
    is_whole: bool


class Decoder(ABC):
    @abstractmethod
    def decode(self, packet: av.Packet, is_wanted: bool = True) -> list[Decoded]:
        """The pictures that are ready after this packet, in the order in which they are shown.

        Args:
            packet: The next one. Its timestamps may be overwritten.
            is_wanted: False saves the work of making pixels, for a reader that is catching up.
        """

    def finish(self) -> list[Decoded]:
        """The pictures that are still held back at the end."""
        return []

    def close(self) -> None:  # noqa: B027 - not every decoder holds something
        """Stop its threads."""


def open_decoder(
    stream: av.VideoStream, *, is_live: bool, threads: int = 1, within_wh: tuple[int, int] | None = None
) -> Decoder:
    """The decoder for a stream.

    Args:
        stream: Its packets go to `decode`.
        is_live: No picture is then held back longer than it must be, and large JPEGs are halved.
        threads: Each one beyond the first holds a picture back.
        within_wh: The size to fit the pictures in.
    """
    if stream.codec_context.name == "mjpeg":
        return _JpegDecoder(stream, is_live, within_wh)
    return _VideoDecoder(stream, is_live, threads, within_wh)


def stamp_s_of(packet: av.Packet) -> float | None:
    """When the packet's picture is shown, on the video's own clock."""
    return _seconds(packet.dts if packet.pts is None else packet.pts, packet)


def _seconds(ticks: int | None, packet: av.Packet) -> float | None:
    return None if ticks is None or not packet.time_base else ticks * float(packet.time_base)


def _containers_pixel_aspect(stream: av.VideoStream) -> float | None:
    """Only where it overrules the pictures' own, which may change along the way."""
    stated, own = float(stream.sample_aspect_ratio or 0), float(stream.codec_context.sample_aspect_ratio or 0)
    return stated if stated and stated != own else None


def _upright(bgr: np.ndarray, pixel_aspect: float, turn_deg: float, within_wh: tuple[int, int] | None) -> np.ndarray:
    quarter_turns = round(turn_deg / 90)
    return at_true_shape(turned(bgr, quarter_turns), 1 / pixel_aspect if quarter_turns % 2 else pixel_aspect, within_wh)


class _JpegDecoder(Decoder):
    """Motion JPEG, whose pictures stand alone, and are judged as JPEG files are."""

    def __init__(self, stream: av.VideoStream, is_live: bool, within_wh: tuple[int, int] | None) -> None:
        self._stream, self._is_live, self._within_wh = stream, is_live, within_wh
        self._containers_aspect = _containers_pixel_aspect(stream)
        self._has_looked = is_live
        self._turn_deg, self._fields = 0, 1

    def decode(self, packet: av.Packet, is_wanted: bool = True) -> list[Decoded]:
        stamp_s = stamp_s_of(packet)
        if packet.is_corrupt or not is_wanted:
            return [Decoded(stamp_s, None, not packet.is_corrupt)]
        try:
            return [Decoded(stamp_s, self._picture(packet), True)]
        except DamagedPicture:
            return [Decoded(stamp_s, None, False)]

    def _picture(self, packet: av.Packet) -> np.ndarray:
        data = bytes(packet)
        jpeg = data[max(data.find(JPEG_START), 0) :] + JPEG_END  # some cameras leave out the end's mark
        stored_wh = jpeg_size_wh(jpeg)
        check_frame_size(*stored_wh, "the video's picture")
        if not self._has_looked:
            self._look_at_layout(packet, stored_wh[1])
        pixel_aspect = (self._containers_aspect or jpeg_pixel_aspect(jpeg)) / self._fields
        bgr = decode_jpeg(jpeg, halvings=self._halvings(stored_wh, pixel_aspect))
        return _upright(bgr, pixel_aspect, self._turn_deg, self._within_wh)

    def _look_at_layout(self, packet: av.Packet, stored_height: int) -> None:
        """Only FFmpeg's own decoder tells of a file's rotation, and of a frame that is stored as two fields."""
        with suppress(av.FFmpegError):
            for frame in self._stream.codec_context.decode(packet):
                self._turn_deg, self._fields = frame.rotation, 2 if frame.height == 2 * stored_height else 1
                self._has_looked = True

    def _halvings(self, stored_wh: tuple[int, int], pixel_aspect: float) -> int:
        steps = range(_MAX_HALVINGS)
        if self._within_wh:
            width, height = true_size_wh(stored_wh, pixel_aspect, self._within_wh)
            return sum(stored_wh[0] >> (step + 1) >= width and stored_wh[1] >> (step + 1) >= height for step in steps)
        return sum(max(stored_wh) >> step > _MAX_LIVE_JPEG_SIDE_PX for step in steps) if self._is_live else 0


class _Sent(NamedTuple):
    stamp_s: float | None
    decoded_at_s: float | None  # on the video's own clock, in the order of decoding
    is_key: bool


class _Ready(NamedTuple):
    number: int  # of its packet
    frame: av.VideoFrame | None  # None: the decoder gave up on that packet
    pixel_aspect: float


class _VideoDecoder(Decoder):
    """Codecs whose pictures build on one another, so that damage lasts until one is coded afresh.

    Packets are numbered in the order of decoding, and a picture carries its packet's number as its timestamp.
    """

    def __init__(self, stream: av.VideoStream, is_live: bool, threads: int, within_wh: tuple[int, int] | None) -> None:
        self._codec, self._within_wh = stream.codec_context, within_wh
        self._containers_aspect = _containers_pixel_aspect(stream)
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._codec.options = {"max_pixels": str(2 * MAX_PIXELS)}  # a looser limit, so that ours is the one that speaks
        if self._codec.name not in _MARK_THEIR_DAMAGE:
            self._codec.options |= {"err_detect": "explode+crccheck"}
        self._codec.thread_type, self._codec.thread_count = "FRAME", threads
        self._errors_lag = threads - 1 if self._codec.codec.capabilities & Capabilities.frame_threads else 0
        self._held_back = _MAX_B_FRAMES if self._codec.has_b_frames and not is_live else 0
        self._h264 = H264Check(self._codec.extradata or b"") if self._codec.name == "h264" else None
        self._reformatter = VideoReformatter()
        self._number = -1
        self._sent: OrderedDict[int, _Sent] = OrderedDict()
        self._ready: deque[_Ready] = deque()
        self._damaged: deque[int] = deque(maxlen=4 * _REMEMBERED_PACKETS)
        self._afresh_from = self._refresh_began = -1

    def decode(self, packet: av.Packet, is_wanted: bool = True) -> list[Decoded]:
        self._note(packet)
        if packet.size:  # an empty one would end the decoding
            packet.pts = packet.dts = self._number
            self._send(packet)
        else:
            self._ready.append(_Ready(self._number, None, 1))
        return self._release(self._held_back, is_wanted)

    def finish(self) -> list[Decoded]:
        for _ in range(self._errors_lag + 1):  # an error interrupts the draining, and each thread may have one
            self._send(None)
        return self._release(0, True)

    def close(self) -> None:
        if self._codec.is_open:
            self._codec.flush_buffers()  # a thread that logs while Python frees the decoder would wait for ever

    def _note(self, packet: av.Packet) -> None:
        self._number += 1
        self._sent[self._number] = _Sent(stamp_s_of(packet), _seconds(packet.dts, packet), packet.is_keyframe)
        if len(self._sent) > _REMEMBERED_PACKETS:
            self._sent.popitem(last=False)
        if self._number == 0 and not packet.is_keyframe:
            self._damaged.append(-1)  # it builds on pictures from before the start
        if packet.is_corrupt:
            self._damaged += [self._number, self._number + 1]  # FFmpeg reads one ahead, so the loss may lie there
        if self._codec.name in ("h264", "hevc"):
            data = bytes(packet)
            if (self._h264 and self._h264.finds_gap(data)) or _HOLE.search(data):
                self._damaged.append(self._number)

    def _send(self, packet: av.Packet | None) -> None:
        try:
            frames = self._codec.decode(packet)
        except av.EOFError:
            return
        except av.FFmpegError:
            failed = max(self._number - self._errors_lag, 0)
            self._damaged += [failed] if packet is not None else range(failed, self._number + 1)
            self._ready.append(_Ready(failed, None, 1))
            return
        for frame in frames:
            number = self._number if frame.pts is None else frame.pts
            if frame.is_corrupt:
                self._damaged.append(number)
            if frame.key_frame:  # the codec's word runs ahead of its pictures, and holds from such a one
                self._pixel_aspect = self._containers_aspect or float(self._codec.sample_aspect_ratio or 1)
            self._ready.append(_Ready(number, frame, self._pixel_aspect))

    def _release(self, held_back: int, is_wanted: bool) -> list[Decoded]:
        """A B-frame comes out before the picture that it builds on, whose damage shows only then."""
        return [self._judged(self._ready.popleft(), is_wanted) for _ in range(len(self._ready) - held_back)]

    def _judged(self, ready: _Ready, is_wanted: bool) -> Decoded:
        number, frame = ready.number, ready.frame
        sent = self._sent.get(number, _Sent(None, None, False))
        if frame is None:
            return Decoded(sent.decoded_at_s, None, False)
        if frame.pict_type == PictureType.I or (frame.pict_type == PictureType.NONE and frame.key_frame):
            self._afresh_from = self._refresh_began = number
        elif sent.is_key:  # such a stream is refreshed strip by strip, and is through when it begins again
            self._afresh_from, self._refresh_began = self._refresh_began, number
        is_whole = not any(self._afresh_from <= damaged <= number for damaged in self._damaged)
        return Decoded(sent.stamp_s, self._picture(frame, ready.pixel_aspect) if is_wanted else None, is_whole)

    def _picture(self, frame: av.VideoFrame, pixel_aspect: float) -> np.ndarray:
        check_frame_size(frame.width, frame.height, "the video's picture")
        bgr = np.ascontiguousarray(self._reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray())
        return _upright(bgr, pixel_aspect, frame.rotation, self._within_wh)
