import numpy as np
import pytest

from shorelinenet.core.resize import resize_frame


@pytest.mark.parametrize("size_wh", [(1280, 720), (1920, 1080), (3840, 2160), (1080, 1920)])
def test_a_buoy_keeps_its_place_and_size_from_any_camera(size_wh):
    width, height = size_wh
    frame = np.zeros((height, width, 3), np.uint8)
    frame[height * 24 // 48 : height * 26 // 48, width * 40 // 64 : width * 41 // 64] = 255
    rows, columns = np.nonzero(resize_frame(frame, (512, 384))[..., 0] > 127)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (320, 192, 327, 207)


def test_fine_ripples_in_a_large_frame_do_not_turn_into_stripes():
    ripples = 128 + 100 * np.sin(np.arange(2160) * 2 * np.pi / 6)
    frame = np.broadcast_to(ripples.astype(np.uint8)[:, None, None], (2160, 3840, 3))
    assert resize_frame(frame, (512, 384)).std() < 0.2 * frame[:, 0].std()
