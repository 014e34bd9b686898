import numpy as np
import pytest

from shorelinenet import OBSTACLE, SKY, WATER, ShorelineError
from shorelinenet.inference.parity import INT8, Parity


def scores(shore_row=90, buoy=True, sureness=6):
    mask = np.full((192, 256), SKY)
    mask[70:], mask[shore_row:] = OBSTACLE, WATER
    if buoy:
        mask[120:123, 100:103] = OBSTACLE
    return sureness * np.eye(3, dtype=np.float32)[mask]


def compared(reference, candidate):
    parity = Parity(INT8)
    parity.add(reference, candidate, frame_height_px=384)
    return parity


@pytest.mark.parametrize(
    ("reference", "candidate", "fault"),
    [(scores(), scores(buoy=False), "loses 1 of 1 obstacles"), (scores(buoy=False), scores(), "invents 1 obstacles")],
)
def test_one_buoy_fails_the_gate_though_nearly_all_pixels_agree(reference, candidate, fault):
    parity = compared(reference, candidate)
    assert parity.pixel_agreement > 0.9995
    assert parity.faults == [fault]


def test_a_moved_shoreline_fails():
    assert "moves the shoreline by 2.0 px" in compared(scores(), scores(shore_row=89)).faults


def test_a_timid_model_cannot_hide_behind_its_doubt():
    timid = scores(sureness=0.3)
    assert any("scores" in fault for fault in compared(timid, np.ascontiguousarray(timid[..., ::-1])).faults)


@pytest.mark.parametrize("seed", range(3))
def test_rounding_noise_on_undecided_water_passes(seed):
    reference = scores()
    reference[90:100] = (3.0, 3.05, 0.0)
    parity = compared(
        reference, reference + np.random.default_rng(seed).normal(0, 0.1, reference.shape).astype(np.float32)
    )
    assert parity.pixel_agreement < 0.99
    assert not parity.faults


def test_scores_that_are_not_numbers_are_refused():
    with pytest.raises(ShorelineError, match="not finite"):
        compared(scores(), scores() * np.nan)
