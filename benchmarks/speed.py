"""Times every way in to the product, beside the paper's bare network.

    python -m benchmarks.speed [SECTION ...]

Linux only, with the dev extra and ffmpeg; --ros2 is timed where rclpy is found.
All sections take 10 to 20 minutes, on an otherwise idle machine.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from http.client import HTTPConnection
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from rig.mjpeg_camera import MjpegCamera
from rig.pictures import encoded
from rig.processes import BOAT_FILE, free_port
from shorelinenet import Detector
from shorelinenet.inference.backends.base import Backend
from shorelinenet.inference.choice import open_backend
from shorelinenet.synthetic import demo_frames, sample_frames

SIZES_WH = (640, 480), (1280, 720), (1920, 1080), (3840, 2160)
HD = SIZES_WH[1]
ROUNDS = 200
FRAMES = 200


def print_table(title: str, header: str, rows: list[list[object]]) -> None:
    columns = header.split(", ")
    cells = ([f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)
    print(f"\n### {title}\n")
    for row in (columns, ["---"] * len(columns), *cells):
        print("|", " | ".join(row), "|", flush=True)


def side_by_side(jobs: dict[str, Callable[[], object]]) -> dict[str, tuple[float, float]]:
    """Median and 99th percentile in ms. The jobs take turns, ten calls at a time, so that drift hits all alike."""
    times_ms: dict[str, list[float]] = {name: [] for name in jobs}
    for _, (name, job) in itertools.product(range(ROUNDS // 10), jobs.items()):
        job()
        for _ in range(10):
            began_s = time.perf_counter()
            job()
            times_ms[name].append(1000 * (time.perf_counter() - began_s))
    return {name: tuple(np.percentile(times, (50, 99)).tolist()) for name, times in times_ms.items()}


def in_own_process(job: Callable, *arguments: object):
    """TensorFlow fixes its threads on first use, and would swell this process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


@cache
def clip() -> list[np.ndarray]:
    return list(itertools.islice(demo_frames(HD), 40))


