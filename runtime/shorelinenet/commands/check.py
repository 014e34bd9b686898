"""shoreline-check: what this device has, and how right and fast each backend is on it."""

import argparse
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.commands import Parser, positive_int, run_command
from shorelinenet.config.boat import load_boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.resize import network_input
from shorelinenet.core.status import Status
from shorelinenet.inference import parity
from shorelinenet.inference.backends.base import Backend
from shorelinenet.inference.choice import (
    BACKEND_NAMES,
    BUNDLED_FLOAT_ONNX,
    BUNDLED_TFLITE,
    LARGE,
    choose,
    large_model_path,
)
from shorelinenet.inference.detector import Detector
from shorelinenet.inference.libraries import missing_library
from shorelinenet.perception.health import HealthCheck
from shorelinenet.sources import hardware
from shorelinenet.sources.opening import open_camera
from shorelinenet.sources.sampling import sample_input
from shorelinenet.synthetic import sample_frames

_TIMED_RUNS = 50
_MAX_TIMING_S = 10  # the large model takes seconds a frame on a small CPU
_CAMERA_FPS = 4
_CAMERA_PATIENCE_S = 10
_MAX_KEPT_SIDE_PX = 1920
_OPTIONAL_MODULES = {"onnx": "onnxruntime", "tensorrt": "tensorrt"}


def _parser() -> Parser:
    parser = Parser(prog="shoreline-check", description="Say what this device has, and test each backend on it.")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--camera", action="once", help="test on this camera, named as for shoreline-run")
    add(
        "--input",
        action="once",
        type=Path,
        metavar="PATH",
        help="test on an image, a folder or a video (default: synthetic frames)",
    )
    add = parser.add_argument
    add("--backend", choices=BACKEND_NAMES, help="test only this one, and fail if it is missing")
    add("--engine", action="once", type=Path, metavar="FILE", help="test only this model: a file, or large")
    add("--reference", type=Path, metavar="FILE", help="the model.onnx or model.qdq.onnx of a fine-tuned --engine")
    add("--frames", type=positive_int, default=16, metavar="N", help="default: %(default)s")
    add("--threads", type=positive_int, metavar="N", help="CPU threads for detection")
    add("--mavlink", action="once", metavar="URL", help="instead, list the wrong parameters of this autopilot")
    add("--boat", action="once", type=Path, metavar="FILE", help="gives --camera its mode, and --mavlink its limits")
    return parser


def _check(options: argparse.Namespace) -> int:
    if options.mavlink:
        from shorelinenet.commands.check_autopilot import check_autopilot  # pymavlink is slow to import

        return int(not check_autopilot(options.mavlink, load_boat(options.boat) if options.boat else None, _say))
    if options.reference and not options.engine:
        raise ShorelineError("--reference goes with --engine")
    if options.threads:
        cv2.setNumThreads(options.threads)
    _say("device", hardware.describe_device())
    for camera in hardware.describe_cameras() or ["none plugged in; network cameras are not searched for"]:
        _say("camera", camera)
    frames = _frames(options)
    if options.engine:
        return int(not _passes(choose(options.engine, options.backend, options.threads)[0], frames, options))

    failed = False
    for name in [options.backend] if options.backend else BACKEND_NAMES:
        try:
            failed |= not _passes(choose(None, name, options.threads)[0], frames, options)
        except ShorelineError as error:
            is_wanted = options.backend or name not in _OPTIONAL_MODULES or find_spec(_OPTIONAL_MODULES[name])
            _say(name, f"{'UNUSABLE' if is_wanted else 'not installed'}: {error}")
            failed |= bool(is_wanted)
    return int(failed)


def _say(topic: str, text: str) -> None:
    print(f"{topic:<10}{text}", flush=True)


def _frames(options: argparse.Namespace) -> list[np.ndarray]:
    if options.camera is not None:
        frames, origin = _camera_frames(options.camera, options.frames, options.boat), "from the camera"
    elif options.input:
        frames, origin = sample_input(options.input, options.frames, _at_most_full_hd), f"from {options.input}"
    else:
        frames = [frame_bgr for frame_bgr, _ in sample_frames(options.frames, (1280, 720), seed=0)]
        origin = "all synthetic: add --camera or --input to test on real ones"
    _say("frames", f"{len(frames)} at {frames[0].shape[1]}x{frames[0].shape[0]}, {origin}")
    return frames


