"""shoreline-mount: work out the camera's mounting angles."""

import argparse
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from shorelinenet.commands import Parser, positive_number, run_command, size_wh
from shorelinenet.config.boat import Boat, load_boat
from shorelinenet.config.editing import change_boat_file, toml_value
from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.core.status import Status
from shorelinenet.geometry.attitude import LEVEL, Attitude
from shorelinenet.inference.detector import Detector
from shorelinenet.navigation.hull_draft import HullDraft
from shorelinenet.navigation.mounting import VIEWS_PER_S, View, check_long_enough, from_far_edge, from_object
from shorelinenet.outputs.kept_files import set_aside
from shorelinenet.perception.health import HealthCheck
from shorelinenet.scene.extraction import Scene
from shorelinenet.sources.base import Source
from shorelinenet.sources.files import open_input
from shorelinenet.sources.opening import open_camera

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
        description="Work out the camera's mounting angles from a clip of the open horizon, a far shore or an object "
        "at a known distance, and print them as lines for the boat file. With --hull, draft the hull mask instead.",
    )
    parser.add_argument(
        "--boat", action="once", type=Path, required=True, metavar="FILE", help="gives the camera's height and lens"
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--input", action="once", metavar="PATH", help="a video, or a folder of frames")
    source.add_argument("--camera", action="once", help="a live camera, as for shoreline-run")
    parser.add_argument("--camera-size", type=size_wh, metavar="WxH", help="as for shoreline-run")
    parser.add_argument("--seconds", type=positive_number, default=20, help="how much to use (default: 20)")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--shore", type=positive_number, metavar="M", help="metres to the far shore (default: 100)")
    add("--distance", type=positive_number, metavar="M", help="metres along the water to an object")
    add("--hull", type=Path, nargs="?", const=Path("hull.png"), metavar="FILE.png", help="beside the boat file")
    parser.add_argument("--at", type=_pixel, metavar="X,Y", help="where that object is at the start, in pixels")
    parser.add_argument("--bearing", type=_bearing_deg, metavar="DEG", help="its bearing, clockwise from the bow")
    parser.add_argument(
        "--mavlink", action="once", metavar="URL", help="measure against this autopilot's attitude; needs --camera"
    )
    parser.add_argument(
        "--engine", action="once", type=Path, metavar="FILE", help="a model file (default: the bundled model)"
    )
    parser.add_argument("--write", action="store_true", help="also put the result into the boat file")
    return run_command(parser, _mount, argv)


def _mount(options: argparse.Namespace) -> int:
    if options.distance is None and (options.at or options.bearing is not None):
        raise ShorelineError("--at and --bearing describe an object: add its --distance")
    if options.input and (options.mavlink or options.camera_size):
        raise ShorelineError("--mavlink and --camera-size go with a live --camera, not with --input")
    boat = load_boat(options.boat)
    if options.distance and options.distance > boat.max_range_m:
        raise ShorelineError(
            f"--distance is in metres, and this camera ranges to {boat.max_range_m:g}: "
            "go nearer, or for a shore give --shore"
        )
    table, values = ("hull", _draft_hull(options, boat)) if options.hull else ("camera", _angles_deg(options, boat))
    print("\n".join(f"{key} = {toml_value(value)}" for key, value in values.items()))
    if options.write:
        change_boat_file(options.boat, {table: values})
        log.info("written to %s", options.boat)
    else:
        log.info("put this under [%s] in %s, or add --write", table, options.boat)
    return 0


def _angles_deg(options: argparse.Namespace, boat: Boat) -> Mapping[str, float | str]:
    views = [View.of(scene, boat.camera, attitude) for _, scene, attitude in _good_frames(options, boat)]
    if not options.mavlink:
        check_long_enough(views)
    if options.distance:
        camera = from_object(boat.camera, views, options.distance, options.at, options.bearing)
    else:
        camera = from_far_edge(boat.camera, views, options.shore)
    angles_deg = {"pitch_deg": camera.pitch_deg, "roll_deg": camera.roll_deg}
    if options.bearing is not None:
        angles_deg["yaw_deg"] = camera.yaw_deg
    return {key: round(float(angle), 2) + 0.0 for key, angle in angles_deg.items()}


def _draft_hull(options: argparse.Namespace, boat: Boat) -> Mapping[str, float | str]:
    if options.hull.suffix.lower() != ".png":
        raise ShorelineError(f"--hull {options.hull} must be a .png file")
    draft = HullDraft()
    for frame_bgr, scene, _ in _good_frames(options, replace(boat, hull=None)):
        draft.add(frame_bgr, scene)
    if not (mask := draft.mask()).any():
        raise ShorelineError("nothing stays fixed before the water in this clip, so no hull mask is needed")
    path = options.boat.parent / options.hull
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(".png", mask)[1].tobytes())
        set_aside(path)
    log.info("%s marks %.0f %% of the frame: check it in shoreline-run's overlay", path, 100 * np.mean(mask > 0))
    return {"mask": options.hull.as_posix()}


def _good_frames(options: argparse.Namespace, boat: Boat) -> Iterator[tuple[np.ndarray, Scene, Attitude]]:
    """`--seconds` of frames that can be trusted, each with its scene and the boat's attitude."""
    count, wanted, fault = 0, max(round(options.seconds * VIEWS_PER_S), 1), "there are no frames"
    with ExitStack() as stack:
        autopilot = None
        if options.mavlink:
            from shorelinenet.links.autopilot import Autopilot

            autopilot = stack.enter_context(closing(Autopilot(options.mavlink, boat)))
        detector = stack.enter_context(Detector(options.engine, hull=boat.hull))
        if options.input:
            source = open_input(options.input)
        else:
            source = open_camera(options.camera, options.camera_size, None, None, boat)
        stack.enter_context(source)
        progress = stack.enter_context(tqdm(total=wanted, unit="frame", leave=False, disable=None))
        health = HealthCheck(source.is_sequence(None), boat)
        for frame in _thinned(source):
            attitude = autopilot.state_at(frame.captured_s - boat.camera.latency_s).attitude if autopilot else LEVEL
            if frame.bgr is None or frame.status != Status.OK:
                fault = f"{source.name} is {frame.status}: {frame.reason}"
            # A hull that is not yet masked may itself be blank.
            elif not options.hull and (unhealthy := health.fault(frame.bgr, frame.time_s)):
                fault = f"{source.name} is {unhealthy.status}: {unhealthy.reason}"
            elif attitude is None:
                fault = f"no attitude comes from {options.mavlink}: check the link, or leave out --mavlink"
            else:
                scene = detector.detect(frame.bgr)
                boat.camera.lens.check_size(scene.size_wh)
                yield frame.bgr, scene, attitude
                count += 1
                progress.update()
            # A camera gets its patience, and four times as long as its good frames should have taken.
            if count >= wanted or (source.is_live and frame.time_s > _PATIENCE_S + 4 * count / VIEWS_PER_S):
                break
    if not count:
        raise ShorelineError(fault)


def _thinned(source: Source) -> Iterator[Frame]:
    """Frames in quicker succession tell nothing new."""
    due_s = 0.0
    with closing(source.frames(VIEWS_PER_S if source.is_live else None)) as frames:
        for frame in frames:
            if source.is_live or not source.own_fps or frame.time_s >= due_s - 1e-3:
                due_s = max(due_s + 1 / VIEWS_PER_S, frame.time_s)
                yield frame
