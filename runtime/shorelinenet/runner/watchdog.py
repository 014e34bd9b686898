"""Speaks for a live run while its work is held up, and ends a run whose inference has hung."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, TypeVar

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.limits import NOTICE_EVERY_S
from shorelinenet.core.status import Fault, Status
from shorelinenet.perception.report import Report

_Result = TypeVar("_Result")

GIVE_UP_AFTER_S = 10.0  # far beyond any backend's first frame, and short enough for a drifting boat
_SUSPECT_AFTER_S = 1.0
_LOOK_EVERY_S = 0.1
_FINISH_WITHIN_S = 2.0
_NOT_ANSWERING = Fault(Status.STALE, "inference is not answering")


class Watchdog:
    """Runs jobs on a thread of its own, which may hang for good, and yields notices until they are done.

    Args:
        starting: The notice for as long as the model loads.
        max_age_s: A user who allows results this late also allows inference this slow.
    """

    def __init__(self, starting: Report, max_age_s: float | None) -> None:
        self._newest = starting
        self._suspect_after_s = max(_SUSPECT_AFTER_S, max_age_s or 0)
        self._inferring_since_s = math.inf
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        # A daemon, where an executor's thread would keep the process from ending.
        threading.Thread(target=self._work, name="perception", daemon=True).start()

    def while_loading(self, load: Callable[[], _Result]) -> Generator[Report, None, _Result]:
        """Yields the starting notice every second, and returns what `load` does. An engine may take minutes."""
        job, starting = self._submit(load), self._newest
        yield starting
        while not wait([job], NOTICE_EVERY_S).done:
            yield self._told(starting.followed_by(Fault(starting.status, starting.reason), time.monotonic()))
        return job.result()

    def reports(self, next_report: Callable[[], Report | None]) -> Iterator[Report]:
        """What `next_report` gives until that is None, with a notice whenever the newest report grows old."""
        while True:
            job = self._submit(next_report)
            while not wait([job], min(_LOOK_EVERY_S, max(self._newest.expires_s - time.monotonic(), 0))).done:
                if notice := self._overdue_notice(time.monotonic()):
                    yield self._told(notice)
            if (report := job.result()) is None:
                return
            yield self._told(report)

    @contextmanager
    def inferring(self) -> Iterator[None]:
        """Marks the part of a job that must not take long."""
        self._inferring_since_s = time.monotonic()
        try:
            yield
        finally:
            self._inferring_since_s = math.inf

    def finish_with(self, clean_up: Callable[[], None]) -> None:
        """Run `clean_up` after the present job, unless that has hung."""
        wait([self._submit(clean_up)], _FINISH_WITHIN_S)

    def close(self) -> None:
        self._jobs.put(None)

    def _overdue_notice(self, now_s: float) -> Report | None:
        newest, inferring_s = self._newest, now_s - self._inferring_since_s
        if inferring_s > max(GIVE_UP_AFTER_S, 2 * self._suspect_after_s):
            # Nothing can stop a thread inside a driver. A new process is the only cure, and the service starts one.
            raise ShorelineError(f"inference has not answered for {inferring_s:.0f} s: start the program again")
        if inferring_s > self._suspect_after_s:
            is_due = newest.reason != _NOT_ANSWERING.reason or now_s - newest.captured_s >= NOTICE_EVERY_S
            return newest.followed_by(_NOT_ANSWERING, now_s) if is_due else None
        return newest.as_of(now_s) if now_s >= newest.expires_s else None

    def _told(self, report: Report) -> Report:
        if report.time_s < self._newest.time_s:  # a late frame dates from before the notice that stood in for it
            report = replace(report, time_s=self._newest.time_s)
        self._newest = report
        return report

    def _submit(self, job: Callable[[], _Result]) -> "Future[_Result]":
        future: Future[_Result] = Future()
        self._jobs.put((job, future))
        return future

    def _work(self) -> None:
        for job, future in iter(self._jobs.get, None):
            try:
                future.set_result(job())
            except BaseException as error:  # it is raised again in the caller's thread
                future.set_exception(error)
