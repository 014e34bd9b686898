"""The child process that reads one V4L2 camera or network stream for a `CaptureFeed`."""

import os
import pickle
import re
import resource
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

import av
import cv2

from shorelinenet.core.errors import ShorelineError
from shorelinenet.sources.capture_feed import CAUSE_TAG, HEADER, WARNING_TAG
from shorelinenet.sources.decoding import Decoded, open_decoder, stamp_s_of
from shorelinenet.sources.modes import USUAL_FPS, Wishes, choose_usb_mode
from shorelinenet.sources.packets import NoVideo, Packets
from shorelinenet.sources.stream_clock import ArrivalClock, TimestampClock
from shorelinenet.sources.v4l2 import offered_modes

_OPEN_ATTEMPTS = 100  # then a fresh process takes over, in case each one leaks
_OPEN_TIMEOUT_S = 5.0
_STREAM_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # UDP loses packets on a weak link
    "fpsprobesize": "0",  # the rate is not needed, and measuring it delays the first picture
    "tls_verify": "0",  # cameras sign their own certificates
}
# Once the frames have been this old for this long, a new connection is the quickest way to the present.
_MAX_LAG_S, _MAX_LAGGING_S = 0.5, 2.0
# Frames older than this are a backlog, and are passed over. A network's delays vary more than a device's.
_STREAM_BACKLOG_S, _DEVICE_BACKLOG_S = 0.15, 0.05
_MAX_PASSING_OVER_S = 0.15  # then one is sent all the same, so that a late camera is not taken for a silent one

# What FFmpeg says may quote any part of a password, so it only ever selects one of these.
_CAUSES = {
    r"Connection refused": "camera refuses to connect: is it on, at that port?",
    r"\b40[13] (Unauth|Forbid)": "camera rejects the user name or password",
    r"\b404 ": "camera has no stream at that path",
    r"resolve hostname|Port missing": "camera's host is unknown: check the URL",
    r"No route|unreachable|timed out|Immediate exit": "camera does not answer: check its cable and address",
    r"Protocol not found": "this kind of address is not built in: read it with a GStreamer pipeline",
    r"busy": "camera is in use by another program",
}


def _say(tag: str, text: str) -> None:
    print(f"\n{tag}{text}", flush=True)


def _open_stream(url: str) -> Packets:
    scheme, _, rest = url.partition("://")
    return Packets(f"{scheme.lower()}://{rest}", _STREAM_OPTIONS, timeout_s=_OPEN_TIMEOUT_S)


def _open_device(device: str, wishes: Wishes) -> Packets:
    wanted_wh = size_wh = wishes.size_wh or wishes.calibrated_wh
    options = {"framerate": str(wishes.fps or USUAL_FPS)}
    if modes := offered_modes(device, wanted_wh):
        size_wh, _, options["input_format"] = choose_usb_mode(modes, wishes)
    if size_wh:
        options["video_size"] = "{}x{}".format(*size_wh)
    packets = Packets(device, options, "v4l2", _OPEN_TIMEOUT_S)
    codec, fps = packets.stream.codec_context, float(packets.stream.average_rate or 0)
    if wanted_wh not in (None, (codec.width, codec.height)) or (wishes.fps and abs(fps - wishes.fps) > 0.5):
        _say(WARNING_TAG, f"the camera has no such mode, and gives {codec.width}x{codec.height} at {fps:.3g} fps")
    return packets


def _sleeps_so_far() -> int:
    return resource.getrusage(getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)).ru_nvcsw


def _dated(packets: Packets, clock: ArrivalClock | TimestampClock) -> Iterator[tuple[av.Packet, float | None]]:
    """Each packet and when it was captured, or None until that can be known. Raises if they keep coming late."""
    current_s, sleeps = time.monotonic(), _sleeps_so_far()
    for packet in packets:
        now_s, stamp_s = time.monotonic(), stamp_s_of(packet)
        clock.note_packet(now_s, packet.size, packet.is_keyframe)
        captured_s = clock.captured_s(now_s, stamp_s or 0.0, waited=_sleeps_so_far() > sleeps)
        if captured_s is not None and now_s - captured_s < _MAX_LAG_S:
            current_s = now_s
        settling_s = 1.0 if captured_s is None else 0.0  # the frames that piled up while opening come first
        if now_s - current_s > _MAX_LAGGING_S + settling_s:
            raise ShorelineError("stream lags: lower the camera's size or rate")
        if captured_s is None and packets.had_loss_while_opening:
            packet.is_corrupt = True  # it may have been in any of those
        yield packet, captured_s
        sleeps = _sleeps_so_far()


