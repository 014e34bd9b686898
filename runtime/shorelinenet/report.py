"""What the loop hands to every output, once per frame."""

from dataclasses import dataclass, field

import numpy as np

from shorelinenet.scene import Obstacle, Scene

OK = "ok"
STARTING = "starting"
DISCONNECTED = "disconnected"
STALE = "stale"
FROZEN = "frozen"
DARK = "dark"
BLOWN_OUT = "blown_out"
COVERED = "covered"
UNREADABLE = "unreadable"

SILENCE_S = 0.35  # without a result for this long, a live run says so
NOTICE_EVERY_S = 1.0


@dataclass(frozen=True, eq=False)
class Scan:
    """Free range by bearing, clockwise from the bow. +inf is clear to `max_range_m`; NaN is out of view."""

    bearings_deg: np.ndarray
    ranges_m: np.ndarray
    min_range_m: float
    max_range_m: float
    attitude_source: str = "assumed"  # or "autopilot" or "horizon": how roll and pitch were known


@dataclass(frozen=True, eq=False)
class Report:
    """Any `status` but `OK` means: do not trust this. Without a picture, `frame_bgr` and `scene` are None."""

    frame_number: int
    time_s: float  # since the source began; a file's own timeline
    captured_s: float  # on the time.monotonic() clock
    source: str
    status: str
    reason: str = ""  # for the operator, when the status is not OK
    latency_ms: float = 0.0
    frame_bgr: np.ndarray | None = None
    scene: Scene | None = None
    obstacles: list[Obstacle] = field(default_factory=list)  # after tracking and ranging
    scan: Scan | None = None
    file_stem: str = ""  # names this frame's files; empty in a notice sent between frames
    backend: str = ""
    fps: float = 0.0
    dropped: int = 0  # camera frames passed over so far
    synthetic: bool = False
