"""shoreline-run: water, shoreline and obstacles from a camera or from files."""

import argparse
import logging
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from shorelinenet.commands import Parser, positive_int, positive_number, run_command, size_wh
from shorelinenet.commands.recording import open_recorder, size_bytes
from shorelinenet.commands.stopping import StopSignals, ending_if_frozen
from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.status import Status
from shorelinenet.inference.choice import BACKEND_NAMES
from shorelinenet.outputs.base import Output
from shorelinenet.outputs.console import Console
from shorelinenet.outputs.jsonl import JsonlOutput
from shorelinenet.outputs.masks import MasksOutput
from shorelinenet.outputs.overlay import open_overlay
from shorelinenet.perception.report import Report
from shorelinenet.runner.loop import RunSettings, reports_from
from shorelinenet.sources.base import Source, silence_opencv
from shorelinenet.sources.files import open_input
from shorelinenet.sources.opening import open_camera, open_demo

if TYPE_CHECKING:
    from shorelinenet.links.autopilot import Autopilot

log = logging.getLogger(__name__)

_STANDARD_OUTPUT = ("-", "/dev/stdout")


def _parser() -> Parser:
    parser = Parser(prog="shoreline-run", description="Find water, shoreline and obstacles in a camera or in files.")
    parser.epilog = "Without any options, it takes them from the environment variable SHORELINE_OPTIONS."
    add = parser.add_argument_group("source (one of)").add_mutually_exclusive_group(required=True).add_argument
    add("--camera", action="once", help="live: 0, /dev/video0, a URL, csi:0, ros2:TOPIC or a GStreamer pipeline")
    add("--input", action="once", metavar="PATH", help="an image, a folder of images, a video or a trip: every frame")
    add("--demo", action="store_true", help="a short synthetic scene")

    add = parser.add_argument_group("outputs (any of; with none, a status line)").add_argument
    add("--jsonl", action="once", metavar="FILE|-", help="one JSON object a frame; - is standard output")
    add("--masks", action="once", type=Path, metavar="DIR", help="one PNG a frame: 0 obstacle, 1 water, 2 sky")
    add("--overlay", action="once", metavar="FILE|DIR", help="a video (.mp4), a picture (.jpg) or a folder of pictures")
    add(
        "--preview",
        action="once",
        metavar="[HOST:]PORT",
        help="serve a live page; 0.0.0.0:8080 lets other devices see it",
    )
    add("--record", type=Path, metavar="DIR", help="keep the clean video and every report, as a new trip inside DIR")
    add("--keep", type=size_bytes, metavar="SIZE", help="remove old trips beyond this, such as 20G; 0 records nothing")
    add("--mavlink", action="once", metavar="URL", help="send OBSTACLE_DISTANCE to an autopilot; needs --boat")
    add("--ros2", action="store_true", help="publish the scan, the obstacles, the mask and diagnostics")

    add = parser.add_argument_group("settings").add_argument
    add(
        "--engine",
        action="once",
        type=Path,
        metavar="FILE",
        help="a .plan, .tflite or .onnx model (default: the bundled one)",
    )
    add("--backend", choices=BACKEND_NAMES, help="default: the best one present")
    add("--boat", action="once", type=Path, metavar="FILE", help="the camera's geometry, for bearings and ranges")
    add("--fps", type=positive_number, metavar="N", help="frames a second to process; makes a folder a sequence")
    add("--frames", type=positive_int, metavar="N", help="stop after N frames")
    add("--threads", type=positive_int, metavar="N", help="CPU threads for detection")
    add("--camera-size", type=size_wh, metavar="WxH", help="the size to ask the camera for")
    add("--camera-fps", type=positive_number, metavar="N", help="the rate to ask the camera for")
    add(
        "--max-age",
        type=positive_number,
        metavar="SECONDS",
        help="a camera's result that is older than this is stale (default: 0.2 more than a frame takes)",
    )
    add("--ros-args", nargs=argparse.REMAINDER, help="the rest of the line is for ROS 2, as with any node")
    return parser


def _open_source(options: argparse.Namespace) -> Source:
    if options.camera is not None:
        return open_camera(options.camera, options.camera_size, options.camera_fps, options.max_age, options.boat)
    if options.camera_size or options.camera_fps:
        raise ShorelineError("--camera-size and --camera-fps go with --camera; --fps paces files")
    return open_demo() if options.demo else open_input(options.input)