def _relay(packets: Packets, address: str, wishes: Wishes, parent: socket.socket) -> None:
    """Send frames for as long as they come."""
    is_stream = "://" in address
    decoder = open_decoder(packets.stream, is_live=True, within_wh=_size_to_scale_to(packets, is_stream, wishes))
    clock = TimestampClock() if address.lower().startswith("rtsp") else ArrivalClock()
    backlog_s = _STREAM_BACKLOG_S if is_stream else _DEVICE_BACKLOG_S
    sent_s, skipped, has_begun = time.monotonic(), 0, False
    for packet, captured_s in _dated(packets, clock):
        now_s, stamp_s = time.monotonic(), stamp_s_of(packet)
        has_begun |= packet.is_keyframe  # a stream that is joined between key frames is starting, not damaged
        if captured_s is None or (now_s - captured_s > backlog_s and now_s - sent_s < _MAX_PASSING_OVER_S):
            skipped += len(decoder.decode(packet, is_wanted=False))
            continue
        for decoded in decoder.decode(packet):
            if has_begun or decoded.is_whole:
                _send(parent, decoded, skipped, captured_s - _held_back_s(decoded, stamp_s))
                skipped, sent_s = 0, now_s


def _size_to_scale_to(packets: Packets, is_stream: bool, wishes: Wishes) -> tuple[int, int] | None:
    """A stream is scaled to the size that is asked for. A device's own size is then kept, however large it is."""
    codec = packets.stream.codec_context
    return wishes.size_wh if is_stream or wishes.size_wh == (codec.width, codec.height) else None


def _held_back_s(decoded: Decoded, packet_stamp_s: float | None) -> float:
    """With B-frames, the picture that comes out is older than the packet that went in."""
    if decoded.bgr is None or decoded.stamp_s is None or packet_stamp_s is None:
        return 0.0
    return max(packet_stamp_s - decoded.stamp_s, 0.0)


def _send(parent: socket.socket, decoded: Decoded, skipped: int, captured_s: float) -> None:
    height, width = (0, 0) if decoded.bgr is None else decoded.bgr.shape[:2]
    parent.sendall(HEADER.pack(width, height, skipped, captured_s, not decoded.is_whole))
    if decoded.bgr is not None:
        parent.sendall(decoded.bgr.data)


def _capture(address: str, wishes: Wishes, parent: socket.socket) -> None:
    is_stream = "://" in address
    # The parent looks for a device afresh each time, since its number may change.
    for attempt in range(_OPEN_ATTEMPTS if is_stream else 1):
        if attempt:
            parent.sendall(HEADER.pack(0, 0, 0, 0, False))
            time.sleep(1)
        try:
            packets = _open_stream(address) if is_stream else _open_device(address, wishes)
        except (NoVideo, OSError) as error:
            suspects = "its URL, user name and password" if is_stream else "that it is a free V4L2 camera"
            causes = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, str(error)))
            _say(CAUSE_TAG, next(causes, f"camera gives no video: check {suspects}"))
            continue
        with suppress(av.FFmpegError):
            _relay(packets, address, wishes, parent)
        _say(CAUSE_TAG, "camera went away: reconnecting")
        return


def _exit_when_let_go() -> None:
    os.read(0, 1)
    os._exit(0)  # the main thread may be waiting on the camera


def main() -> None:
    address, wishes = pickle.load(open(0, "rb", buffering=0, closefd=False))  # noqa: SIM115
    threading.Thread(target=_exit_when_let_go, daemon=True).start()
    cv2.setNumThreads(1)
    with socket.socket(fileno=int(sys.argv[1])) as parent, suppress(ConnectionError):
        try:
            _capture(address, wishes, parent)
        except ShorelineError as error:
            _say(CAUSE_TAG, str(error))


if __name__ == "__main__":
    main()
