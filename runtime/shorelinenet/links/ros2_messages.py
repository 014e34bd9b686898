"""What ROS 2's camera and IMU messages mean. Nothing here needs ROS itself."""

import math
from typing import Any

import cv2
import numpy as np

from shorelinenet.config.calibration import lens_from
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import decode_image
from shorelinenet.core.limits import check_frame_size
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.lens import Lens

# Each encoding's bytes a pixel, and its conversion to BGR. OpenCV names a Bayer pattern by its second row.
_ENCODINGS = {
    "bgr8": (3, None),
    "8UC3": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
}


def image_bgr(image: Any) -> np.ndarray:
    """The picture in a sensor_msgs/Image."""
    if image.encoding not in _ENCODINGS:
        raise ShorelineError(f"cannot read the encoding {image.encoding!r}: have the camera publish bgr8 or rgb8")
    channels, conversion = _ENCODINGS[image.encoding]
    check_frame_size(image.width, image.height, "the camera's picture")
    if not 0 < image.width * channels <= image.step or not 0 < image.height * image.step == len(image.data):
        raise ShorelineError("the image's width, height and step do not fit its data: check its publisher")
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
    pixels = np.ascontiguousarray(rows[:, : image.width * channels]).reshape(image.height, image.width, channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def compressed_bgr(image: Any) -> np.ndarray:
    """The picture in a sensor_msgs/CompressedImage: JPEG or PNG."""
    return decode_image(bytes(image.data), "the camera's picture")[0]


def camera_lens(info: Any, topic: str, is_rectified: bool) -> Lens:
    """The lens in a sensor_msgs/CameraInfo. A rectified image follows its projection matrix, and has no distortion."""
    if not info.k[0]:
        raise ShorelineError(f"{topic} holds no calibration: calibrate the camera, or put hfov_deg in the boat file")
    if info.roi.width and (info.roi.width, info.roi.height) != (info.width, info.height):
        raise ShorelineError(f"{topic} describes a cropped picture: publish the whole one")
    fields = {"width": info.width, "height": info.height}
    if is_rectified:
        return lens_from(fields | {"k": np.reshape(info.p, (3, 4))[:, :3], "d": []}, topic)
    return lens_from(fields | {"k": info.k, "d": list(info.d), "distortion_model": info.distortion_model}, topic)


def imu_attitude(imu: Any) -> Attitude | None:
    """The attitude in a sensor_msgs/Imu whose axes are the boat's; None if it holds no orientation."""
    x, y, z, w = imu.orientation.x, imu.orientation.y, imu.orientation.z, imu.orientation.w
    squared_length = x * x + y * y + z * z + w * w
    if imu.orientation_covariance[0] == -1 or not 0.5 < squared_length < 2:
        return None
    # Which way is up, along the boat's axes: forward, to port and up.
    forward, port, up = 2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z
    return Attitude(math.degrees(math.atan2(port, up)), math.degrees(math.atan2(forward, math.hypot(port, up))))
