"""Whether the newest report may still be steered by."""

import time
from typing import NamedTuple

import numpy as np

from shorelinenet.core.status import OK, STALE, STARTING
from shorelinenet.perception.report import Report

# Counted from the capture. With the wait for the next message, the autopilot knows within half a second.
STALE_AFTER_S = 0.45


class Verdict(NamedTuple):
    status: str
    reason: str = ""


def judge(report: Report | None, needs_scan: bool = True) -> Verdict:
    if report is None:
        return Verdict(STARTING, "no frame yet")
    if report.status != OK:
        return Verdict(report.status, report.reason)
    if time.monotonic() - report.captured_s > STALE_AFTER_S:
        return Verdict(STALE, "no fresh result")
    if needs_scan and report.scan is None:
        return Verdict(STARTING, "confirming obstacles")
    if report.scan is not None and np.isnan(report.scan.ranges_m).all():
        return Verdict("misaimed", "check pitch_deg")
    return Verdict(OK)
