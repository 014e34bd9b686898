"""An endless, repeatable stream of augmented batches, read from disk as they are needed."""

import itertools
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np

from shorelinenet.resize import network_input
from shorelinenet_train.augment import paper_augment, random_camera, random_view
from shorelinenet_train.losses import object_target, pixel_target
from shorelinenet_train.prepare import Prepared
from shorelinenet_train.staging import stage

_STRUCTURE_SHARE = 0.15
_WORKERS = min(8, max(1, (os.cpu_count() or 1) // 2))


def batches(
    frames: Sequence[Prepared], arch: str, size_wh: tuple[int, int], batch_size: int, seed: int, first_step: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A step's batch depends on the seed and the step alone, so a resumed run sees what an unbroken one would."""

    @lru_cache(maxsize=2)
    def order(lap: int) -> np.ndarray:
        return np.random.default_rng([seed, 0, lap]).permutation(len(frames))

    def example(number: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([seed, 1, number])
        pair = frames[order(number // len(frames))[number % len(frames)]].read()
        if arch == "paper":
            frame, label = paper_augment(pair, size_wh, rng)
            return network_input(frame, size_wh), pixel_target(label, size_wh)
        frame, label = random_view(pair, size_wh, rng)
        stage(
            (frame, label), rng, frames[rng.integers(len(frames))].read() if rng.random() < _STRUCTURE_SHARE else None
        )
        return network_input(random_camera(frame, rng), size_wh), object_target(
            label, (size_wh[0] // 2, size_wh[1] // 2)
        )

    def batch(step: int) -> tuple[np.ndarray, np.ndarray]:
        inputs, targets = zip(*map(example, range(step * batch_size, (step + 1) * batch_size)), strict=True)
        return np.stack(inputs), np.stack(targets)

    with ThreadPoolExecutor(_WORKERS) as pool:
        pending = deque(pool.submit(batch, step) for step in range(first_step, first_step + _WORKERS + 1))
        for step in itertools.count(first_step + len(pending)):
            yield pending.popleft().result()
            pending.append(pool.submit(batch, step))
