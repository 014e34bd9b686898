"""The compressed video of a file, a stream or a device, and whether any of it was lost on the way."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import av

# FFmpeg tells of lost data only in its log: its parsers drop the mark that a packet had.
_LOSS = r"Packet corrupt \(stream = {index}\b|RTP: missed|EBML number|exceeds containing|contains (corrupted|\d+ bytes)"
_ENDS_EARLY = "File ended prematurely"
# Cameras write their notes in any encoding. Later versions of PyAV always allow for that.
_LENIENT_TEXT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("17.") else {}


class NoVideo(Exception):
    """It cannot be opened, or holds no video. The message is FFmpeg's, and may quote a password."""


class Packets:
    """The packets of the main video stream, in the order in which they are decoded.

    Args:
        address: As FFmpeg takes it.
        options: For FFmpeg's reader.
        format_name: For what FFmpeg cannot recognise by itself.
        timeout_s: For opening.

    Raises:
        NoVideo: With all that FFmpeg said.
    """

    def __init__(
        self,
        address: str,
        options: dict[str, str] | None = None,
        format_name: str | None = None,
        timeout_s: float | None = None,
    ) -> None:
        _listen_to_ffmpeg()
        with av.logging.Capture() as log:
            try:
                self.container = av.open(
                    address, "r", format_name, container_options=options, timeout=(timeout_s, None), **_LENIENT_TEXT
                )
            except av.FFmpegError as error:
                raise NoVideo(f"{_text(log)} {error.strerror}") from None
        stream = self.container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.container.close()
            raise NoVideo("no video stream")
        self.stream = stream
        self._loss = re.compile(_LOSS.format(index=stream.index))
        self.had_loss_while_opening = bool(self._loss.search(_text(log)))
        self.ends_early = _ENDS_EARLY in _text(log)

    def __iter__(self) -> Iterator[av.Packet]:
        """A packet at or after a loss has `is_corrupt` set. Raises av.FFmpegError if no more can be read."""
        packets = self.container.demux(self.stream)
        while True:
            with av.logging.Capture() as log:
                packet = next(packets, None)
            self.ends_early |= _ENDS_EARLY in _text(log)
            if packet is None:
                return
            if self._loss.search(_text(log)):
                packet.is_corrupt = True
            if packet.size or packet.is_corrupt:
                yield packet

    def close(self) -> None:
        self.container.close()


def _text(log: list[tuple[int, str, str]]) -> str:
    return "".join(message for _, _, message in log)


def _listen_to_ffmpeg() -> None:
    """Its log is off by default. What is not captured here stays off the terminal, unless the program asked for it."""
    if av.logging.get_level() is None:
        logging.getLogger("libav").propagate = False
        logging.getLogger("libav").addHandler(logging.NullHandler())
    av.logging.set_level(max(av.logging.get_level() or 0, av.logging.WARNING))
    av.logging.set_skip_repeated(False)
