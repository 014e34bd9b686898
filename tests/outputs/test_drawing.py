from dataclasses import replace

import numpy as np
import pytest

from rig.known_sea import BOAT, HEIGHT, WIDTH, scene_of, sea
from shorelinenet.core.status import Status
from shorelinenet.outputs.drawing import caption, draw_overlay
from shorelinenet.perception.report import Report
from shorelinenet.scene.extraction import Obstacle

SEA, RED, GREEN = (120, 100, 80), (40, 40, 210), (70, 150, 20)


def report_of(frame, obstacles=(), status=Status.OK, boat=None):
    return Report(0, 0, 0, "", status, frame_bgr=frame, scene=scene_of(sea()), obstacles=list(obstacles), boat=boat)


def test_buoys_keep_their_pixels_and_their_boxes_say_their_colours():
    frame = np.full((HEIGHT, WIDTH, 3), SEA, np.uint8)
    # The mask calls both water, and the near one's caption would fall on the far one.
    frame[300:330, 200:220], frame[278:290, 205:213] = RED, GREEN
    buoys = Obstacle((200, 300, 220, 330), 0.9, colour="red"), Obstacle((205, 278, 213, 290), 0.9, colour="green")
    overlay = draw_overlay(report_of(frame, buoys), (WIDTH, HEIGHT))
    assert (overlay[301:329, 201:219] == RED).all()
    assert (overlay[279:289, 206:212] == GREEN).all()
    assert (overlay[332, 210].argmax(), overlay[292, 209].argmax()) == (2, 1)
    assert (overlay[350, 50] != SEA).any(), "water is tinted"


@pytest.mark.parametrize("status", [Status.OK, Status.FROZEN])
def test_the_hull_mask_shows_whatever_the_status(status):
    frame, hull = np.full((HEIGHT, WIDTH, 3), SEA, np.uint8), np.zeros((48, 64), bool)
    hull[40:, 24:40] = True
    plain, masked = (
        draw_overlay(report_of(frame, status=status, boat=boat), (WIDTH, HEIGHT))
        for boat in (BOAT, replace(BOAT, hull=hull))
    )
    rows, columns = (plain != masked).any(axis=2).nonzero()
    assert (rows.min(), columns.min(), columns.max()) == (320, 192, 319)
    assert np.ptp(masked[350, 256]) == 0, "it is grey"


def test_a_caption_names_the_colour():
    assert caption(Obstacle((0, 0, 1, 1), 0.9, 7, 3.0, 12.3, "green")) == "#7  green  12 m"
    assert caption(Obstacle((0, 0, 1, 1), 0.9)) == "90%"