def cluttered(frame: np.ndarray) -> np.ndarray:
    """A field of 320 buoys, which do not touch."""
    frame, rng = frame.copy(), np.random.default_rng(0)
    height, width = frame.shape[:2]
    places = itertools.product(np.linspace(0.02, 0.98, 32), np.linspace(0.56, 0.98, 10))
    for x, y in list(places) + rng.uniform(-0.002, 0.002, (320, 2)):
        colour = rng.permutation([20, 90, 250]).tolist()
        cv2.circle(frame, (int(x * width), int(y * height)), width // 200, colour, -1, cv2.LINE_AA)
    return frame


def convert_paper(folder: Path) -> None:
    from shorelinenet_export.unchecked import convert
    from shorelinenet_train.models import mobilenet, networks

    model = networks.build("paper", dropout=False)
    mobilenet.load_imagenet_weights(model)
    for name, content in convert(model).items():
        (folder / name).write_bytes(content)


def time_paper_in_keras(threads: int) -> tuple[float, float]:
    os.environ["TF_NUM_INTRAOP_THREADS"], os.environ["TF_NUM_INTEROP_THREADS"] = str(threads), "1"
    from shorelinenet_train.models import networks

    return side_by_side({"keras": bare(networks.KerasBackend(networks.build("paper")))})["keras"]


def bare(backend: Backend) -> Callable[[], object]:
    return partial(backend.infer, cv2.resize(clip()[0], backend.input_size_wh))


@cache
def paper_folder(scratch: Path) -> Path:
    in_own_process(convert_paper, scratch)
    return scratch


def networks_section(scratch: Path) -> None:
    files = {"ONNX Runtime float": "model.onnx", "ONNX Runtime int8": "model.int8.onnx", "TFLite int8": "model.tflite"}
    rows = []
    for threads in (1, 2):
        cv2.setNumThreads(threads)
        jobs = {f"paper, {n}": bare(open_backend(paper_folder(scratch) / f, None, threads)) for n, f in files.items()}
        for backend in ("onnx", "tflite"):
            jobs[f"`Detector.detect`, {backend}"] = partial(
                Detector(backend=backend, threads=threads).detect, clip()[0]
            )
        times = {"paper, Keras": in_own_process(time_paper_in_keras, threads)} | side_by_side(jobs)
        baseline_ms = times["paper, TFLite int8"][0]
        rows += [[name, threads, *pair, baseline_ms / pair[0]] for name, pair in times.items()]
    header = "What, threads, median ms, 99th ms, speed against the paper's TFLite int8"
    print_table("The paper's bare network, and our whole frame at 1280x720", header, rows)


def api_section(scratch: Path) -> None:
    cv2.setNumThreads(1)
    detector = Detector(backend="tflite", threads=1)
    frames = {f"{w}x{h} calm": cv2.resize(clip()[0], (w, h)) for w, h in SIZES_WH}
    frames |= {name.replace("calm", "cluttered"): cluttered(frame) for name, frame in frames.items()}
    jobs = {name: partial(detector.detect, frame) for name, frame in frames.items()}
    jobs["1280x720 calm, reading `mask`"] = lambda: detector.detect(clip()[0]).mask
    jobs |= {
        "network": bare(detector.backend),
        "paper": bare(open_backend(paper_folder(scratch) / "model.tflite", None, 1)),
    }
    times = side_by_side(jobs)
    network_ms, paper_ms = times.pop("network")[0], times.pop("paper")[0]
    rows = [
        [
            name,
            len(detector.detect(frames.get(name, clip()[0])).obstacles),
            *pair,
            100 * (pair[0] - network_ms) / paper_ms,
        ]
        for name, pair in times.items()
    ]
    title = f"`Detector.detect` on one thread (our network alone {network_ms:.2f} ms, the paper's {paper_ms:.2f} ms)"
    print_table(title, "Frame, obstacles, median ms, 99th ms, outside the network as % of the paper's time", rows)


class Run(NamedTuple):
    lines: list[tuple[float, float]]  # seconds since launch, and latency in ms
    peak_mb: float
    wall_s: float
    cpu_s: float

    @property
    def fps(self) -> float:
        return (len(self.lines) - 1) / (self.lines[-1][0] - self.lines[0][0])

    def row(self) -> list[object]:
        latencies_ms = np.percentile([ms for _, ms in self.lines], (50, 99)).tolist()
        return [self.fps, *latencies_ms, self.lines[0][0], round(self.peak_mb)]


def run(command: str, scratch: Path, each_poll: Callable[[], object] = lambda: None) -> Run:
    name, *arguments = command.split()
    began_s, lines, peak_mb = time.perf_counter(), [], 0.0
    program = [Path(sys.executable).with_name(name), *arguments]
    with tempfile.TemporaryDirectory(dir=scratch) as folder, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(program, stdout=subprocess.PIPE, stderr=errors, cwd=folder)

        def read() -> None:
            for line in process.stdout:
                if line.startswith(b"{") and (record := json.loads(line))["width"]:
                    lines.append((time.perf_counter() - began_s, record["latency_ms"]))

        (reader := threading.Thread(target=read)).start()
        while reader.is_alive():
            if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak_mb = int(peak[1]) / 1024
            each_poll()
            reader.join(0.1)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(f"{command} failed: {errors.read()}")
    return Run(lines, peak_mb, time.perf_counter() - began_s, usage.ru_utime + usage.ru_stime)


@cache
def jpegs(size_wh: tuple[int, int], clutter: bool = False) -> list[bytes]:
    return [encoded(cv2.resize(cluttered(frame) if clutter else frame, size_wh)) for frame in clip()]


@cache
def folder_of(scratch: Path, size_wh: tuple[int, int], count: int = FRAMES, clutter: bool = False) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for number, jpeg in zip(range(count), itertools.cycle(jpegs(size_wh, clutter))):
        (folder / f"{number}.jpg").write_bytes(jpeg)
    return folder


@cache
def video_of(scratch: Path, size_wh: tuple[int, int], count: int = FRAMES, clutter: bool = False) -> Path:
    folder = folder_of(scratch, size_wh, count, clutter)
    encode = f"ffmpeg -v error -r 30 -i {folder}/%d.jpg -c:v libx264 -preset superfast -pix_fmt yuv420p {folder}.mp4"
    subprocess.run(encode.split(), check=True, stdin=subprocess.DEVNULL)
    return Path(f"{folder}.mp4")


_RUN_HEADER = "fps, median latency ms, 99th ms, first result s, peak MB"


def sources_section(scratch: Path) -> None:
    rows = []
    for size_wh in SIZES_WH:
        with MjpegCamera(30) as camera:
            pictures = jpegs(size_wh)
            camera.jpeg = lambda number, pictures=pictures: pictures[number % len(pictures)]
            sources = {
                "folder": f"--input {folder_of(scratch, size_wh)}",
                "H.264 video": f"--input {video_of(scratch, size_wh)}",
                "live MJPEG at 30 fps": f"--camera {camera.url} --frames {FRAMES}",
            }
            for name, source in sources.items():
                rows.append([name, "{}x{}".format(*size_wh), *run(f"shoreline-run {source} --jsonl -", scratch).row()])
    print_table("`shoreline-run --jsonl -` by source", f"Source, size, {_RUN_HEADER}", rows)


def outputs_section(scratch: Path) -> None:
    (scratch / "boat.toml").write_text(BOAT_FILE)
    boat, port = f"--boat {scratch}/boat.toml", free_port()

    def watch() -> None:
        with suppress(OSError):
            viewer = HTTPConnection("127.0.0.1", port, timeout=1)
            viewer.request("GET", "/state.json")
            viewer.getresponse().read()

    with socket.socket(type=socket.SOCK_DGRAM) as autopilot:
        autopilot.bind(("127.0.0.1", 0))
        options = {
            "JSON alone": "",
            "`--threads 2`": "--threads 2",
            "`--backend onnx`": "--backend onnx",
            "`--backend onnx --threads 2`": "--backend onnx --threads 2",
            "`--boat`": boat,
            "`--mavlink`": f"{boat} --mavlink udpout:127.0.0.1:{autopilot.getsockname()[1]}",
            "`--masks`": "--masks masks",
            "`--overlay` video": "--overlay overlay.mp4",
            "`--preview` unwatched": f"--preview {free_port()}",
            "`--preview` watched": f"--preview {port}",
        }
        if find_spec("rclpy"):
            options["`--ros2`"] = f"{boat} --ros2"
        command = f"shoreline-run --input {video_of(scratch, HD)} --jsonl -"
        rows = [[name, *run(f"{command} {more}", scratch, watch).row()] for name, more in options.items()]
    command = f"shoreline-run --input {video_of(scratch, HD, clutter=True)} --jsonl - {boat}"
    rows.append(["`--boat` on cluttered water", *run(command, scratch).row()])
    print_table("`shoreline-run` on a 1280x720 video by option", f"Option, {_RUN_HEADER}", rows)


def decode_alone(video: Path, threads: int) -> tuple[float, float, np.ndarray]:
    """Frames a second, CPU ms a frame, and the last frame. With 0 threads, OpenCV chooses, as in the command."""
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, threads])
    began_s, began_cpu_s = time.perf_counter(), time.process_time()
    for _ in range(FRAMES):
        frame = capture.read()[1]
    return FRAMES / (time.perf_counter() - began_s), 1000 * (time.process_time() - began_cpu_s) / FRAMES, frame


