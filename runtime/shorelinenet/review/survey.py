"""One pass over a trip's reports, which keeps the little that its review shows."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.status import Status
from shorelinenet.geometry.pose import Pose
from shorelinenet.trips.events import Cause, Event, EventFinder, nearest_ahead
from shorelinenet.trips.layout import Manifest, Segment, boat_of, read_manifest, segments_of
from shorelinenet.trips.records import read_records

_HALT_WITHIN_S = 8.0  # of its cause: the boat needs a few seconds to stop, and we need a few to see that it has


class Moment(NamedTuple):
    """One report, in brief."""

    time_s: float
    status: Status
    range_m: float  # of the nearest thing ahead: the scan's reach if there is none, and NaN without a scan
    pose: Pose | None
    segment: Segment
    video_ms: int | None


@dataclass
class Survey:
    name: str
    manifest: Manifest
    boat: Boat | None
    stop_range_m: float
    moments: list[Moment] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # in order of their start
    halting: set[Event] = field(default_factory=set)  # those during which the boat came to rest


def survey_trip(trip: Path, stop_range_m: float) -> Survey:
    """Read a trip's reports.

    Args:
        trip: The trip's folder.
        stop_range_m: Anything nearer than this, ahead, counts as a stop.
    """
    manifest = read_manifest(trip)
    survey = Survey(trip.resolve().name, manifest, boat_of(trip), stop_range_m)
    finder = EventFinder(stop_range_m)
    for segment in segments_of(trip):
        for record in read_records(segment):
            if not manifest.is_sequence:  # unrelated pictures have no times, so each is given a second
                record.time_s = len(survey.moments)
            nearest = nearest_ahead(record.scan)
            range_m = nearest.range_m if nearest else record.scan.max_range_m if record.scan else math.nan
            pose = record.autopilot.state().pose
            survey.moments.append(Moment(record.time_s, record.status, range_m, pose, segment, record.video_ms))
            for event in finder.add(record):
                _add_event(survey, event)
    if not survey.moments:
        raise ShorelineError(f"{trip} holds no reports: copy the whole of the trip's folder")
    return survey


def _add_event(survey: Survey, event: Event) -> None:
    """A halt is an event of its own only where nothing that the camera reported explains it."""
    if event.cause == Cause.HALT:
        causes = [other for other in survey.events if other.cause != Cause.HALT]
        latest = max(causes, key=lambda other: other.end_s, default=None)
        if latest and event.start_s - latest.end_s <= _HALT_WITHIN_S:
            survey.halting.add(latest)
            return
    survey.events.append(event)
