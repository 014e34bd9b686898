"""Writing on a thread of its own, so that a slow or full disk or pipe never stalls perception."""

import logging
import threading
from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from shorelinenet.outputs.base import Output
from shorelinenet.perception.report import Report

log = logging.getLogger(__name__)

_Item = TypeVar("_Item")
_DRAIN_S = 2.0


class BackgroundOutput(Output, Generic[_Item]):
    """When `backlog` items wait, a live source loses the oldest, and a file waits for room."""

    finish_timeout_s = 20.0

    def __init__(self, label: object, is_live: bool, backlog: int) -> None:
        self._label, self._is_live, self._backlog = label, is_live, backlog
        self._items: deque[_Item] = deque()
        self._changed = threading.Condition()
        self._is_closing = False
        self._skipped = 0
        self._finished = threading.Event()  # a Thread.join that Ctrl-C interrupts cannot be repeated
        threading.Thread(target=self._work, name=type(self).__name__, daemon=True).start()

    @abstractmethod
    def _prepare(self, report: Report) -> _Item | None:
        """On the caller's thread: the least that `_store` needs, or None to pass the report over."""

    @abstractmethod
    def _store(self, item: _Item) -> None: ...

    def _finish(self) -> None:
        pass

    def write(self, report: Report) -> None:
        if self.has_ended or (item := self._prepare(report)) is None:
            return
        with self._changed:
            self._changed.wait_for(lambda: self._is_live or len(self._items) < self._backlog)
            if len(self._items) >= self._backlog:
                self._items.popleft()
                self._skipped += 1
            self._items.append(item)
            self._changed.notify_all()

    def _work(self) -> None:
        has_warned = False
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._is_closing)
                if not self._items:
                    break
                item = self._items.popleft()
                self._changed.notify_all()
            if self._skipped and not has_warned:
                has_warned = True
                log.warning("%s cannot keep up, and is missing frames", self._label)
            if not self.has_ended:
                self._attempt(self._store, item)
        self._attempt(self._finish)
        self._finished.set()

    def _attempt(self, step: Callable[..., None], *arguments: _Item) -> None:
        try:
            step(*arguments)
        except Exception as error:  # whatever it is, the boat must go on seeing
            if not self.has_failed:
                log.error("cannot write %s: %s", self._label, getattr(error, "strerror", None) or error)
            self.has_failed = True
            # A live run keeps trying, since room may be made. A file's output with holes in it would mislead.
            self.has_ended |= not self._is_live or isinstance(error, BrokenPipeError)

    def _drain(self, timeout_s: float | None) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._items, timeout_s)

    def flush(self) -> None:
        if not self._is_live:
            self._drain(None)
            self._finished.wait()

    def close(self) -> None:
        self._drain(_DRAIN_S)
        with self._changed:
            self._skipped += len(self._items)
            self._items.clear()
        self._finished.wait(self.finish_timeout_s)
        if self._skipped:
            log.warning("%s was too slow for %d frames", self._label, self._skipped)
