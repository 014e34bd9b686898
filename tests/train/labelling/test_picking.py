import numpy as np
import pytest

from shorelinenet_train.labelling.picking import varied


@pytest.mark.parametrize("seed", range(5))
def test_a_long_wait_at_the_dock_takes_one_place(seed):
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, 255, (6, 50))
    visits = np.repeat(np.arange(6), [100, 1, 2, 1, 3, 1])
    looks = places[visits] + rng.normal(0, 0.3, (len(visits), 50))
    assert visits[varied(looks, rng.uniform(0, 9, len(visits)), 20)].tolist() == list(range(6))


@pytest.mark.parametrize("seed", range(5))
def test_frames_where_the_models_disagree_come_first(seed):
    rng = np.random.default_rng(seed)
    disputed = sorted(rng.choice(60, 5, replace=False).tolist())
    interests = np.full(60, 0.1)
    interests[disputed] = 4
    assert varied(rng.uniform(0, 255, (60, 50)), interests, 5) == disputed


def test_footage_that_is_all_right_still_gives_frames():
    assert len(varied(np.random.default_rng(0).uniform(0, 255, (9, 50)), np.zeros(9), 4)) == 4
