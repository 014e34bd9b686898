"""The messages are doubles with ROS 2's field names; tests/system/test_ros2.py has real ones."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from shorelinenet.core.errors import ShorelineError
from shorelinenet.links.ros2_messages import camera_lens, compressed_bgr, image_bgr, imu_attitude

RED_BGR = [0, 0, 255]


def image(encoding, rows, width=4, padding=0):
    data = np.pad(np.array(rows, np.uint8), ((0, 0), (0, padding)))
    return SimpleNamespace(encoding=encoding, width=width, height=len(data), step=data.shape[1], data=data.tobytes())


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "two_rows_of_two_pixels"),
    [
        ("bgr8", [[0, 0, 255] * 2] * 2),
        ("rgb8", [[255, 0, 0] * 2] * 2),
        ("rgba8", [[255, 0, 0, 255] * 2] * 2),
        ("bgra8", [[0, 0, 255, 255] * 2] * 2),
        ("yuv422", [[90, 82, 240, 82]] * 2),
        ("yuv422_yuy2", [[82, 90, 82, 240]] * 2),
        ("bayer_rggb8", [[255, 0], [0, 0]]),
        ("bayer_grbg8", [[0, 255], [0, 0]]),
        ("bayer_gbrg8", [[0, 0], [255, 0]]),
        ("bayer_bggr8", [[0, 0], [0, 255]]),
    ],
)
def test_red_is_red_in_every_encoding(encoding, two_rows_of_two_pixels, padding):
    bgr = image_bgr(image(encoding, np.tile(two_rows_of_two_pixels, (2, 2)), padding=padding))
    assert bgr.shape == (4, 4, 3) and np.allclose(bgr, RED_BGR, atol=3)


@pytest.mark.parametrize(("bad", "named"), [(image("32FC1", [[0] * 16]), "bgr8"), (image("bgr8", [[0] * 4]), "step")])
def test_an_image_that_cannot_be_read_is_refused_with_its_cure(bad, named):
    with pytest.raises(ShorelineError, match=named):
        image_bgr(bad)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_compressed_image_is_read_whole_or_not_at_all(suffix):
    picture = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    data = cv2.imencode(suffix, picture)[1].tobytes()
    assert compressed_bgr(SimpleNamespace(data=data)).shape == picture.shape
    with pytest.raises(ShorelineError):
        compressed_bgr(SimpleNamespace(data=data[: len(data) // 2]))


def camera_info(focal_px=400):
    k, p = [focal_px, 0, 319.5, 0, focal_px, 239.5, 0, 0, 1], [320, 0, 319.5, 0, 0, 320, 239.5, 0, 0, 0, 1, 0]
    roi, d = SimpleNamespace(width=0, height=0), [-0.2, 0.05, 0, 0, 0]
    return SimpleNamespace(width=640, height=480, k=k, p=p, d=d, distortion_model="plumb_bob", roi=roi)


def test_a_rectified_image_has_its_own_focal_length_and_no_distortion():
    raw, rectified = (camera_lens(camera_info(), "/info", is_rectified) for is_rectified in (False, True))
    corner = np.array([[640.0, 240.0]])
    assert rectified.rays(corner, (640, 480))[0, 1] / rectified.rays(corner, (640, 480))[0, 0] == pytest.approx(1)
    assert raw.focal_xy == (400 / 640, 400 / 640)
    with pytest.raises(ShorelineError, match="calibrate"):
        camera_lens(camera_info(focal_px=0), "/info", False)


@pytest.mark.parametrize("yaw_deg", [0, 130])
def test_an_imu_gives_the_attitude_in_the_autopilots_signs_on_any_heading(yaw_deg):
    (sr, cr), (sp, cp), (sy, cy) = ((math.sin(half), math.cos(half)) for half in np.radians([10, 4, yaw_deg]) / 2)
    orientation = SimpleNamespace(
        x=sr * cp * cy - cr * sp * sy,
        y=cr * sp * cy + sr * cp * sy,
        z=cr * cp * sy - sr * sp * cy,
        w=cr * cp * cy + sr * sp * sy,
    )
    assert imu_attitude(SimpleNamespace(orientation=orientation, orientation_covariance=[0])) == pytest.approx((10, -4))
    assert imu_attitude(SimpleNamespace(orientation=orientation, orientation_covariance=[-1])) is None
