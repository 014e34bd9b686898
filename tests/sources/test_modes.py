import pytest

from shorelinenet import ShorelineError
from shorelinenet.sources.modes import Mode, Wishes, choose_usb_mode
from shorelinenet.sources.shape import true_size_wh


def modes(encoding, fps, *sizes_wh):
    return [Mode(size_wh, fps, encoding) for size_wh in sizes_wh]


WIDE = [
    *modes("yuyv422", 30, (640, 480), (640, 360)),
    *modes("yuyv422", 10, (1280, 720)),
    *modes("yuyv422", 2, (2304, 1536)),
    *modes("h264", 30, (1280, 720)),
    *modes("mjpeg", 30, (640, 480), (800, 600), (1280, 1024), (1280, 720), (1920, 1080)),
]
TALL = [*modes("mjpeg", 30, (640, 480), (1280, 720), (1600, 1200), (1920, 1080)), *modes("mjpeg", 10, (4208, 3120))]
SLOW = [*modes("yuyv422", 30, (640, 480), (640, 360)), *modes("yuyv422", 8, (1280, 720))]


@pytest.mark.parametrize(
    ("offered", "wishes", "size_wh", "encoding"),
    [
        (WIDE, Wishes(), (1280, 720), "mjpeg"),
        (TALL, Wishes(needs_full_width=True), (1600, 1200), "mjpeg"),
        (SLOW, Wishes(), (640, 360), "yuyv422"),
        (WIDE, Wishes(calibrated_wh=(800, 600)), (800, 600), "mjpeg"),
        (WIDE, Wishes(calibrated_wh=(3840, 2160)), (1920, 1080), "mjpeg"),
        (WIDE, Wishes((640, 360), calibrated_wh=(1920, 1080)), (640, 360), "yuyv422"),
        (WIDE, Wishes((640, 480)), (640, 480), "mjpeg"),
        (WIDE, Wishes((800, 450), needs_full_width=True), (1280, 720), "mjpeg"),  # a driver would grant 800x600
        (TALL, Wishes((1280, 720), needs_full_width=True), (1280, 720), "mjpeg"),
    ],
)
def test_the_mode_keeps_the_view_that_the_boat_file_describes(offered, wishes, size_wh, encoding):
    mode = choose_usb_mode(offered, wishes)
    assert (mode.size_wh, mode.encoding) == (size_wh, encoding)


@pytest.mark.parametrize("size_wh", [(640, 480), (1280, 1024), (700, 700)])
def test_a_narrower_size_is_refused_under_a_field_of_view(size_wh):
    with pytest.raises(ShorelineError, match="cuts off the sides"):
        choose_usb_mode(WIDE, Wishes(size_wh, needs_full_width=True))


@pytest.mark.parametrize(
    ("stored_wh", "pixel_aspect", "within_wh", "size_wh"),
    [
        ((1440, 1080), 4 / 3, None, (1920, 1080)),
        ((704, 288), 6 / 11, None, (704, 528)),
        ((854, 480), 1280 / 1281, None, (854, 480)),
        ((640, 480), 72, None, (640, 480)),
        ((1280, 960), 1, (640, 360), (480, 360)),
        ((1920, 1080), 1, (640, 480), (640, 360)),
        ((1920, 1080), 1, (854, 480), (854, 480)),
    ],
)
def test_a_picture_is_never_stretched(stored_wh, pixel_aspect, within_wh, size_wh):
    assert true_size_wh(stored_wh, pixel_aspect, within_wh) == size_wh
