"""The parts of a report's JSON record."""

from typing import Any

import numpy as np

from shorelinenet.geometry.attitude import Attitude
from shorelinenet.navigation.scan import Scan
from shorelinenet.scene.extraction import Obstacle


def obstacle_record(obstacle: Obstacle, has_ranges: bool) -> dict[str, Any]:
    record: dict[str, Any] = {"box_xyxy": list(obstacle.box_xyxy), "score": round(obstacle.score, 3)}
    record["colour"] = obstacle.colour
    if obstacle.id is not None:
        record["id"] = obstacle.id
    if has_ranges:
        for key, value in (("bearing_deg", obstacle.bearing_deg), ("range_m", obstacle.range_m)):
            record[key] = None if value is None else round(value, 2)
    return record


def attitude_record(scan: Scan | None, given: Attitude | None) -> dict[str, Any] | None:
    """The attitude that the scan rests on; without a scan, the one that came with the frame."""
    attitude, source = (scan.attitude, scan.attitude_source) if scan else (given, "autopilot")
    if attitude is None:
        return None
    return {"roll_deg": round(attitude.roll_deg, 2), "pitch_deg": round(attitude.pitch_deg, 2), "source": source}


def scan_record(scan: Scan) -> dict[str, Any]:
    seen = ~np.isnan(scan.ranges_m)
    max_range_m = round(float(scan.max_range_m), 2)

    def listed(ranges_m: np.ndarray) -> list[float]:
        return ranges_m[seen].astype(float).round(2).clip(0, max_range_m).tolist()

    record = {
        "max_range_m": max_range_m,
        "bearings_deg": scan.bearings_deg[seen].astype(float).round(2).tolist(),
        "ranges_m": listed(scan.ranges_m),
    }
    if scan.attitude_source == "assumed":
        record["at_least_m"], record["at_most_m"] = map(listed, scan.bounds_m())
    return record