def _refuse_overwriting(options: argparse.Namespace) -> None:
    read = {Path(name).resolve() for name in (options.input, options.engine, options.boat) if name}
    if options.input and Path(options.input).suffix.lower() in (".png", ".jpg"):
        # Its mask or overlay, written to its own folder, would take its name.
        folder = options.masks if options.input.lower().endswith(".png") else options.overlay
        if folder and Path(folder, Path(options.input).name).resolve() in read:
            raise ShorelineError(f"{folder} holds the input: write to another folder")
    for name in filter(None, (options.jsonl, options.masks, options.overlay)):
        if Path(name).resolve() in read:
            raise ShorelineError(f"{name} is also an input: write somewhere else")
    if options.jsonl and options.overlay and Path(options.jsonl).resolve() == Path(options.overlay).resolve():
        raise ShorelineError("--jsonl and --overlay name the same file: give each its own")


def _connect(url: str, boat: Boat | None) -> "Autopilot":
    from shorelinenet.links.autopilot import Autopilot

    return Autopilot(url, boat)


def _open_outputs(
    options: argparse.Namespace, source: Source, boat: Boat | None, autopilot: "Autopilot | None"
) -> Iterator[Output]:
    """The autopilot's first, so that it hears first. The optional ones are imported only when asked for."""
    if autopilot:
        from shorelinenet.outputs.mavlink import MavlinkOutput

        yield MavlinkOutput(autopilot)
    if options.ros2:
        from shorelinenet.outputs.ros2 import Ros2Output

        yield Ros2Output(boat)
    if options.jsonl:
        path = None if options.jsonl in _STANDARD_OUTPUT else Path(options.jsonl)
        yield JsonlOutput(path, source.is_live)
    if options.masks:
        yield MasksOutput(options.masks, source.is_live, source.is_numbered)
    if options.overlay:
        yield open_overlay(options.overlay, source, options.fps)
    if options.preview:
        from shorelinenet.outputs.preview import PreviewOutput

        yield PreviewOutput(options.preview, source.is_live)
    if recorder := open_recorder(options, source):
        yield recorder


def _run(options: argparse.Namespace) -> int:
    silence_opencv()
    cv2.setNumThreads(1)  # its workers would spin between jobs this small, on the network's cores
    _refuse_overwriting(options)
    stop = StopSignals()
    with stop.installed(), ExitStack() as stack:
        source = stack.enter_context(_open_source(options))
        boat = source.load_boat(options.boat) if options.boat else source.boat
        if options.frames and (source.frame_count or options.frames == 1):
            source.frame_count = min(options.frames, source.frame_count or 1)
        if options.demo and (options.preview or options.mavlink or options.ros2):
            options.fps = options.fps or source.own_fps  # somebody is watching
        autopilot = _connect(options.mavlink, boat) if options.mavlink else None
        outputs = [stack.enter_context(output) for output in _open_outputs(options, source, boat, autopilot)]
        is_terminal = sys.stderr.isatty() and not (options.jsonl in _STANDARD_OUTPUT and sys.stdout.isatty())
        log_every_s = 1 if not outputs else 60 if source.is_live else 10
        console = stack.enter_context(Console(source, options.fps, is_terminal, log_every_s))
        settings = RunSettings(
            boat,
            options.engine,
            options.backend,
            options.threads,
            options.fps,
            options.max_age,
            autopilot.state_at if autopilot else None,
        )
        reports = stack.enter_context(closing(reports_from(source, settings)))
        try:
            _deliver(reports, outputs, console, options.frames, source.is_live)
        except KeyboardInterrupt:
            pass
        finally:
            stop.is_closing = True
    log.info("%s: %s", source.name, console.figures.summary(options.fps))
    if any(output.has_failed for output in outputs):
        return 1
    if source.is_live:  # a signal is how such a run ends
        return 0
    return 128 + stop.received if stop.received else int(Status.UNREADABLE in console.figures.faults)


def _deliver(
    reports: Iterator[Report], outputs: list[Output], console: Console, frame_limit: int | None, is_live: bool
) -> None:
    """Until the source ends, the limit is reached, or no output can take more."""
    is_guarded = not is_live
    try:
        with ExitStack() as guard:
            for report in reports:
                for output in (*outputs, console):
                    output.write(report)
                if report.backend and not is_guarded:  # not before the model has loaded, which may take minutes
                    guard.enter_context(ending_if_frozen())
                    is_guarded = True
                if console.figures.frames == frame_limit or (outputs and all(output.has_ended for output in outputs)):
                    break
    except ShorelineError:
        _flush(outputs)  # the frames before the fault are good
        raise
    _flush(outputs)


def _flush(outputs: list[Output]) -> None:
    for output in outputs:
        output.flush()


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    if argv is None and not sys.argv[1:]:  # every user can see a command line, and a password in it
        try:
            argv = shlex.split(os.environ.get("SHORELINE_OPTIONS", ""))
        except ValueError:
            parser.error("SHORELINE_OPTIONS has a quote that is not closed: in a password, write ' as %27")
    return run_command(parser, _run, argv)
