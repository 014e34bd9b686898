"""A repeatable stream of augmented batches, read from disk as they are needed."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import islice

import cv2
import numpy as np

from shorelinenet.core.resize import network_input
from shorelinenet_train.augment.staging import stage
from shorelinenet_train.augment.staging.objects import Stock, cut_outs
from shorelinenet_train.augment.views import paper_augment, random_camera, random_view
from shorelinenet_train.training.losses import object_target, pixel_target
from shorelinenet_train.training.mining import Spot
from shorelinenet_train.training.prepare import Prepared

_BANK_SHARE = 0.33
_HARD_SHARE = 0.35
_MAX_CUT_OUTS = 1000
_WORKERS = min(8, max(1, cv2.getNumberOfCPUs() // 2))


def batches(
    frames: Sequence[Prepared],
    arch: str,
    input_wh: tuple[int, int],
    batch_size: int,
    seed: int,
    windows_by_step: Iterable[tuple[int, tuple[int, int]]],
    hard_spots: Sequence[Sequence[Spot]] = (),
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A step's batch depends on the seed and the step alone, so a resumed run sees what an unbroken one would."""

    @lru_cache(maxsize=2)
    def order(lap: int) -> np.ndarray:
        return np.random.default_rng([seed, 0, lap]).permutation(len(frames))

    pairs = (frames[index].read() for index in order(0)[: 2 * _MAX_CUT_OUTS] if arch == "fast")
    real = Stock.of(islice((cut_out for pair in pairs for cut_out in cut_outs(pair)), _MAX_CUT_OUTS))

    def example(number: int, window_wh: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([seed, 1, number])
        index, spot_xy = order(number // len(frames))[number % len(frames)], None
        if hard_spots and rng.random() < _HARD_SHARE:
            kind = hard_spots[int(rng.integers(len(hard_spots)))]
            index, *point = kind[int(rng.integers(len(kind)))]
            spot_xy = np.array(point)
        pair = frames[index].read()
        if arch == "paper":
            frame, label = paper_augment(pair, window_wh, rng)
            return network_input(frame, window_wh), pixel_target(label, window_wh)
        frame, label = random_view(pair, input_wh, window_wh, rng, spot_xy)
        if spot_xy is None:
            donor = frames[int(rng.integers(len(frames)))].read() if rng.random() < _BANK_SHARE else None
            stage((frame, label), rng, donor, real)
        if spot_xy is None or rng.random() < 0.6:
            frame = random_camera(frame, rng)
        return network_input(frame, window_wh), object_target(label, (window_wh[0] // 2, window_wh[1] // 2))

    def batch(step: int, window_wh: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        inputs, targets = zip(*(example(step * batch_size + i, window_wh) for i in range(batch_size)), strict=True)
        return np.stack(inputs), np.stack(targets)

    with ThreadPoolExecutor(_WORKERS) as pool:
        pending: deque[Future[tuple[np.ndarray, np.ndarray]]] = deque()
        for step, window_wh in windows_by_step:
            pending.append(pool.submit(batch, step, window_wh))
            if len(pending) > _WORKERS + 1:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
