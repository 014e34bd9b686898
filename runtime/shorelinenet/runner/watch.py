"""`shoreline-run` as a Python loop."""

import math
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path

from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.inference.backends.base import Backend
from shorelinenet.perception.report import Report
from shorelinenet.runner.loop import RunSettings, reports_from
from shorelinenet.sources.opening import open_source


def watch(
    source: str | Path | int,
    *,
    boat: str | Path | Boat | None = None,
    model: str | Path | Backend | None = None,
    backend: str | None = None,
    threads: int | None = None,
    fps: float | None = None,
    camera_size: tuple[int, int] | None = None,
    camera_fps: float | None = None,
    max_age_s: float | None = None,
    mavlink: str | None = None,
) -> Generator[Report, None, None]:
    """Yield the reports that `shoreline-run` would write as JSON. Leaving the loop closes everything.

    A camera never ends. It gives its newest frame each time round, and a notice while it has none.

    Args:
        source: Whatever `--input` or `--camera` takes, or "demo".
        boat: A boat file, for bearings, ranges and the scan.
        model: A model file; by default, the bundled model.
        backend: "tflite", "onnx" or "tensorrt"; by default, the best one present.
        threads: CPU threads for the network.
        fps: Frames a second to process. It makes a folder a sequence.
        camera_size: The width and height to ask a camera for.
        camera_fps: The rate to ask a camera for.
        max_age_s: A camera's result that comes later than this after capture is stale.
        mavlink: An autopilot's address. It gives the attitude, and gets the scans.

    Raises:
        ShorelineError: The source, the boat file or the model cannot be used, or inference has hung.
    """
    for name, value in {"fps": fps, "camera_fps": camera_fps, "max_age_s": max_age_s}.items():
        if value is not None and not 0 < value < math.inf:
            raise ShorelineError(f"{name} must be a number above 0, not {value!r}")
    with ExitStack() as stack:
        opened = stack.enter_context(open_source(source, camera_size, camera_fps, max_age_s, boat))
        boat = opened.load_boat(boat) if isinstance(boat, str | Path) else boat or opened.boat
        autopilot = None
        if mavlink:
            from shorelinenet.links.autopilot import Autopilot  # pymavlink is slow to import

            autopilot = stack.enter_context(closing(Autopilot(mavlink, boat)))
        state_at = autopilot.state_at if autopilot else None
        settings = RunSettings(boat, model, backend, threads, fps, max_age_s, state_at)
        for report in stack.enter_context(closing(reports_from(opened, settings))):
            if autopilot:
                autopilot.tell(report)
            yield report
