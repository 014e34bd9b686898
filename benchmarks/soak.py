"""Runs shoreline-run for long on a live stream, with every output on, and checks that nothing grows or drifts.

    python -m benchmarks.soak [--frames 100000] [--fps 30] [-- further options, such as --ros2]

The camera is an MJPEG server on loopback that loops the synthetic demo. Linux only. The full run takes 56 minutes
and about 3 GB in the temporary folder.
"""

import argparse
import json
import shutil
import socket
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from rig.mjpeg_camera import MjpegCamera
from rig.pictures import encoded
from rig.processes import BOAT_FILE, free_port, running
from shorelinenet.commands import size_wh
from shorelinenet.synthetic import demo_frames

MAX_GROWTH_MB, MAX_RATE_ERROR = 5.0, 0.01
WARM_UP_FRAMES = 1000
CAMERA_SPEED = 1.5  # faster than --fps, so that the pacing under test is ours and not the camera's


class Usage(NamedTuple):
    memory_mb: float
    threads: int
    files: int


def usage(pid: int) -> Usage:
    """Of a process and its children. Pages of files are left out: the kernel may drop them, and hide a leak."""
    root = Path("/proc", str(pid))
    status = dict(line.split(":", 1) for line in (root / "status").read_text().splitlines())
    own = Usage(int(status["RssAnon"].split()[0]) / 1024, int(status["Threads"]), len(list((root / "fd").iterdir())))
    children = [usage(int(child)) for path in root.glob("task/*/children") for child in path.read_text().split()]
    return Usage(*map(sum, zip(own, *children, strict=True)))


def soak(options: argparse.Namespace, folder: Path) -> tuple[list[Usage], int]:
    """The usage after warm-up, five times a second, and the number of MAVLink packets that came."""
    jpegs = [encoded(bgr) for bgr in demo_frames(options.size)]
    (folder / "boat.toml").write_text(BOAT_FILE)
    viewer = HTTPConnection("127.0.0.1", free_port(), timeout=10)
    samples, packets = [], 0
    with MjpegCamera(CAMERA_SPEED * options.fps) as camera, socket.socket(type=socket.SOCK_DGRAM) as autopilot:
        camera.jpeg = lambda number: jpegs[number % len(jpegs)]
        autopilot.bind(("127.0.0.1", 0))
        autopilot.setblocking(False)
        arguments = (
            f"--camera {camera.url} --fps {options.fps} --frames {options.frames} --boat boat.toml --jsonl run.jsonl "
            f"--masks masks --overlay run.mp4 --preview {viewer.port} "
            f"--mavlink udpout:127.0.0.1:{autopilot.getsockname()[1]}"
        )
        with running([options.command, *arguments.split(), *options.further], cwd=folder) as process:
            while process.poll() is None:
                time.sleep(0.2)
                with suppress(BlockingIOError):
                    while autopilot.recv(1024):
                        packets += 1
                try:
                    viewer.request("GET", "/state.json")
                    if WARM_UP_FRAMES <= json.load(viewer.getresponse())["frame"] < options.frames - options.fps:
                        samples.append(usage(process.pid))
                except OSError:  # not up yet, or closing
                    viewer.close()
    if process.returncode:
        sys.exit(f"shoreline-run exited with {process.returncode}")
    return samples, packets


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--fps", type=float, default=30)
    parser.add_argument("--size", type=size_wh, default="768x432", help="the camera's (default: %(default)s)")
    installed = shutil.which("shoreline-run", path=Path(sys.executable).parent)
    parser.add_argument("--command", default=installed, help="the shoreline-run to test (default: this Python's)")
    parser.add_argument("further", nargs="*", help="options for shoreline-run")
    options = parser.parse_args()
    if options.frames < 2 * WARM_UP_FRAMES:
        parser.error(f"--frames must be at least {2 * WARM_UP_FRAMES}")
    with tempfile.TemporaryDirectory() as scratch:
        samples, packets = soak(options, Path(scratch))
        with Path(scratch, "run.jsonl").open() as lines:
            frames = [(line["time_s"], line["status"]) for line in map(json.loads, lines) if line["width"]]
        masks = len(list(Path(scratch, "masks").iterdir()))

    # Medians, because a sample may catch a mask being written or a queue briefly full.
    span = min(len(samples) // 10, 300)
    first, last = (Usage(*map(statistics.median_low, zip(*s, strict=True))) for s in (samples[:span], samples[-span:]))
    fps = (len(frames) - 1) / (frames[-1][0] - frames[0][0])
    checks = {
        f"memory {first.memory_mb:.1f} -> {last.memory_mb:.1f} MB": last.memory_mb - first.memory_mb < MAX_GROWTH_MB,
        f"threads {first.threads} -> {last.threads}": last.threads <= first.threads,
        f"open files {first.files} -> {last.files}": last.files <= first.files,
        f"{fps:.3f} fps for --fps {options.fps:g}": abs(fps / options.fps - 1) <= MAX_RATE_ERROR,
        f"{len(frames)} records, {masks} masks": len(frames) == masks == options.frames,
        f"{packets} MAVLink packets": packets >= 10 * options.frames / fps,
    }
    print(f"{sum(status == 'ok' for _, status in frames)} of {len(frames)} frames were ok")
    for text, passed in checks.items():
        print("pass" if passed else "FAIL", text)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
