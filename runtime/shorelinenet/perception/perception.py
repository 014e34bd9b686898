"""Frames, times and attitudes in; a report out. There is no thread and no clock in here, so a trip replays."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from shorelinenet.config.boat import Boat, load_boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.core.status import Fault, Status
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.pose import BoatState, Pose
from shorelinenet.inference.backends.base import Backend
from shorelinenet.inference.detector import Detector, as_bgr
from shorelinenet.inference.identity import ModelIdentity, identify
from shorelinenet.navigation.memory import ObstacleMemory
from shorelinenet.navigation.navigator import Navigator
from shorelinenet.perception.aim import AimCheck
from shorelinenet.perception.health import HealthCheck
from shorelinenet.perception.report import Report
from shorelinenet.scene.extraction import Scene


class Perception:
    """Health, mask, tracks, ranges and the verdict for one camera. Give it that camera's frames in order.

    Use it as a context manager, or call `close`. It is for one thread at a time.

    Args:
        model: A model file, as for `Detector`; by default, the bundled model.
        boat: A boat file. Without one there are no bearings, ranges or scan.
        backend: "tflite", "onnx" or "tensorrt"; by default, the best one present.
        threads: CPU threads for the network.
        sequence: False for unrelated pictures, which are then neither tracked nor checked for freezing.
    """

    def __init__(
        self,
        model: str | Path | Backend | None = None,
        *,
        boat: str | Path | Boat | None = None,
        backend: str | None = None,
        threads: int | None = None,
        sequence: bool = True,
    ) -> None:
        self.boat = load_boat(boat) if isinstance(boat, str | Path) else boat
        self.detector = Detector(model, backend=backend, threads=threads, hull=self.boat.hull if self.boat else None)
        self._unannounced_model: ModelIdentity | None = identify(model)
        self._health = HealthCheck(sequence, self.boat)
        self._aim = AimCheck(sequence)
        self._navigator = Navigator(self.boat, sequence)
        self._memory = ObstacleMemory() if sequence else None
        self._frame_count = 0
        self._has_navigated = False

    def update(
        self,
        frame_bgr: np.ndarray,
        time_s: float,
        attitude: Sequence[float] | None = None,
        pose: Sequence[float] | None = None,
    ) -> Report:
        """Report on the next frame.

        Args:
            frame_bgr: uint8, as OpenCV reads it: BGR, BGRA or grey.
            time_s: When it was taken, in seconds on any steady clock.
            attitude: The boat's roll and pitch at that time, in degrees; positive is starboard down and bow up.
                Without it they come from the horizon, or the boat is taken to be level.
            pose: Its latitude, longitude and heading, in degrees. With them, what has left the view stays in the scan.

        Raises:
            ShorelineError: An argument is malformed, or the first frame has a shape that the boat file cannot serve.
        """
        frame = Frame(as_bgr(frame_bgr), _checked_time_s(time_s), "", captured_s=float(time_s))
        state = BoatState(
            None if attitude is None else Attitude(*_checked_angles(attitude, "attitude", Attitude._fields)),
            pose if pose is None or isinstance(pose, Pose) else Pose(*_checked_angles(pose, "pose", Pose._fields[:3])),
        )
        return self.report_on(frame, state)

    def report_on(self, frame: Frame, state: BoatState, scene: Scene | None = None) -> Report:
        """`update` for a source's frame, which may be damaged or missing. `scene` is `detector`'s, if already made."""
        report = self._blank_report(frame, state)
        if frame.bgr is None:
            return report
        scene = scene or self.detector.detect(frame.bgr)
        report = replace(report, frame_bgr=frame.bgr, scene=scene, obstacles=scene.obstacles)
        if report.status != Status.OK:
            return report
        if fault := self._health.fault(frame.bgr, frame.time_s, scene, frame.has_sensor_noise):
            return report.distrusted(fault)
        return self._navigated(report, scene)

    def _blank_report(self, frame: Frame, state: BoatState) -> Report:
        model, self._unannounced_model = self._unannounced_model, None
        report = Report(
            self._frame_count,
            frame.time_s,
            frame.captured_s,
            frame.name,
            frame.status,
            frame.reason,
            state=state,
            boat=self.boat,
            file_stem="" if frame.is_notice else frame.file_stem or f"{self._frame_count:06d}",
            backend=self.detector.backend.name,
            model=model,
        )
        self._frame_count += not frame.is_notice
        return report

    def _navigated(self, report: Report, scene: Scene) -> Report:
        try:
            obstacles, scan = self._navigator.update(scene, report.time_s, report.state.attitude)
        except ShorelineError as error:
            if not self._has_navigated:
                raise
            return report.distrusted(Fault(Status.UNREADABLE, str(error)))  # under way, this beats falling silent
        self._has_navigated = True
        report = replace(report, obstacles=obstacles, scan=scan)
        if scan and (fault := self._aim.fault(scan, report.time_s)):
            return report.distrusted(fault)
        if scan and self._memory:
            return replace(report, scan=self._memory.update(scan, report.state.pose, report.time_s))
        return report

    def close(self) -> None:
        """Free the model. Closing twice is harmless."""
        self.detector.close()

    def __enter__(self) -> "Perception":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _checked_time_s(time_s: float) -> float:
    try:
        if math.isfinite(time_s):
            return float(time_s)
    except TypeError:
        pass
    raise ShorelineError(f"time_s must be a number of seconds, not {time_s!r}")


def _checked_angles(angles_deg: Sequence[float], name: str, parts: tuple[str, ...]) -> list[float]:
    try:
        if len(angles_deg) == len(parts) and all(map(math.isfinite, angles_deg)):
            return list(map(float, angles_deg))
    except TypeError:
        pass
    raise ShorelineError(f"{name} must be ({', '.join(parts)}), or None where it is unknown, not {angles_deg!r}")
