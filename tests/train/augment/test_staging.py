import numpy as np
import pytest

from shorelinenet import OBSTACLE, SKY, WATER
from shorelinenet_train.augment.staging import stage
from shorelinenet_train.augment.staging.banks import build_bank
from shorelinenet_train.augment.staging.objects import Stock, cut_outs, float_ball, float_cut_out, slip_under_bow
from shorelinenet_train.augment.staging.water import open_sea, swell
from shorelinenet_train.data.labels import OBJECT


@pytest.mark.parametrize("seed", range(10))
def test_staging_never_makes_water_wherever_the_frame_cuts_it(seed):
    """Frames this small put nearly everything across an edge."""
    rng, staged, real = np.random.default_rng(seed), 0, []
    for _ in range(150):
        height, width = rng.integers(16, 64, 2)
        before = np.full((height, width), WATER, np.uint8)
        before[: rng.integers(height)] = rng.choice([OBSTACLE, SKY])
        frame, label = rng.integers(90, 110, (height, width, 3), np.uint8), before.copy()
        stage((frame, label), rng, (frame.copy(), before) if rng.random() < 0.2 else None, Stock.of(real))
        real += cut_outs((frame, label))
        assert set(label[label != before]) <= {OBSTACLE, OBJECT, SKY}
        staged += (label == OBJECT).any()
    assert staged > 30


def open_water(level):
    return np.full((60, 80, 3), level, np.uint8), np.full((60, 80), WATER, np.uint8)


def with_objects():
    frame, label = open_water(50)
    label[:10] = OBSTACLE
    for place in (np.s_[30:38, 20:30], np.s_[54:, 40:50], np.s_[10:16, 60:70], np.s_[30:38, :5]):
        frame[place], label[place] = 110, OBJECT
    return frame, label


def test_only_objects_with_water_all_round_are_cut_out():
    found = [(cut_out.picture.shape[:2], cut_out.is_whole) for cut_out in cut_outs(with_objects())]
    assert found == [((8, 10), True), ((6, 10), False)]


@pytest.mark.parametrize("seed", range(5))
def test_a_cut_out_keeps_its_contrast_on_other_water(seed):
    frame, label = open_water(140)
    float_cut_out((frame, label), 40, 30, [next(cut_outs(with_objects()))], np.random.default_rng(seed))
    assert np.nonzero(label == OBJECT)[0].max() == 29
    assert 0.7 * 60 <= frame.max() - 140 <= 1.4 * 60


def test_balls_are_buoy_sized_and_mostly_white_or_black():
    rng, widths, levels = np.random.default_rng(0), [], []
    for _ in range(60):
        frame, label = open_water(125)
        float_ball((frame, label), 40, 30, rng)
        if (label == OBJECT).any():
            widths.append((label == OBJECT).any(axis=0).sum())
            levels.append(np.median(frame[label == OBJECT]))
    assert 6 <= min(widths) <= 8 < max(widths) <= 14
    assert sum(level < 60 for level in levels) > 15 < sum(level > 190 for level in levels)


@pytest.mark.parametrize("seed", range(10))
def test_a_bank_takes_no_texture_from_the_donors_water(seed):
    donor = np.full((120, 160, 3), 90, np.uint8), np.full((120, 160), OBSTACLE, np.uint8)
    donor[1][70:] = WATER
    banks = []
    for water_level in (0, 255):
        donor[0][70:] = water_level
        frame, label = open_water(140)
        build_bank((frame, label), donor, np.full(80, 10), np.random.default_rng(seed))
        banks.append(frame)
    assert (label == OBSTACLE).any()
    assert np.array_equal(*banks)


def test_what_slips_under_the_bow_reaches_the_frames_edge():
    rng, pairs = np.random.default_rng(0), [open_water(140) for _ in range(30)]
    for pair in pairs:
        slip_under_bow(pair, 40, list(cut_outs(with_objects())), rng)
    staged = [label for _, label in pairs if (label == OBJECT).any()]
    assert len(staged) > 20
    assert all((label[-1] == OBJECT).any() for label in staged)


@pytest.mark.parametrize("seed", range(5))
def test_open_sea_leaves_bright_sky_over_water_and_no_land(seed):
    frame, label = open_water(60)
    label[:20], frame[:20] = OBSTACLE, 10
    open_sea((frame, label), np.full(80, 20), np.random.default_rng(seed))
    assert set(label.ravel()) == {SKY, WATER}
    assert frame[:20].mean() > 100 > frame[35:].mean()


def test_a_swell_changes_the_near_water_and_copies_no_object_onto_it():
    rng, changed = np.random.default_rng(0), 0
    for _ in range(20):
        frame, label = open_water(90)
        frame[:20], label[:20] = 200, SKY
        frame[40:50, 30:40], label[40:50, 30:40] = (0, 0, 255), OBJECT
        before, wet = frame.copy(), label == WATER
        swell(frame, wet * np.uint8(255), rng)
        assert np.array_equal(frame[~wet], before[~wet])
        assert np.ptp(frame[wet], axis=1).max() <= 3
        changed += (frame != before).any()
    assert changed > 10
