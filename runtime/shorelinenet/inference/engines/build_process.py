"""One engine, built and gated in a process of its own, where no abort, hang or lack of memory ends the run."""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shorelinenet.core.errors import ShorelineError
from shorelinenet.inference.libraries import environment_for_python, missing_library

log = logging.getLogger(__name__)

_GATE_FRAMES = 16
_GIVE_UP_AFTER_S = 3600.0  # a build takes minutes, so one that takes this long has hung
_REMIND_EVERY_S = 60.0
_LOOK_EVERY_S = 0.2
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_STANDARD_OUTPUT, _STANDARD_ERROR = 1, 2


class Job(NamedTuple):
    onnx_path: Path
    size_wh: tuple[int, int] | None
    precision: str


class BuildFailed(ShorelineError):
    """The same job would fail again on this machine."""


def build(job: Job, cancelled: threading.Event) -> bytes:
    """A plan that has passed the parity gate on this GPU.

    Raises:
        BuildFailed: TensorRT or the gate refused it, or the process crashed or hung.
        ShorelineError: A library is missing, or the build was stopped.
    """
    with _started(job) as process:
        try:
            answer, said = _output_of(process, cancelled)
        finally:
            process.kill()
    if process.returncode:
        raise _death(process.returncode, said)
    outcome = pickle.loads(answer)
    if isinstance(outcome, ShorelineError):
        raise outcome
    plan, agreement = outcome
    log.info("the %s engine passed its check: %s", job.precision, agreement)
    return plan


def _started(job: Job) -> "subprocess.Popen[bytes]":
    size = "{}x{}".format(*job.size_wh) if job.size_wh else ""
    arguments = (job.onnx_path.absolute(), size, job.precision, _GATE_FRAMES, os.getpid())
    return subprocess.Popen(
        [sys.executable, "-c", f"import {__name__} as module; module.serve()", *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment_for_python(),
    )


def _output_of(process: "subprocess.Popen[bytes]", cancelled: threading.Event) -> tuple[bytes, bytes]:
    started_s = reminded_s = time.monotonic()
    while not cancelled.is_set():
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_LOOK_EVERY_S)
        now_s = time.monotonic()
        if now_s - started_s > _GIVE_UP_AFTER_S:
            raise BuildFailed(f"the build had not ended after {_GIVE_UP_AFTER_S / 60:.0f} minutes")
        if now_s - reminded_s > _REMIND_EVERY_S:
            log.info("the engine is still building, after %.0f min", (now_s - started_s) / 60)
            reminded_s = now_s
    raise ShorelineError("the build was stopped")


def _death(return_code: int, said: bytes) -> ShorelineError:
    if -return_code in _STOP_SIGNALS:  # Ctrl-C and systemd signal both processes
        return ShorelineError("the build was stopped")
    if return_code == -signal.SIGKILL:
        return BuildFailed("the build was killed, most likely for lack of memory")
    cause = signal.strsignal(-return_code) if return_code < 0 else f"exit code {return_code}"
    last_words = said.decode(errors="replace").strip().splitlines()[-1:]
    return BuildFailed(f"the build crashed ({': '.join([str(cause), *last_words])})")


# What follows runs in the new process.


def serve() -> None:
    """Do the job that the arguments name, and write its outcome to standard output."""
    path, size, precision, frame_count, parent_pid = sys.argv[1:]
    width, _, height = size.partition("x")
    answer = os.fdopen(os.dup(_STANDARD_OUTPUT), "wb")
    os.dup2(_STANDARD_ERROR, _STANDARD_OUTPUT)  # no library may print into the answer
    _give_way_to(int(parent_pid))
    outcome: tuple[bytes, str] | ShorelineError
    try:
        outcome = _gated_plan(Job(Path(path), (int(width), int(height)) if size else None, precision), int(frame_count))
    except ImportError as error:
        outcome = missing_library(error, "building an engine")
    except ShorelineError as error:
        outcome = BuildFailed(str(error))
    with answer:
        pickle.dump(outcome, answer)
    os._exit(0)  # ONNX Runtime is known to crash on an Orin while Python shuts down


def _give_way_to(parent_pid: int) -> None:
    """Take the processor after the run, be the first to go if memory runs out, and never outlive the run."""
    os.nice(5)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")

    def follow_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_LOOK_EVERY_S)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _gated_plan(job: Job, frame_count: int) -> tuple[bytes, str]:
    from shorelinenet.inference import parity
    from shorelinenet.inference.backends.onnx import OnnxBackend
    from shorelinenet.inference.engines import builder, graph
    from shorelinenet.inference.engines.precisions import RECIPES

    model = graph.load_float_graph(job.onnx_path, job.size_wh)
    inputs = parity.rendered_inputs(frame_count, graph.input_size_wh(model), seed=0)
    reference = parity.Reference(OnnxBackend(model.SerializeToString(), job.onnx_path, threads=1), inputs)
    recipe = RECIPES[job.precision]
    plan, agreement = builder.gated_plan(recipe.convert(model), reference, recipe.tolerance)
    return plan, str(agreement)
