"""What tests of several layers share."""

import shutil
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from rig.processes import wait_for
from shorelinenet import Status
from shorelinenet.inference.backends.base import Backend
from shorelinenet.inference.choice import open_backend
from shorelinenet.perception.report import Report
from shorelinenet.runner.loop import RunSettings, reports_from

ROOT = Path(__file__).parents[1]


def at(scan, bearing_deg):
    return scan.ranges_m[scan.bearings_deg == bearing_deg].item()


def report_of(scan, captured_s, status="ok", reason="", scene=None):
    scan = scan if status == "ok" else None
    return Report(
        0, 0.0, captured_s, "test", Status(status), reason, scene=scene, scan=scan, expires_s=captured_s + 0.45
    )


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)} on PATH")


class Recorder:
    """Keeps each report, and when it came."""

    def __init__(self):
        self.reports = []

    def write(self, report):
        self.reports.append((time.monotonic(), report))

    def next_with(self, wanted, since_s=None):
        """The first report from now on that `wanted` accepts, and how long it took."""
        since_s = since_s or time.monotonic()
        at_s, report = wait_for(lambda: next(((t, r) for t, r in self.reports if t >= since_s and wanted(r)), None))
        return report, at_s - since_s

    def next_status(self, status):
        return self.next_with(lambda report: report.status == status)[0]


class HeldBackend(Backend):
    """A test double: the real backend, which calls `hold` before each frame."""

    name = "held"

    def __init__(self, hold):
        self.hold, self._real = hold, open_backend(threads=1)
        self.input_size_wh = self._real.input_size_wh

    def infer(self, rgb):
        self.hold()
        return self._real.infer(rgb)


@contextmanager
def looping(source, outputs=(), **settings):
    """The real loop, on a thread, for as long as the block lasts."""
    recorder, done = Recorder(), threading.Event()

    def deliver():
        with closing(reports_from(source, RunSettings(threads=1, **settings))) as reports:
            for report in reports:
                for output in (*outputs, recorder):
                    output.write(report)
                if done.is_set():
                    break

    thread = threading.Thread(target=deliver)
    with source:
        thread.start()
        try:
            yield recorder
        finally:
            done.set()
            source.close()
            thread.join()
