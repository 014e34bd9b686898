"""The child process that reads one V4L2 camera or network stream through OpenCV."""

import json
import os
import resource
import socket
import struct
import sys
import time
from contextlib import suppress

import cv2

from shorelinenet.sources.stream_clock import ArrivalClock, TimestampClock

SETTINGS_VARIABLE = "SHORELINE_CAPTURE"
HEADER = struct.Struct("=IIIdd")  # width (0 for a failed attempt), height, frames skipped, captured_s, fps

_OPEN_ATTEMPTS = 100  # then a fresh process takes over
_OPEN_TIMEOUT_MS = 5000
_READ_TIMEOUT_MS = 20000  # the parent gives up first: a read that times out returns an old picture as new
_KEY_FRAME_WAIT_S = 4.0
_MAX_LAG_S, _MAX_LAGGING_S = 0.5, 2.0
_BACKLOG_S = 0.15


def _open(address: str, size_wh: list[int] | None, fps: float | None) -> cv2.VideoCapture:
    if "://" in address:
        os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_flags;prefer_tcp|fpsprobesize;0")
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _READ_TIMEOUT_MS]
        # Each further decoding thread holds one frame back.
        return cv2.VideoCapture(address, cv2.CAP_FFMPEG, [*timeouts, cv2.CAP_PROP_N_THREADS, 1])
    video = cv2.VideoCapture(address, cv2.CAP_V4L2)
    # Uncompressed frames, which OpenCV prefers, fill USB 2 at 10 fps in 720p.
    video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    if size_wh:
        video.set(cv2.CAP_PROP_FRAME_WIDTH, size_wh[0])
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, size_wh[1])
    if fps:
        video.set(cv2.CAP_PROP_FPS, fps)
    video.set(cv2.CAP_PROP_BUFFERSIZE, 2)
    return video


def _sleeps_so_far() -> int:
    return resource.getrusage(getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)).ru_nvcsw


def _relay(video: cv2.VideoCapture, address: str, size_wh: list[int] | None, parent: socket.socket) -> str:
    """Send frames for as long as they come, and say why they stopped."""
    is_stream = "://" in address
    clock = TimestampClock() if address.lower().startswith("rtsp") else ArrivalClock()
    fps = video.get(cv2.CAP_PROP_FPS)
    current_s = sent_s = time.monotonic()
    # Joined between key frames, H.265 decodes to a grey smear.
    whole_from_s = current_s + _KEY_FRAME_WAIT_S if is_stream else 0.0
    skipped = 0
    while True:
        sleeps = _sleeps_so_far()
        if not video.grab():
            return "stream ended"
        now_s = time.monotonic()
        captured_s = clock.captured_s(now_s, video.get(cv2.CAP_PROP_POS_MSEC) / 1000, _sleeps_so_far() > sleeps)
        if now_s < whole_from_s and video.get(cv2.CAP_PROP_FRAME_TYPE) == ord("I"):
            whole_from_s = now_s
        if captured_s is not None and now_s - captured_s < _MAX_LAG_S:
            current_s = now_s
        if now_s - current_s > _MAX_LAGGING_S + (captured_s is None):
            return "falls behind"
        if captured_s is None or now_s < whole_from_s:
            continue
        if now_s - captured_s > _BACKLOG_S > now_s - sent_s:
            skipped += 1  # converting it would only slow the catching up
            continue
        decoded, bgr = video.retrieve()
        if not decoded:
            continue
        if is_stream and size_wh:
            bgr = cv2.resize(bgr, size_wh, interpolation=cv2.INTER_AREA)
        parent.sendall(HEADER.pack(bgr.shape[1], bgr.shape[0], skipped, captured_s, fps))
        parent.sendall(bgr.data)
        skipped, sent_s = 0, now_s


def main() -> None:
    address, size_wh, fps = json.loads(os.environ[SETTINGS_VARIABLE])
    cv2.setNumThreads(1)
    with socket.socket(fileno=int(sys.argv[1])) as parent, suppress(ConnectionError):
        for attempts_left in reversed(range(_OPEN_ATTEMPTS)):
            if (video := _open(address, size_wh, fps)).isOpened():
                print(_relay(video, address, size_wh, parent), flush=True)
                return
            # The parent looks for a device afresh each time, since its number may change.
            if "://" not in address or not attempts_left:
                return
            sys.stdout.flush()
            parent.sendall(HEADER.pack(0, 0, 0, 0, 0))
            time.sleep(1)


if __name__ == "__main__":
    main()
