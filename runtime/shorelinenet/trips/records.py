"""A segment's reports: each line is the frame's JSON record, with the autopilot's state and the picture's stamp."""

import logging
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from shorelinenet.core.status import Status
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.pose import BoatState, Pose
from shorelinenet.trips.layout import Segment

log = logging.getLogger(__name__)


class AutopilotRecord(Struct, omit_defaults=True):
    """What the autopilot said about a frame's moment, unrounded, so that a replay is given the very same."""

    roll_deg: float | None = None
    pitch_deg: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    heading_deg: float | None = None
    accuracy_m: float | None = None
    mode: str | None = None
    armed: bool | None = None

    @classmethod
    def of(cls, state: BoatState) -> "AutopilotRecord":
        parts = (part._asdict() for part in (state.attitude, state.pose) if part)
        numbers = {name: float(value) for part in parts for name, value in part.items()}
        return cls(**numbers, mode=state.mode, armed=state.armed)

    def state(self) -> BoatState:
        lean: Any = self.roll_deg, self.pitch_deg
        place: Any = self.latitude_deg, self.longitude_deg, self.heading_deg, self.accuracy_m
        attitude, pose = None if None in lean else Attitude(*lean), None if None in place else Pose(*place)
        return BoatState(attitude, pose, self.mode, self.armed)


class ScanRecord(Struct):
    max_range_m: float
    bearings_deg: list[float]
    ranges_m: list[float]


class ObstacleRecord(Struct):
    box_xyxy: tuple[float, float, float, float]


class AttitudeRecord(Struct):
    roll_deg: float
    pitch_deg: float


class Record(Struct):
    """The parts of a line that replay and review use."""

    time_s: float
    status: Status
    reason: str = ""
    width: int | None = None  # None if the source gave no picture
    height: int | None = None
    shoreline: msgspec.Raw = msgspec.Raw(b"[]")  # most of the line, and so parsed only where it is drawn
    obstacles: tuple[ObstacleRecord, ...] = ()
    attitude: AttitudeRecord | None = None  # what the scan rests on
    scan: ScanRecord | None = None
    unix_time_s: float | None = None
    autopilot: AutopilotRecord = msgspec.field(default_factory=AutopilotRecord)
    notice: bool = False  # it stands for no frame
    video_ms: int | None = None  # the picture's stamp in the segment's video; None if it is not there


parse_record = msgspec.json.Decoder(Record).decode


def read_records(segment: Segment) -> Iterator[Record]:
    """The segment's records, but for those that a cut in power has spoiled."""
    damaged = 0
    try:
        with segment.reports.open("rb") as lines:
            for line in lines:
                try:
                    yield parse_record(line)
                except (msgspec.DecodeError, UnicodeError):
                    damaged += line.endswith(b"\n")  # a last line that was cut short is no surprise
    except FileNotFoundError:
        log.warning("%s is missing, so that part of the trip is left out", segment.reports)
    if damaged:
        log.warning("%s: %d damaged lines are left out", segment.reports, damaged)
