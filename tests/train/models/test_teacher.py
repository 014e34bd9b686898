import numpy as np

from shorelinenet import OBSTACLE, SKY, WATER
from shorelinenet_train.data.labels import IGNORE, NOT_WATER
from shorelinenet_train.models.teacher import sure_label

DAYLIGHT = np.full((192, 256, 3), 120, np.uint8)


def seascape():
    mask = np.full((96, 128), WATER)
    mask[:20], mask[20:30] = SKY, OBSTACLE
    return 8 * np.eye(3, dtype=np.float32)[mask]


def test_each_pixel_gets_only_what_is_sure():
    large = seascape()
    large[:20, :30], large[60:80, :30] = (8, 0, 8), (8, 8, 0)
    label = sure_label(DAYLIGHT, large, seascape())
    assert label[[10, 50, 140], 200].tolist() == [SKY, OBSTACLE, WATER]
    assert label[[10, 140], 20].tolist() == [NOT_WATER, IGNORE]


def test_a_small_thing_that_the_teacher_missed_is_not_water_but_an_imagined_coast_is():
    fast = seascape()
    fast[50:53, 20:23] = fast[60:80, 60:120] = (8, 0, 0)
    label = sure_label(DAYLIGHT, seascape(), fast)
    assert (label[100:106, 40:46] == IGNORE).all()
    assert (label[120:160, 120:240] == WATER).all()


def test_water_too_dark_to_see_is_not_taught():
    assert WATER not in sure_label(DAYLIGHT // 12, seascape(), seascape())
