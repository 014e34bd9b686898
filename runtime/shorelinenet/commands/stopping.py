"""How a run ends: gently on a signal, and by force if Python itself has hung."""

import faulthandler
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_FROZEN_FOR_S = 20.0  # twice the watchdog's patience, so that its gentle end comes first where it can
_STANDARD_ERROR = 2


class StopSignals:
    """The first SIGINT, SIGTERM or SIGHUP raises KeyboardInterrupt. None disturbs the closing of files."""

    def __init__(self) -> None:
        self.received = 0
        self.is_closing = False

    def _handle(self, number: int, _: object) -> None:
        if not self.is_closing:
            self.received, self.is_closing = number, True
            raise KeyboardInterrupt

    @contextmanager
    def installed(self) -> Iterator[None]:
        with ExitStack() as restore:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                    restore.callback(signal.signal, number, signal.signal(number, self._handle))
            yield


@contextmanager
def ending_if_frozen() -> Iterator[None]:
    """End the process if no thread runs for a long while, so that the service can start it again.

    A driver that hangs while it holds the interpreter's lock silences the watchdog too. This timer needs no lock.
    """
    done = threading.Event()

    def keep_postponing() -> None:
        while not done.is_set():
            faulthandler.dump_traceback_later(_FROZEN_FOR_S, exit=True, file=_STANDARD_ERROR)
            done.wait(1)
        faulthandler.cancel_dump_traceback_later()

    thread = threading.Thread(target=keep_postponing, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
