"""One JSON object a line."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from shorelinenet.navigation.scan import Scan
from shorelinenet.outputs.background import BackgroundOutput
from shorelinenet.outputs.kept_files import GrowingFile, check_writable
from shorelinenet.perception.report import Report
from shorelinenet.scene.extraction import Obstacle

_LIVE_BACKLOG_LINES, _FILE_BACKLOG_LINES = 300, 3000


def as_record(report: Report, has_ranges: bool) -> dict[str, Any]:
    width, height = report.scene.size_wh if report.scene else (None, None)
    record = {
        "frame": report.frame_number,
        "time_s": round(report.time_s, 4),
        "source": report.source,
        "status": report.status,
        **({"reason": report.reason} if report.reason else {}),
        **({"synthetic": True} if report.synthetic else {}),
        "width": width,
        "height": height,
        "latency_ms": round(report.latency_ms, 1),
        "shoreline": report.scene.shoreline.round(1).tolist() if report.scene else [],
        "obstacles": [_obstacle(obstacle, has_ranges) for obstacle in report.obstacles],
    }
    if has_ranges:
        record["scan"] = _scan(report.scan) if report.scan else None
    return record


def _obstacle(obstacle: Obstacle, has_ranges: bool) -> dict[str, Any]:
    record: dict[str, Any] = {"box_xyxy": obstacle.box_xyxy, "score": round(obstacle.score, 3)}
    if obstacle.id is not None:
        record["id"] = obstacle.id
    if has_ranges:
        for key, value in (("bearing_deg", obstacle.bearing_deg), ("range_m", obstacle.range_m)):
            record[key] = None if value is None else round(value, 2)
    return record


def _scan(scan: Scan) -> dict[str, Any]:
    seen = ~np.isnan(scan.ranges_m)
    max_range_m = round(float(scan.max_range_m), 2)
    return {
        "max_range_m": max_range_m,
        "bearings_deg": scan.bearings_deg[seen].astype(float).round(2).tolist(),
        "ranges_m": scan.ranges_m[seen].astype(float).round(2).clip(0, max_range_m).tolist(),
    }


class JsonlOutput(BackgroundOutput[bytes]):
    """With no path, it writes to standard output."""

    def __init__(self, path: Path | None, is_live: bool, has_ranges: bool) -> None:
        if path:
            check_writable(path, is_folder=False)
        if not path or path.is_fifo():
            self.finish_timeout_s = 0.5  # its reader may never read again
        self._path, self._has_ranges = path, has_ranges
        self._file: GrowingFile | None = None
        super().__init__(path or "standard output", is_live, _LIVE_BACKLOG_LINES if is_live else _FILE_BACKLOG_LINES)

    def _prepare(self, report: Report) -> bytes | None:
        if not (self._is_live or report.file_stem):
            return None
        record = as_record(report, self._has_ranges)
        if self._is_live:
            record["unix_time_s"] = round(time.time() - (time.monotonic() - report.captured_s), 3)
            record["dropped"] = report.dropped
        return f"{json.dumps(record)}\n".encode()

    def _store(self, item: bytes) -> None:
        self._file = self._file or GrowingFile(self._path)
        self._file.append(item)

    def _finish(self) -> None:
        if self._file:
            self._file.close()
