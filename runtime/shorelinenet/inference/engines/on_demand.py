"""TensorRT from an ONNX file: built on the first start, cached for the next. A failed build is remembered too."""

import hashlib
import logging
import threading
from pathlib import Path

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.version import __version__
from shorelinenet.inference.backends.tensorrt import TensorRTBackend, platform_name
from shorelinenet.inference.engines import build_process, cache
from shorelinenet.inference.engines.build_process import BuildFailed, Job

log = logging.getLogger(__name__)


class EngineOnDemand:
    """The engine for one ONNX file on this GPU.

    Args:
        onnx_path: A float, fp16 or Q/DQ export.
        size_wh: The engine's input size; by default, the file's.
        precision: By default, the file's. Where int8 fails, fp16 stands in.
    """

    def __init__(self, onnx_path: Path, size_wh: tuple[int, int] | None = None, precision: str | None = None) -> None:
        if precision is None:
            from shorelinenet.inference.engines.precisions import stored_precision  # ONNX is slow to import

            precision = stored_precision(onnx_path)
        precisions = ("int8", "fp16") if precision == "int8" else (precision,)
        self._jobs = [Job(onnx_path, size_wh, each) for each in precisions]
        self._platform = platform_name()
        self._key = hashlib.sha256(onnx_path.read_bytes()).hexdigest(), size_wh, self._platform, __version__

    def cached(self) -> TensorRTBackend | None:
        """The engine, or None if it has yet to be built. Raises ShorelineError if every build has failed before."""
        failures = {job: self._earlier_failure(job) for job in self._jobs}
        usable = [job for job, failure in failures.items() if not failure]
        if not usable:
            raise ShorelineError("; ".join(failures.values()))
        for failure in filter(None, failures.values()):
            log.warning("%s", failure)
        return self._load(usable[0])

    def build(self, cancelled: threading.Event | None = None) -> TensorRTBackend:
        """Takes minutes, unless another thread sets `cancelled`. Raises ShorelineError if no precision passes."""
        failures = []
        for job in self._jobs:
            if failure := self._earlier_failure(job):
                failures.append(failure)
                continue
            try:
                return self._load(job) or self._build(job, cancelled or threading.Event())
            except BuildFailed as error:
                cache.write(self._path(job, ".failed"), str(error).encode())
                failures.append(self._failure(job, str(error)))
                if job != self._jobs[-1]:
                    log.warning("%s", failures[-1])
        raise ShorelineError("; ".join(failures))

    def _build(self, job: Job, cancelled: threading.Event) -> TensorRTBackend:
        log.info("building the %s engine for %s, which takes some minutes", job.precision, self._platform)
        plan, path = build_process.build(job, cancelled), self._path(job, ".plan")
        cache.write(path, plan)
        return TensorRTBackend(plan, path, job.precision)

    def _load(self, job: Job) -> TensorRTBackend | None:
        path = self._path(job, ".plan")
        if plan := cache.read(path):
            try:
                return TensorRTBackend(plan, path, job.precision)
            except ShorelineError:
                log.warning("the cached engine %s does not load, so it is built again", path)
        return None

    def _earlier_failure(self, job: Job) -> str:
        reason = cache.read(self._path(job, ".failed")).decode()
        return reason and self._failure(job, reason)

    def _failure(self, job: Job, reason: str) -> str:
        return f"there is no {job.precision} engine: {reason} (to try again, delete {self._path(job, '.failed')})"

    def _path(self, job: Job, suffix: str) -> Path:
        return cache.path_for(*self._key, job.precision, suffix=suffix)
