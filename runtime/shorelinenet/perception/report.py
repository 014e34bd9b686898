"""What `Perception` says of one frame, and what every output translates."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.core.status import Fault, Status
from shorelinenet.core.version import __version__
from shorelinenet.geometry.pose import BoatState
from shorelinenet.inference.identity import ModelIdentity
from shorelinenet.navigation.scan import Scan
from shorelinenet.perception.record import attitude_record, obstacle_record, scan_record
from shorelinenet.scene.extraction import Obstacle, Scene

_GROWN_OLD = Fault(Status.STALE, "no fresh result")


@dataclass(frozen=True, eq=False)
class Report:
    """Steer only by a report whose `status` is `ok`. With a boat file, exactly those have a `scan`.

    A report without a picture is a notice: its `frame_bgr` and `scene` are None, and its status says why.
    """

    frame_number: int  # a notice carries the number of the next frame
    time_s: float  # since the source began; a file's own timeline
    captured_s: float  # on the time.monotonic() clock; `Perception.update` repeats `time_s` here
    source: str
    status: Status
    reason: str = ""  # for the operator, when the status is not OK
    latency_ms: float = 0.0
    frame_bgr: np.ndarray | None = field(default=None, repr=False)
    scene: Scene | None = field(default=None, repr=False)
    obstacles: list[Obstacle] = field(default_factory=list)  # after tracking and ranging
    scan: Scan | None = field(default=None, repr=False)
    state: BoatState = field(default_factory=BoatState)  # as it was given with the frame
    boat: Boat | None = field(default=None, repr=False)
    expires_s: float = math.inf  # on the clock of `captured_s`: from then on, it is too old to steer by
    file_stem: str = ""  # names this frame's files; empty in a notice sent between frames
    backend: str = ""
    model: ModelIdentity | None = None  # in a run's first report only
    fps: float = 0.0
    unix_time_s: float | None = None  # of the capture, for a live camera
    dropped: int = 0  # camera frames passed over so far
    synthetic: bool = False

    def as_of(self, now_s: float) -> "Report":
        """This report while it is fresh at `now_s`, on the clock of `captured_s`; after that, a `stale` notice."""
        return self if now_s < self.expires_s else self.followed_by(_GROWN_OLD, self.expires_s)

    def followed_by(self, fault: Fault, now_s: float) -> "Report":
        """A notice of `fault` at `now_s`, for the same run."""
        later_s = now_s - self.captured_s
        return Report(
            self.frame_number + bool(self.file_stem),
            self.time_s + later_s,
            now_s,
            self.source,
            *fault,
            boat=self.boat,
            backend=self.backend,
            unix_time_s=None if self.unix_time_s is None else self.unix_time_s + later_s,
            dropped=self.dropped,
            synthetic=self.synthetic,
        )

    def distrusted(self, fault: Fault) -> "Report":
        """The same picture and boxes under `fault`, and so without a scan."""
        return replace(self, status=fault.status, reason=fault.reason, scan=None)

    def to_dict(self) -> dict[str, Any]:
        """The frame's JSON record, in plain dicts, lists, numbers and strings."""
        record: dict[str, Any] = {
            "frame": self.frame_number,
            "time_s": round(self.time_s, 4),
            "source": self.source,
            "status": self.status.value,
        }
        if self.reason:
            record["reason"] = self.reason
        if self.synthetic:
            record["synthetic"] = True
        if self.model:
            record |= {"version": __version__, "model": self.model._asdict()}
        record["width"], record["height"] = self.scene.size_wh if self.scene else (None, None)
        record["latency_ms"] = round(self.latency_ms, 1)
        record["shoreline"] = self.scene.shoreline.round(1).tolist() if self.scene else []
        record["obstacles"] = [obstacle_record(obstacle, self.boat is not None) for obstacle in self.obstacles]
        if self.boat:
            record["attitude"] = attitude_record(self.scan, self.state.attitude)
            record["scan"] = scan_record(self.scan) if self.scan else None
        if self.unix_time_s is not None:
            record |= {"unix_time_s": round(self.unix_time_s, 3), "dropped": self.dropped}
        return record
