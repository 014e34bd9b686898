"""A recorded trip, played again with its own times and the autopilot's word."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.core.limits import check_frame_size
from shorelinenet.core.status import Fault, Status
from shorelinenet.geometry.pose import BoatState
from shorelinenet.perception.fixed_things import FIXED_THING
from shorelinenet.sources.files import FiniteSource
from shorelinenet.trips.layout import Segment, boat_of, read_manifest, segments_of
from shorelinenet.trips.records import Record, read_records
from shorelinenet.trips.video import read_pictures

log = logging.getLogger(__name__)

# What was so of the camera's own pixels is taken from the record: compression smooths away the noise and the damage
# by which it was known. All else that a picture shows is judged again, by the replay's model and boat file.
_AS_RECORDED = {Status.UNREADABLE, Status.FROZEN, Status.DARK, Status.BLOWN_OUT, Status.COVERED}
_LOST_AT_THE_END_S = 2.0  # by a kill or a cut in power, which is no damage


@dataclass(frozen=True, eq=False)
class _RecordedFrame(Frame):
    state: BoatState = field(default_factory=BoatState)


class Trip(FiniteSource):
    """The folder that `--record` wrote for one run."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.resolve().name)
        self._path = path
        self._manifest = read_manifest(path)
        self._segments = segments_of(path)
        if not self._segments:
            raise ShorelineError(f"{path} holds no segments: copy the whole of the trip's folder")
        self.is_synthetic = self._manifest.is_synthetic
        self.own_fps = self._manifest.fps
        self._not_recorded = 0

    @cached_property
    def boat(self) -> Boat | None:  # type: ignore[override]  # read late, so that --boat can stand in for a bad one
        return boat_of(self._path)

    def is_sequence(self, fps: float | None) -> bool:
        return self._manifest.is_sequence

    def state_for(self, frame: Frame) -> BoatState:
        assert isinstance(frame, _RecordedFrame)
        return frame.state

    def _decode(self, fps: float | None) -> Iterator[Frame]:
        for segment in self._segments:
            yield from self._frames_of(segment)
        if self._not_recorded:
            log.warning("%s has reports without a picture, which are left out: %d", self.name, self._not_recorded)

    def _frames_of(self, segment: Segment) -> Iterator[Frame]:
        records = list(read_records(segment))
        stamps_ms = [record.video_ms for record in records if record.video_ms is not None]
        pictures = read_pictures(segment.video, stamps_ms, set(stamps_ms))
        stamp_ms, picture = next(pictures, (None, None))
        for record in records:
            state = record.autopilot.state()
            frame = _RecordedFrame(None, record.time_s, self.name, record.status, record.reason, state=state)
            if record.width is None:
                yield replace(frame, is_notice=record.notice)
            elif picture is not None and record.video_ms == stamp_ms:
                yield _with_picture(frame, self._at_full_size(picture, record))
                stamp_ms, picture = next(pictures, (None, None))
            elif record.video_ms is None or (picture is None and _is_at_the_end(record, records)):
                self._not_recorded += 1
            else:
                yield replace(frame, status=Status.UNREADABLE, reason=f"{segment.video.name} is damaged or missing")

    def _at_full_size(self, picture: np.ndarray, record: Record) -> np.ndarray:
        """Very large and odd-sized frames are stored at another size."""
        size_wh = record.width or 1, record.height or 1
        check_frame_size(*size_wh, f"a frame of {self.name}")
        return picture if picture.shape[1::-1] == size_wh else cv2.resize(picture, size_wh)


def _with_picture(frame: Frame, picture: np.ndarray) -> Frame:
    frame = replace(frame, bgr=picture, has_sensor_noise=False)
    # A fixed thing is judged again, since the replay may have a hull mask for it.
    if frame.status in _AS_RECORDED and frame.reason != FIXED_THING.reason:
        return frame
    lateness = Fault(frame.status, frame.reason) if frame.status == Status.STALE else None
    return replace(frame, status=Status.OK, reason="", lateness=lateness)


def _is_at_the_end(record: Record, records: list[Record]) -> bool:
    return records[-1].time_s - record.time_s < _LOST_AT_THE_END_S
