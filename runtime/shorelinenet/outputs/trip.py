"""The trip recorder: clean video and every report, in segments, on a thread of its own."""

import fcntl
import logging
import math
import shutil
import time
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from shorelinenet.config.saving import boat_files
from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.redaction import redact
from shorelinenet.core.status import Status
from shorelinenet.core.version import __version__
from shorelinenet.outputs.background import BackgroundOutput
from shorelinenet.outputs.kept_files import SYNC_EVERY_S, GrowingFile, check_writable
from shorelinenet.perception.report import Report
from shorelinenet.sources.base import Source
from shorelinenet.trips.events import EventFinder
from shorelinenet.trips.layout import BOAT_FILE, FORMAT, MANIFEST_FILE, Manifest, Segment, new_trip
from shorelinenet.trips.records import AutopilotRecord, parse_record
from shorelinenet.trips.retention import make_room
from shorelinenet.trips.video import VideoEncoder

log = logging.getLogger(__name__)

SEGMENT_S = 60.0
_MAX_SEGMENT_BYTES = 100_000_000
_MAX_SHARE_OF_BOUND, _MAX_SHARE_OF_DISK = 0.1, 0.01  # where there is little room, segments are small too
_LEAD_IN_S = 10.0  # an event this early in a segment keeps the segment before it too
_RETRY_AFTER_S = 5.0
# An SD card may stall for seconds. Pictures wait up to this size, and the far smaller reports for much longer.
_MAX_WAITING_BYTES = 200_000_000
_LIVE_BACKLOG_REPORTS, _FILE_BACKLOG_REPORTS = 1800, 8
_NOMINAL_FPS = 30.0


class _Entry(NamedTuple):
    record: dict[str, Any]
    frame_bgr: np.ndarray | None


class TripRecorder(BackgroundOutput[_Entry]):
    """Writes one trip, as a new folder inside `folder`. The trip begins with the first report after the start-up.

    Args:
        folder: Holds the trips.
        source: What is being recorded.
        fps: The rate that the run asks for, if any.
        keep_bytes: The most that the trips in `folder` may take. With None, none of them is ever removed.
        spared: A trip that must not be removed, because it is being replayed.
    """

    def __init__(
        self, folder: Path, source: Source, fps: float | None, keep_bytes: int | None, spared: Path | None = None
    ) -> None:
        check_writable(folder, is_folder=True)
        self.trip: Path | None = None
        self._folder, self._keep_bytes, self._spared = folder, keep_bytes, spared
        self._segment_bytes = min(
            _MAX_SEGMENT_BYTES,
            _MAX_SHARE_OF_BOUND * (keep_bytes or math.inf),
            _MAX_SHARE_OF_DISK * shutil.disk_usage(folder).total,
        )
        self._started = datetime.now().astimezone()
        self._manifest = Manifest(
            trip_format=FORMAT,
            version=__version__,
            started=self._started.isoformat(timespec="seconds"),
            source=_fit_to_keep(source.name),
            model=None,
            is_live=source.is_live,
            is_sequence=source.is_sequence(fps),
            is_synthetic=source.is_synthetic,
            fps=(fps or source.own_fps) if source.is_live else (source.own_fps or fps),
            boat_files=[],
        )
        self._first_report: Report | None = None
        self._held: list[_Entry] = []
        self._segment: _SegmentWriter | None = None
        self._segment_count = 0
        self._retry_at_s = 0.0
        self._events = EventFinder()
        self._manifest_lock = ExitStack()
        self._pictures_left_out = 0
        super().__init__(folder, source.is_live, _LIVE_BACKLOG_REPORTS if source.is_live else _FILE_BACKLOG_REPORTS)

    def _prepare(self, report: Report) -> _Entry:
        self._first_report = self._first_report or report
        record = report.to_dict() | {"autopilot": AutopilotRecord.of(report.state)}
        if not report.file_stem:
            record["notice"] = True
        frame_bgr = report.frame_bgr
        if self._is_live and frame_bgr is not None and len(self._items) * frame_bgr.nbytes > _MAX_WAITING_BYTES:
            self._pictures_left_out += 1
            frame_bgr = None
        return _Entry(record, frame_bgr)

    def _store(self, item: _Entry) -> None:
        # A service that fails as it starts, and is restarted for days, must not leave a trip each time.
        if self.trip is None and "notice" in item.record and item.record["status"] == Status.STARTING:
            self._held.append(item)
            return
        entries, self._held = [*self._held, item], []
        if time.monotonic() < self._retry_at_s:
            return
        try:
            for entry in entries:
                self._add(entry)
        except Exception:
            self._retry_at_s = time.monotonic() + _RETRY_AFTER_S
            with suppress(Exception):  # the first error is the one to report
                self._close_segment()
            raise

    def _add(self, entry: _Entry) -> None:
        if self._segment is None or not self._segment.takes(entry):
            self._close_segment()
            self._segment = self._next_segment(entry.record["time_s"])
        line = self._segment.add(entry)
        if self._events.add(parse_record(line)):
            self._segment.mark_event(entry.record["time_s"])

    def _next_segment(self, time_s: float) -> "_SegmentWriter":
        # Twice its size, since the frame that fills a segment may overfill it.
        make_room(self._folder, round(2 * self._segment_bytes), self._keep_bytes, self._spared)
        if self.trip is None or not (self.trip / MANIFEST_FILE).exists():
            self._begin_trip()
        assert self.trip
        self._segment_count += 1
        segment = Segment(self.trip, self._segment_count)
        return _SegmentWriter(segment, time_s, self._segment_bytes, self._manifest.fps or _NOMINAL_FPS)

    def _begin_trip(self) -> None:
        assert self._first_report
        boat, model = self._first_report.boat, self._first_report.model
        files = boat_files(boat, BOAT_FILE) if boat else {}
        self._manifest.boat_files = list(files)
        self._manifest.model = model._replace(name=_fit_to_keep(model.name))._asdict() if model else None
        files[MANIFEST_FILE] = msgspec.json.format(msgspec.json.encode(self._manifest)) + b"\n"
        if self.trip is None or not self.trip.is_dir():
            self.trip = new_trip(self._folder, self._started)
        for name, data in files.items():
            with replacing(self.trip / name) as scratch:
                scratch.write_bytes(data)
        # Tells any recorder that shares the folder to leave this trip's newest segment alone.
        fcntl.flock(self._manifest_lock.enter_context((self.trip / MANIFEST_FILE).open("rb")), fcntl.LOCK_EX)
        log.info("recording to %s", self.trip)

    def _close_segment(self) -> None:
        segment, self._segment = self._segment, None
        if segment:
            segment.close()

    def _finish(self) -> None:
        with self._manifest_lock:
            self._close_segment()
        if self._pictures_left_out:
            log.warning("%s was too slow for %d pictures; their reports are kept", self.trip, self._pictures_left_out)


