"""What tests of several layers share."""

import shutil
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from rig.processes import wait_for
from shorelinenet import Detector
from shorelinenet.navigation.navigator import Navigator
from shorelinenet.outputs.base import Output
from shorelinenet.perception.report import Report
from shorelinenet.runner.loop import run_loop

ROOT = Path(__file__).parents[1]


def at(scan, bearing_deg):
    return scan.ranges_m[scan.bearings_deg == bearing_deg].item()


def report_of(scan, captured_s, status="ok", reason="", scene=None):
    return Report(0, 0.0, captured_s, "test", status, reason, scene=scene, scan=scan)


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)} on PATH")


class Recorder(Output):
    """A test double that keeps each report, and when it came."""

    def __init__(self):
        self.reports = []

    def write(self, report):
        self.reports.append((time.monotonic(), report))

    def close(self):
        pass

    def next_with(self, wanted, since_s=None):
        """The first report from now on that `wanted` accepts, and how long it took."""
        since_s = since_s or time.monotonic()
        at_s, report = wait_for(lambda: next(((t, r) for t, r in self.reports if t >= since_s and wanted(r)), None))
        return report, at_s - since_s

    def next_status(self, status):
        return self.next_with(lambda report: report.status == status)[0]


@contextmanager
def looping(source, open_detector=lambda: Detector(threads=1), outputs=(), **options):
    """The real loop, on a thread, for as long as the block lasts."""
    recorder, done = Recorder(), threading.Event()
    arguments = source, open_detector, Navigator(None, True, None), [recorder, *outputs]
    thread = threading.Thread(target=run_loop, args=arguments, kwargs={"is_done": lambda _: done.is_set(), **options})
    with source:
        thread.start()
        try:
            yield recorder
        finally:
            done.set()
            thread.join()