def overlap_round(video: Path, detector: Detector, scratch: Path) -> list[float]:
    one_core_fps = decode_alone(video, 1)[0]
    decode_fps, decode_cpu_ms, frame = decode_alone(video, 0)
    fps = run(f"shoreline-run --input {video} --jsonl -", scratch).fps
    detect_ms = side_by_side({"": partial(detector.detect, frame)})[""][0]
    slower_fps = min(decode_fps, 1000 / detect_ms)
    ceiling_fps = 1000 * cv2.getNumberOfCPUs() / (decode_cpu_ms + detect_ms)
    return [one_core_fps, decode_fps, 1000 / detect_ms, fps, 100 * fps / slower_fps, 100 * ceiling_fps / slower_fps]


def pipeline_section(scratch: Path) -> None:
    cv2.setNumThreads(1)
    detector, rows = Detector(threads=1), []
    for size_wh in SIZES_WH:
        rounds = [overlap_round(video_of(scratch, size_wh), detector, scratch) for _ in range(3)]
        rows.append(["{}x{}".format(*size_wh), *np.median(rounds, axis=0).tolist()])
    header = "Size, decoding on one core fps, on all fps, detection fps, command fps, % of the slower, ceiling %"
    print_table("Decoding and detection overlap", header, rows)

    rows = []
    for name, more in (
        ("flat out", ""),
        ("`--fps 10`", "--fps 10"),
        ("`--fps 10 --threads 2`", "--fps 10 --threads 2"),
    ):
        result = run(f"shoreline-run --input {video_of(scratch, HD)} --jsonl - {more}", scratch)
        rows.append([name, result.fps, 1000 * result.cpu_s / FRAMES, 100 * result.cpu_s / result.wall_s])
    print_table("Idling, on a 1280x720 video", "Pace, fps, CPU ms a frame, % of one core", rows)


