"""Synthetic pictures and videos."""

from functools import cache

import cv2
import numpy as np

from shorelinenet.synthetic import demo_frames


@cache
def _still():
    return next(iter(demo_frames()))


def picture(number=0, size_wh=(320, 180)):
    """A synthetic view that pans with `number`."""
    return np.roll(cv2.resize(_still(), size_wh, interpolation=cv2.INTER_AREA), 2 * number, axis=1)


def write_video(path, pictures, fps=30):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, pictures[0].shape[1::-1])
    for bgr in pictures:
        video.write(bgr)
    video.release()
    return path


def read_video(path):
    video = cv2.VideoCapture(str(path))
    pictures = []
    while (bgr := video.read()[1]) is not None:
        pictures.append(bgr)
    return pictures


def encoded(bgr):
    return cv2.imencode(".jpg", bgr)[1].tobytes()
