"""Dry, rough and blind views."""

import numpy as np
import pytest

from shorelinenet import OBSTACLE, SKY, WATER
from shorelinenet_train.augment.staging.blinding import blind
from shorelinenet_train.augment.staging.objects import float_marker
from shorelinenet_train.augment.staging.rough_sea import restless_water, rough_sea
from shorelinenet_train.augment.views import dry_view
from shorelinenet_train.data.labels import OBJECT


def harbour(ripple_levels=40):
    rows = np.random.default_rng(0).normal(120, ripple_levels, (48, 8, 1))
    frame = np.clip(np.kron(rows, np.ones((4, 32, 3))), 0, 255).astype(np.uint8)
    label = np.full((192, 256), WATER, np.uint8)
    label[:40], label[40:90] = SKY, OBSTACLE
    return frame, label


def test_a_dry_view_shows_next_to_no_water_and_open_water_has_none():
    rng = np.random.default_rng(0)
    views = [view for _ in range(30) if (view := dry_view(harbour(), (96, 64), rng))]
    assert len(views) > 20
    assert max((label == WATER).mean() for _, label in views) < 0.1
    assert dry_view((harbour()[0], np.full((192, 256), WATER, np.uint8)), (96, 64), rng) is None


def test_blinding_never_makes_water_and_leaves_as_water_only_what_still_shows():
    rng, blinded = np.random.default_rng(0), 0
    before, before_label = harbour()
    for _ in range(80):
        frame, label = harbour()
        blind((frame, label), rng)
        wet = label == WATER
        assert (before_label[wet] == WATER).all()
        assert np.abs(frame.astype(int) - before)[wet].max(initial=0) <= 0.25 * 255 + 16
        blinded += wet.sum() < 0.9 * (before_label == WATER).sum()
    assert blinded > 65


def test_a_rough_sea_is_made_of_restless_water_alone():
    assert restless_water(harbour(ripple_levels=2)) is None
    frame, label = harbour()
    frame[label != WATER] = (0, 0, 255)
    patch = restless_water((frame, label))
    assert np.ptp(patch, axis=2).max() == 0
    for seed in range(10):
        _, sea_label = rough_sea((128, 96), [patch], np.random.default_rng(seed))
        assert set(sea_label.ravel()) == {SKY, WATER}
        assert (sea_label[-1] == WATER).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_markers_reflection_stays_water(seed):
    frame, label = harbour(ripple_levels=0)
    frame[:] = (200, 60, 200)  # unlike any marker, since one that does not stand out is left out
    float_marker((frame, label), 128, 120, np.random.default_rng(seed))
    assert np.nonzero(label == OBJECT)[0].max() in (119, 120)
