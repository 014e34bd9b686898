from itertools import islice

import numpy as np

from rig.known_sea import BOAT, sea
from shorelinenet import Detector
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.navigation.navigator import Navigator
from shorelinenet.synthetic import DEMO_FRAME_COUNT, demo_boat, demo_frames, sample_frames
from shorelinenet.synthetic.nature import Weather
from shorelinenet.synthetic.renderer import Card, Renderer, Sprite


def test_the_mask_matches_geometry_worked_out_apart():
    renderer = Renderer(BOAT.camera, (512, 384), Weather(), np.random.default_rng(0))
    bank = Card(Sprite(np.full((400, 4000, 4), 255, np.uint8)), (12, -30), (12, 30), 3)
    _, mask = renderer.render([bank], Attitude(8, -4))
    expected = sea(roll_deg=8, pitch_deg=-4, bank_m=12)
    assert np.count_nonzero((mask == 1) != (expected == 1)) < 5
    assert np.mean(mask == expected) > 0.998


def test_samples_are_varied_and_repeat_by_seed():
    first, again, other = (list(sample_frames(3, (96, 128), seed)) for seed in (1, 1, 2))
    for (frame, mask), (same, _), (different, _) in zip(first, again, other, strict=True):
        assert (frame.shape, frame.dtype, mask.shape, mask.dtype) == ((128, 96, 3), np.uint8, (128, 96), np.uint8)
        assert set(np.unique(mask)) == {0, 1, 2}
        assert np.array_equal(frame, same) and not np.array_equal(frame, different)


def test_the_demo_ends():
    assert sum(1 for _ in demo_frames((64, 36))) == DEMO_FRAME_COUNT


def test_the_bundled_model_can_read_the_demo():
    """The orange buoy is 12.8 m away at 7.2 degrees. How well the model ranges it is the benchmark's business."""
    navigator = Navigator(demo_boat())
    with Detector(threads=1) as detector:
        for number, frame in enumerate(islice(demo_frames(), 10)):
            obstacles, scan = navigator.update(detector.detect(frame), number / 30)
    assert any(abs(o.bearing_deg - 7.2) < 1 and o.range_m and 9 < o.range_m < 17 for o in obstacles)
    assert scan.attitude_source == "horizon"