def _at_most_full_hd(frame_bgr: np.ndarray) -> np.ndarray:
    scale = min(_MAX_KEPT_SIDE_PX / max(frame_bgr.shape), 1)
    return cv2.resize(frame_bgr, None, fx=scale, fy=scale)


def _camera_frames(address: str, count: int, boat_path: Path | None) -> list[np.ndarray]:
    frames, health = [], HealthCheck(is_sequence=True)
    deadline_s = time.monotonic() + _CAMERA_PATIENCE_S
    with open_camera(address, None, None, None, boat_path) as camera:
        for frame in camera.frames(_CAMERA_FPS):
            fault = None if frame.bgr is None else health.fault(frame.bgr, frame.time_s)
            if frame.bgr is not None and frame.status == Status.OK and not fault:
                frames.append(_at_most_full_hd(frame.bgr))
                deadline_s = time.monotonic() + _CAMERA_PATIENCE_S
            if len(frames) == count:
                break
            if time.monotonic() > deadline_s:
                reason = fault.reason if fault else frame.reason
                raise ShorelineError(f"{camera.name} gave no usable picture in {_CAMERA_PATIENCE_S} s: {reason}")
    return frames


def _passes(backend: Backend, frames: Sequence[np.ndarray], options: argparse.Namespace) -> bool:
    with Detector(backend) as detector:
        _say(backend.name, "{}, input {}x{}".format(backend.detail, *backend.input_size_wh))
        is_own_reference = options.engine == LARGE and backend.name == "onnx" and not options.reference
        passes = is_own_reference or _agrees(backend, frames, options)
        _time(detector, frames)
    return passes


def _agrees(backend: Backend, frames: Sequence[np.ndarray], options: argparse.Namespace) -> bool:
    original, against = _reference(options, backend.input_size_wh)
    inputs = [network_input(frame_bgr, backend.input_size_wh) for frame_bgr in frames]
    result = parity.Reference(original, inputs).compare(backend, parity.INT8)
    verdict = f"FAILED, as it {', '.join(result.faults)}," if result.faults else "passed"
    _say("  parity", f"{verdict} against {against}: {result}")
    return not result.faults


def _time(detector: Detector, frames: Sequence[np.ndarray]) -> None:
    times_ms: list[float] = []
    while len(times_ms) < _TIMED_RUNS and sum(times_ms) < 1000 * _MAX_TIMING_S:
        started_s = time.perf_counter()
        detector.detect(frames[len(times_ms) % len(frames)])
        times_ms.append(1000 * (time.perf_counter() - started_s))
    median_ms = np.median(times_ms)
    fps = f"{1000 / median_ms:.0f}" if median_ms < 100 else f"{1000 / median_ms:.2g}"
    _say("  speed", f"{fps} fps; from frame to obstacles {median_ms:.1f} ms, at worst {max(times_ms):.1f}")


def _reference(options: argparse.Namespace, size_wh: tuple[int, int]) -> tuple[Backend, str]:
    """The float model, or on a plain install the int8 one on LiteRT's unaccelerated kernels."""
    try:
        from shorelinenet.inference.backends.onnx import OnnxBackend
        from shorelinenet.inference.engines.graph import load_float_graph
    except ImportError as error:
        from shorelinenet.inference.backends.tflite import TFLiteBackend

        path = options.engine if options.engine and options.engine.suffix == ".tflite" else BUNDLED_TFLITE
        plain = TFLiteBackend(path.read_bytes(), path, threads=1, accelerated=False)
        if options.reference or plain.input_size_wh != size_wh:
            raise missing_library(error, "the float reference") from error
        return plain, "LiteRT's plain kernels (pip install onnx onnxruntime, for the float model)"
    named = options.reference or (LARGE if options.engine == LARGE else None)
    path = large_model_path() if named == LARGE else named or BUNDLED_FLOAT_ONNX
    model = load_float_graph(path, size_wh).SerializeToString()
    return OnnxBackend(model, path, threads=1), str(named or "the bundled float model")


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _check, argv)
