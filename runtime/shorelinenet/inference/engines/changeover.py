"""Seeing on the CPU while an engine builds."""

import logging
import threading
from collections.abc import Callable

import numpy as np

from shorelinenet.inference.backends.base import Backend
from shorelinenet.scene.margins import Margins

log = logging.getLogger(__name__)


def log_gpu_failure(error: Exception) -> None:
    log.error("TENSORRT FAILED, SO THE MODEL RUNS ON THE CPU: %s", error)


class Changeover(Backend):
    """Is `stand_in` until `build` has returned a backend, and from then on that one, with its name and input size.

    Args:
        stand_in: Runs the model meanwhile.
        build: Runs on a thread of its own, and ends soon after the event that it is given is set.
        is_required: If the build fails, the next frame raises its error. Otherwise the stand-in stays for good.
    """

    def __init__(
        self, stand_in: Backend, build: Callable[[threading.Event], Backend], is_required: bool = False
    ) -> None:
        self._stand_in, self._is_required = stand_in, is_required
        self._failure: Exception | None = None
        self._become(stand_in)
        self._closing = threading.Event()
        self._builder = threading.Thread(target=self._change_over, args=(build,), name="engine", daemon=True)
        self._builder.start()

    def infer(self, rgb: np.ndarray) -> np.ndarray:
        return self._backend_for(rgb).infer(rgb)

    def margins(self, rgb: np.ndarray) -> Margins:
        return self._backend_for(rgb).margins(rgb)

    def close(self) -> None:
        if self._builder.is_alive():
            log.warning("the run ended before its engine was built: shoreline-check builds it and waits")
        self._closing.set()
        self._builder.join()
        for backend in {self._stand_in, self._current}:
            backend.close()

    def _backend_for(self, rgb: np.ndarray) -> Backend:
        """A frame that was resized just before the change still goes to the stand-in."""
        if self._failure:
            raise self._failure
        current = self._current
        return current if rgb.shape[1::-1] == current.input_size_wh else self._stand_in

    def _change_over(self, build: Callable[[threading.Event], Backend]) -> None:
        try:
            engine = build(self._closing)
            width, height = engine.input_size_wh
            engine.infer(np.zeros((height, width, 3), np.uint8))  # a slow first run would make a frame stale
        except Exception as error:  # whatever stops the GPU, a slower boat is better than a blind one
            if self._is_required:
                self._failure = error
            elif not self._closing.is_set():
                log_gpu_failure(error)
            return
        self._become(engine)
        log.info("backend: %s (%s), now that its engine is built", self.name, self.detail)

    def _become(self, backend: Backend) -> None:
        self._current = backend  # first, so that it is there for any frame of its size
        self.name, self.detail, self.input_size_wh = backend.name, backend.detail, backend.input_size_wh
