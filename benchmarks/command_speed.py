"""`shoreline-run` with each output and each kind of source, on small and large frames."""

import json
import math
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from http.client import HTTPConnection
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import footage
from rig.mjpeg_camera import MjpegCamera
from rig.pictures import encoded, write_video
from rig.processes import BOAT_FILE, COMMAND, free_port

SMALL, LARGE = (640, 480), (3840, 2160)
OUTPUTS_HEADER = "Output", "640x480 fps", "peak MB", "3840x2160 fps", "peak MB"
SOURCES_HEADER = "Source", "Size", "fps", "Median latency ms", "First result s", "Peak MB"
_FRAME_COUNTS = {SMALL: footage.SEQUENCE_FRAMES, LARGE: 40}
_CAMERA_FPS = 30
# A live run is stopped by the clock, as a camera that lags would never deliver a set number of frames.
_LIVE_S, _MAX_FIRST_RESULT_S = 3.0, 15.0
_POLL_S = 0.1  # as often as the preview page asks


class Run(NamedTuple):
    fps: float  # from the first result until the command has ended, so that no output hides its work in a queue
    latency_ms: float
    first_result_s: float
    peak_mb: int


def output_rows(scratch: Path) -> Iterator[list[object]]:
    (scratch / "boat.toml").write_text(BOAT_FILE)
    boat, preview_port = ["--boat", scratch / "boat.toml"], free_port()

    def watch_preview() -> None:
        with suppress(OSError):
            viewer = HTTPConnection("127.0.0.1", preview_port, timeout=1)
            viewer.request("GET", "/state.json")
            viewer.getresponse().read()

    with socket.socket(type=socket.SOCK_DGRAM) as autopilot:
        autopilot.bind(("127.0.0.1", 0))
        outputs = {
            "`--jsonl` alone": [],
            "`--boat`": boat,
            "`--mavlink`": [*boat, "--mavlink", f"udpout:127.0.0.1:{autopilot.getsockname()[1]}"],
            "`--masks`": ["--masks", "masks"],
            "`--overlay`, a video": ["--overlay", "overlay.mp4"],
            "`--preview`, watched": ["--preview", preview_port],
            "`--record`": [*boat, "--record", "trips"],
        }
        if find_spec("rclpy"):
            outputs["`--ros2`"] = [*boat, "--ros2"]
        for name, options in outputs.items():
            small, large = (
                _run(["--input", _video(scratch, size), *options], watch_preview) for size in (SMALL, LARGE)
            )
            yield [name, round(small.fps), small.peak_mb, round(large.fps), large.peak_mb]


def source_rows(scratch: Path) -> Iterator[list[object]]:
    for size_wh in (SMALL, LARGE):
        pictures = _jpegs(size_wh)
        folder = scratch / f"pictures-{size_wh[0]}"
        folder.mkdir()
        for number, jpeg in enumerate(pictures):
            (folder / f"{number}.jpg").write_bytes(jpeg)
        with MjpegCamera(_CAMERA_FPS) as camera:
            camera.jpeg = lambda number, pictures=pictures: pictures[number % len(pictures)]
            sources = {
                "A folder of JPEGs": ["--input", folder],
                "An MPEG-4 video": ["--input", _video(scratch, size_wh)],
                f"Live MJPEG at {_CAMERA_FPS} fps": ["--camera", camera.url],
            }
            for name, options in sources.items():
                run = _run(options)
                size = "{}x{}".format(*size_wh)
                yield [name, size, round(run.fps), f"{run.latency_ms:.0f}", run.first_result_s, run.peak_mb]


@cache
def _jpegs(size_wh: tuple[int, int]) -> list[bytes]:
    return [encoded(frame) for frame in footage.sequence(size_wh, _FRAME_COUNTS[size_wh])]


@cache
def _video(scratch: Path, size_wh: tuple[int, int]) -> Path:
    return write_video(scratch / f"{size_wh[0]}.mp4", list(footage.sequence(size_wh, _FRAME_COUNTS[size_wh])))


def _run(options: list[object], each_poll: Callable[[], object] = lambda: None) -> Run:
    command = [*COMMAND, *map(str, options), "--jsonl", "-"]
    began_s, times_s, latencies_ms, peak_kb = time.perf_counter(), [], [], 0
    is_live, is_stopping = "--camera" in options, False
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, cwd=folder) as process,
    ):

        def read() -> None:
            for record in map(json.loads, process.stdout):
                if record["width"]:
                    times_s.append(time.perf_counter())
                    latencies_ms.append(record["latency_ms"])

        reader = threading.Thread(target=read)
        reader.start()
        while reader.is_alive():
            if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak_kb = int(peak[1])
            each_poll()
            stop_s = times_s[0] + _LIVE_S if times_s else began_s + _MAX_FIRST_RESULT_S
            if is_live and not is_stopping and time.perf_counter() > stop_s:
                process.terminate()
                is_stopping = True
            reader.join(_POLL_S)
        ended_s = time.perf_counter()
        if process.wait() and not is_stopping:
            errors.seek(0)
            sys.exit(f"shoreline-run {' '.join(command[len(COMMAND) :])} failed: {errors.read()}")
    if len(times_s) < 2:
        return Run(0, math.nan, math.nan, peak_kb // 1024)
    fps = (len(times_s) - 1) / ((times_s[-1] if is_live else ended_s) - times_s[0])
    return Run(fps, float(np.median(latencies_ms)), times_s[0] - began_s, peak_kb // 1024)
