import numpy as np
import pytest

from shorelinenet import OBSTACLE, SKY, WATER
from shorelinenet_train.labels import OBJECT
from shorelinenet_train.staging import stage


@pytest.mark.parametrize("seed", range(10))
def test_staging_labels_only_danger_wherever_the_frame_cuts_it(seed):
    """Frames this small put nearly everything across an edge."""
    rng, staged = np.random.default_rng(seed), 0
    for _ in range(150):
        height, width = rng.integers(16, 64, 2)
        before = np.full((height, width), WATER, np.uint8)
        before[: rng.integers(height)] = rng.choice([OBSTACLE, SKY])
        frame, label = rng.integers(90, 110, (height, width, 3), np.uint8), before.copy()
        stage((frame, label), rng, (frame.copy(), before) if rng.random() < 0.2 else None)
        assert set(label[label != before]) <= {OBSTACLE, OBJECT}
        staged += (label == OBJECT).any()
    assert staged > 30
