"""shoreline-mount: work out the camera's mounting angles."""

import argparse
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from tqdm import tqdm

from shorelinenet.commands import Parser, positive_number, run_command, size_wh
from shorelinenet.config.boat import Boat, load_boat
from shorelinenet.config.editing import change_boat_file
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.core.status import Status
from shorelinenet.geometry.attitude import LEVEL
from shorelinenet.inference.detector import Detector
from shorelinenet.navigation.mounting import VIEWS_PER_S, View, from_horizon, from_object
from shorelinenet.perception.health import HealthCheck
from shorelinenet.sources.base import Source
from shorelinenet.sources.camera import Camera
from shorelinenet.sources.files import open_input

log = logging.getLogger(__name__)

_PATIENCE_S = 15  # for a camera or an autopilot to come up


def _pixel(text: str) -> tuple[float, float]:
    if not (found := re.fullmatch(r"\s*(\d+)\s*,\s*(\d+)\s*", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not X,Y in pixels, such as 640,410")
    return float(found[1]), float(found[2])


def _bearing_deg(text: str) -> float:
    if not -180 <= float(text) <= 360:
        raise argparse.ArgumentTypeError(f"{text!r} is not a bearing in degrees")
    return float(text)


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="shoreline-mount",
        description="Work out the camera's mounting angles from a clip of the open horizon, or of an object at a "
        "known distance, and print them as lines for the boat file.",
    )
    parser.add_argument(
        "--boat", action="once", type=Path, required=True, metavar="FILE", help="gives the camera's height and lens"
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--input", action="once", metavar="PATH", help="a video, a folder or an image")
    source.add_argument("--camera", action="once", help="a live camera, as for shoreline-run")
    parser.add_argument("--camera-size", type=size_wh, metavar="WxH", help="as for shoreline-run")
    parser.add_argument("--seconds", type=positive_number, default=20, help="how much to use (default: 20)")
    parser.add_argument("--distance", type=positive_number, metavar="M", help="metres along the water to an object")
    parser.add_argument("--at", type=_pixel, metavar="X,Y", help="where that object is at the start, in pixels")
    parser.add_argument("--bearing", type=_bearing_deg, metavar="DEG", help="its bearing, clockwise from the bow")
    parser.add_argument(
        "--mavlink", action="once", metavar="URL", help="measure against this autopilot's attitude; needs --camera"
    )
    parser.add_argument(
        "--engine", action="once", type=Path, metavar="FILE", help="a model file (default: the bundled model)"
    )
    parser.add_argument("--write", action="store_true", help="also put the angles into the boat file")
    return run_command(parser, _mount, argv)


def _mount(options: argparse.Namespace) -> int:
    if options.distance is None and (options.at or options.bearing is not None):
        raise ShorelineError("--at and --bearing describe an object: add its --distance")
    if options.input and (options.mavlink or options.camera_size):
        raise ShorelineError("--mavlink and --camera-size go with a live --camera, not with --input")
    boat = load_boat(options.boat)
    if options.distance and options.distance > boat.max_range_m:
        raise ShorelineError(f"--distance is in metres, and this camera ranges to {boat.max_range_m:g}: go nearer")
    views = _watch(options, boat)
    if options.distance:
        camera = from_object(boat.camera, views, options.distance, options.at, options.bearing)
    else:
        camera = from_horizon(boat.camera, views)
    angles_deg = {"pitch_deg": camera.pitch_deg, "roll_deg": camera.roll_deg}
    if options.bearing is not None:
        angles_deg["yaw_deg"] = camera.yaw_deg
    values = {key: round(float(angle), 2) + 0.0 for key, angle in angles_deg.items()}
    print("\n".join(f"{key} = {value}" for key, value in values.items()))
    if options.write:
        change_boat_file(options.boat, {"camera": values})
    log.info("written to %s" if options.write else "put these under [camera] in %s, or add --write", options.boat)
    return 0


def _watch(options: argparse.Namespace, boat: Boat) -> list[View]:
    views: list[View] = []
    wanted, fault = max(round(options.seconds * VIEWS_PER_S), 1), "there are no frames"
    with ExitStack() as stack:
        autopilot = None
        if options.mavlink:
            from shorelinenet.links.autopilot import Autopilot

            autopilot = stack.enter_context(closing(Autopilot(options.mavlink, boat)))
        detector = stack.enter_context(Detector(options.engine, hull=boat.hull))
        source = open_input(options.input) if options.input else Camera(options.camera, options.camera_size)
        stack.enter_context(source)
        progress = stack.enter_context(tqdm(total=wanted, unit="frame", leave=False, disable=None))
        health = HealthCheck(source.is_sequence(None))
        for frame in _thinned(source):
            if frame.bgr is None or frame.status != Status.OK:
                fault = f"{source.name} is {frame.status}: {frame.reason}"
            elif unhealthy := health.fault(frame.bgr, frame.time_s):
                fault = f"{source.name} is {unhealthy.status}: {unhealthy.reason}"
            else:
                scene = detector.detect(frame.bgr)
                boat.camera.lens.check_size(scene.size_wh)
                attitude = autopilot.state_at(frame.captured_s - boat.camera.latency_s).attitude if autopilot else LEVEL
                if attitude is None:
                    fault = f"no attitude comes from {options.mavlink}: check the link, or leave out --mavlink"
                else:
                    views.append(View.of(scene, boat.camera, attitude))
                    progress.update()
            if len(views) >= wanted or (source.is_live and frame.time_s > _PATIENCE_S + 4 * len(views) / VIEWS_PER_S):
                break
    if not views:
        raise ShorelineError(fault)
    return views


def _thinned(source: Source) -> Iterator[Frame]:
    """Frames in quicker succession tell nothing new."""
    due_s = 0.0
    with closing(source.frames(VIEWS_PER_S if source.is_live else None)) as frames:
        for frame in frames:
            if source.is_live or not source.own_fps or frame.time_s >= due_s - 1e-3:
                due_s = max(due_s + 1 / VIEWS_PER_S, frame.time_s)
                yield frame