def labelled_set(scratch: Path, count: int) -> Path:
    root = scratch / f"set-{count}"
    pairs = [(encoded(f), cv2.imencode(".png", mask)[1]) for f, mask in sample_frames(10, (512, 384), seed=2)]
    for number, pair in zip(range(count), itertools.cycle(pairs)):
        for name, content in zip((f"images/{number}.jpg", f"masks/{number}.png"), pair, strict=True):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
    return root


def batches_per_s(root: Path, cache_dir: Path) -> float:
    from shorelinenet_train.data.datasets import open_data_set
    from shorelinenet_train.training.batches import batches
    from shorelinenet_train.training.prepare import prepare

    cv2.setNumThreads(1)
    stream = batches(
        prepare(open_data_set(root).train, cache_dir, lambda: None),
        "fast",
        (512, 384),
        8,
        1,
        enumerate([(512, 384)] * 50),
    )
    began_s = time.perf_counter()
    return sum(1 for _ in stream) / (time.perf_counter() - began_s)


def scaling_section(scratch: Path) -> None:
    rows = []
    for count in (100, 1000):
        data = labelled_set(scratch, count)
        (data / "train.txt").write_text("\n".join(map(str, range(count))))
        out = scratch / f"run-{count}"
        commands = {
            "`shoreline-run`": f"shoreline-run --input {video_of(scratch, HD, count)} --jsonl -",
            "`shoreline-eval`": f"shoreline-eval --data {data}",
            "`shoreline-train --epochs 1`": f"shoreline-train --data {data} --out {out} --init bundled --epochs 1",
        }
        for name, command in commands.items():
            result = run(command, scratch)
            rows.append([name, count, result.wall_s, round(result.peak_mb)])
    print_table("Ten times the frames", "Command, frames, seconds with start-up, peak MB", sorted(rows))
    first, *_, last = json.loads((out / "history.json").read_text())[1:]
    steps_per_s = (last["step"] - first["step"]) / (60 * (last["minutes"] - first["minutes"]))
    supply = in_own_process(batches_per_s, data, out / "cache")
    print(f"\nTraining takes {steps_per_s:.1f} batches a second; its input pipeline alone gives {supply:.1f}.")


SECTIONS = {name.removesuffix("_section"): job for name, job in globals().items() if name.endswith("_section")}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)} (default: all)")
    chosen = parser.parse_args().sections or list(SECTIONS)
    if set(chosen) - set(SECTIONS) or not shutil.which("ffmpeg"):
        parser.error(f"this needs ffmpeg on PATH, and sections among {', '.join(SECTIONS)}")
    with tempfile.TemporaryDirectory() as scratch_name:
        for section in chosen:
            SECTIONS[section](Path(scratch_name))
