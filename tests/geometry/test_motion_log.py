import itertools
import math

import numpy as np
import pytest

from shorelinenet.geometry.motion_log import MotionLog


def test_it_interpolates_through_a_bursty_link_and_a_reboot():
    def roll_deg(time_s):
        return 10 * math.sin(2 * time_s)

    log, delays_s = MotionLog(), itertools.cycle([0.06, 0.04, 0.02, 0.0])
    for time_s in np.arange(0, 4, 0.02):
        log.add([roll_deg(time_s)], time_s % 2, 100 + time_s + next(delays_s))
    for time_s in (0.5, 1.013, 3.333, 4.02):
        assert log.at(100 + time_s) == pytest.approx([roll_deg(time_s)], abs=0.1)
    assert log.at(99) is None and log.at(104.5) is None


def test_a_heading_passes_through_south_the_short_way():
    log = MotionLog()
    log.add([178], 0, 0)
    log.add([-174], 0.1, 0.1)
    assert log.at(0.05) == pytest.approx([-178])