class _SegmentWriter:
    def __init__(self, segment: Segment, start_s: float, max_bytes: float, fps: float) -> None:
        self._segment, self._start_s, self._max_bytes, self._fps = segment, start_s, max_bytes, fps
        self._reports = GrowingFile(segment.reports)
        self._video: VideoEncoder | None = None
        self._size_bytes = 0
        self._sync_at_s = 0.0

    def takes(self, entry: _Entry) -> bool:
        """A video holds one size of picture, so a camera that changes its size begins a new segment."""
        if self._video and entry.frame_bgr is not None and entry.frame_bgr.shape[1::-1] != self._video.size_wh:
            return False
        video_bytes = self._video.size_bytes if self._video else 0
        return entry.record["time_s"] - self._start_s < SEGMENT_S and self._size_bytes + video_bytes < self._max_bytes

    def add(self, entry: _Entry) -> bytes:
        """Write the picture and the record, and return the record's line."""
        record, frame_bgr = entry
        if frame_bgr is not None:
            height, width = frame_bgr.shape[:2]
            self._video = self._video or VideoEncoder(self._segment.video, (width, height), self._fps)
            record["video_ms"] = self._video.add(frame_bgr, record["time_s"] - self._start_s)
        for key in record.keys() & {"source", "reason"}:
            record[key] = _fit_to_keep(record[key])
        if "model" in record:
            record["model"]["name"] = _fit_to_keep(record["model"]["name"])
        line = msgspec.json.encode(record, enc_hook=lambda numpy_number: numpy_number.item()) + b"\n"
        self._reports.append(line)
        self._size_bytes += len(line)
        if self._video and time.monotonic() >= self._sync_at_s:
            self._video.sync()
            self._sync_at_s = time.monotonic() + SYNC_EVERY_S
        return line

    def mark_event(self, time_s: float) -> None:
        self._segment.event_mark.touch()
        before = Segment(self._segment.trip, self._segment.number - 1)
        if time_s - self._start_s < _LEAD_IN_S and before.reports.exists():
            before.event_mark.touch()

    def close(self) -> None:
        with closing(self._reports):
            if self._video:
                self._video.close()


def _fit_to_keep(text: str) -> str:
    """Without passwords, and in valid Unicode, which a file's name need not be."""
    return redact(text).encode(errors="replace").decode()
