"""Overlapped detection gives what one frame after another would."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from rig.pictures import picture
from rig.processes import wait_for
from shorelinenet import Detector, ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.runner import overlap
from shorelinenet.runner.overlap import overlapped


@pytest.fixture
def detector():
    with Detector(threads=1) as detector:
        yield detector


def frames(count):
    return [Frame(picture(20 * number), number, str(number)) for number in range(count)]


@pytest.mark.parametrize("count", [0, 1, 2, 12])
def test_each_frame_gets_its_own_scene_in_order(detector, count):
    rng = np.random.default_rng(count)
    pictures = [picture(20 * number, rng.integers(100, 700, 2).tolist()) for number in range(count)]
    given = [Frame(bgr if rng.random() < 0.7 else None, number, "") for number, bgr in enumerate(pictures)]
    for wanted, (frame, scene) in zip(given, overlapped(given, detector), strict=True):
        assert frame.time_s == wanted.time_s
        assert (scene is None) == (wanted.bgr is None)
        if scene:
            alone = detector.detect(wanted.bgr)
            assert scene.obstacles == alone.obstacles
            assert np.array_equal(scene.mask, alone.mask)


def test_every_frame_before_a_fault_is_delivered(detector):
    def cut_short():
        yield from frames(3)
        raise ShorelineError("cut short")

    pairs = overlapped(cut_short(), detector)
    assert [next(pairs)[0].name for _ in range(3)] == ["0", "1", "2"]
    with pytest.raises(ShorelineError, match="cut short"):
        next(pairs)


def test_a_failing_network_raises_and_leaves_no_thread(detector):
    detector.close()
    with pytest.raises(ShorelineError, match="closed"):
        list(overlapped(frames(3), detector))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("network")]


def test_the_next_frame_is_scored_meanwhile_and_its_wait_is_not_latency(detector, monkeypatch):
    readings_s, now_s = [], 0.0

    def made_up_clock():
        readings_s.append(now_s)
        return readings_s[-1]

    monkeypatch.setattr(overlap, "time", SimpleNamespace(monotonic=made_up_clock))
    pairs = overlapped(frames(2), detector)
    next(pairs)
    wait_for(lambda: len(readings_s) == 9)  # before and after both resizes and both networks, and the first result
    now_s = 60.0
    assert next(pairs)[0].captured_s == now_s
