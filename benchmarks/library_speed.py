"""A user's plain loop over frames, in a fresh process for each figure."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from benchmarks import footage
from rig.known_sea import BOAT
from shorelinenet import Detector, Perception

HEADER = "What", "Frames", "ms a frame", "Times the paper's speed", "Page faults a frame", "Note"
ROUNDS = 3
_WARM_UP_FRAMES = 5
_FPS = 10  # of the sequence, as Perception is told
_HD, _UHD = (1280, 720), (3840, 2160)

_Frames = Callable[[], Iterator[np.ndarray]]
_Result = TypeVar("_Result")


class Timing(NamedTuple):
    ms: float
    page_faults: float
    note: str


def rows(model: Path | None, paper: Path) -> Iterator[list[object]]:
    if not paper.exists():
        _in_fresh_process(partial(_convert_paper, paper))
    name, sequence = footage.SEQUENCE_NAME, partial(footage.sequence, _HD)
    with_mask = "`detect` and `scene.mask`"
    bare, whole = ("`detect`", f"{name}, 1280x720"), ("`Perception.update`, with a boat", f"{name}, 1280x720")
    jobs = {
        ("The paper's network alone", "224x224"): partial(_time_network, paper),
        ("Our network alone", "its input size"): partial(_time_network, model),
        (with_mask, f"{name}, 1280x720"): partial(_time_detect, model, sequence, True),
        bare: partial(_time_detect, model, sequence, False),
        whole: partial(_time_perception, model, sequence),
        (with_mask, f"{name}, 3840x2160"): partial(_time_detect, model, partial(footage.sequence, _UHD, 20), True),
        (with_mask, "buoy field, 1280x720"): partial(_time_detect, model, partial(footage.buoy_field, _HD), True),
    }
    if footage.DATA:
        jobs[with_mask, "coast, 1280x720"] = partial(_time_detect, model, partial(footage.coast, _HD), True)
    # The jobs take turns, so that a drift in the machine's speed hits all alike.
    rounds = [{labels: _in_fresh_process(job) for labels, job in jobs.items()} for _ in range(ROUNDS)]
    timings = {labels: sorted(each[labels] for each in rounds)[ROUNDS // 2] for labels in jobs}
    paper_ms = next(iter(timings.values())).ms
    against_detect = f"{median(each[whole].ms / each[bare].ms for each in rounds):.2f} times `detect`; "
    for labels, (ms, page_faults, note) in timings.items():
        yield [*labels, ms, paper_ms / ms, round(page_faults), against_detect + note if labels == whole else note]


def _in_fresh_process(job: Callable[[], _Result]) -> _Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), cv2.setNumThreads, (1,)) as pool:
        return pool.submit(job).result()


def _convert_paper(path: Path) -> None:
    from shorelinenet_export.unchecked import convert
    from shorelinenet_train.models import mobilenet, networks

    network = networks.build("paper", dropout=False)
    mobilenet.load_imagenet_weights(network)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(convert(network)["model.tflite"])


def _timed(step: Callable[[np.ndarray], object], frames: list[np.ndarray]) -> tuple[float, float]:
    """The mean CPU time in ms, and the mean page faults, of each frame after the first few."""
    for frame in frames[:_WARM_UP_FRAMES]:
        step(frame)
    faults, began_s = resource.getrusage(resource.RUSAGE_SELF).ru_minflt, time.process_time()
    for frame in frames[_WARM_UP_FRAMES:]:
        _held = step(frame)  # until the next result replaces it, as in a user's loop
    spent_s, faults = time.process_time() - began_s, resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults
    count = len(frames) - _WARM_UP_FRAMES
    return 1000 * spent_s / count, faults / count


def _time_network(model: Path | None) -> Timing:
    """From the network's own input to its 8-bit scores, with no resize and no scene."""
    with Detector(model, threads=1) as detector:
        inputs = list(footage.sequence(detector.backend.input_size_wh, 40))
        return Timing(*_timed(detector.scores, inputs), detector.backend.name)


def _time_detect(model: Path | None, frames: _Frames, reads_mask: bool) -> Timing:
    counts = []

    def step(frame: np.ndarray) -> object:
        scene = detector.detect(frame)
        counts.append(len(scene.obstacles))
        return scene, scene.mask if reads_mask else None

    with Detector(model, threads=1) as detector:
        return Timing(*_timed(step, list(frames())), f"{np.mean(counts):.0f} obstacles")


def _time_perception(model: Path | None, frames: _Frames) -> Timing:
    """A frame that is not `ok` skips the tracks and the scan, so the note counts those that are."""
    statuses = []

    def step(frame: np.ndarray) -> object:
        report = perception.update(frame, len(statuses) / _FPS)
        statuses.append(report.status)
        return report

    with Perception(model, boat=BOAT, threads=1) as perception:
        return Timing(*_timed(step, list(frames())), f"{statuses.count('ok')} of {len(statuses)} frames `ok`")
