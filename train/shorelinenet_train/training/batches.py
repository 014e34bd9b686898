"""A stream of batches, made side by side and a little ahead of the training step."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import cv2
import keras
import numpy as np

from shorelinenet_train.training.lessons import Lessons

Batch = tuple[Any, np.ndarray]  # the network's input, which for the large one is a list, and the targets

_WORKERS = min(8, max(1, cv2.getNumberOfCPUs() // 2))


def batches(lessons: Lessons, batch_size: int, seed: int, steps: range) -> Iterator[Batch]:
    """One batch for each of `steps`, whose end is the run's.

    A batch depends on the seed and the step alone, so a resumed run sees what an unbroken one would.
    """

    def batch(step: int) -> Batch:
        window_wh = lessons.window_wh(step, steps[-1])
        numbers = range(step * batch_size, (step + 1) * batch_size)
        examples = (lessons.example(window_wh, np.random.default_rng([seed, 1, number])) for number in numbers)
        return keras.tree.map_structure(lambda *arrays: np.stack(arrays), *examples)

    with ThreadPoolExecutor(_WORKERS) as pool:
        pending: deque[Future[Batch]] = deque()
        for step in steps:
            pending.append(pool.submit(batch, step))
            if len(pending) > _WORKERS + 1:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
