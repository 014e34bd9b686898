import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from shorelinenet import Detector, ShorelineError
from shorelinenet.synthetic import sample_frames


@pytest.fixture(scope="module")
def detector():
    with Detector(threads=1) as opened:
        yield opened


@pytest.fixture(scope="module")
def frame():
    return next(iter(sample_frames(1, (640, 360), 3)))[0]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "twin",
    [
        np.asfortranarray,
        read_only,
        lambda frame: frame[..., ::-1].copy()[..., ::-1],
        lambda frame: np.repeat(frame, 2, axis=1)[:, ::2],
        lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
    ],
    ids=["fortran order", "read-only", "negative stride", "strided", "alpha"],
)
def test_an_array_in_another_layout_gives_the_same_scene(detector, frame, twin):
    expected, scene = detector.detect(frame), detector.detect(twin(frame))
    assert np.array_equal(scene.mask, expected.mask)
    assert scene.obstacles == expected.obstacles


def test_grey_is_read_as_colourless_bgr(detector, frame):
    grey = frame[..., 1]
    assert np.array_equal(detector.detect(grey).mask, detector.detect(np.dstack([grey] * 3)).mask)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (None, "NoneType"),
        (np.zeros((48, 64, 3), np.float32), "float32"),
        (np.zeros((48, 64, 3), np.uint16), "uint16"),
        (np.zeros((3, 48, 64), np.uint8), r"\(3, 48, 64\)"),
        (np.zeros((1, 48, 64, 3), np.uint8), "shape"),
        (np.zeros((0, 64, 3), np.uint8), "shape"),
        (np.broadcast_to(np.uint8(0), (9000, 9000, 3)), "megapixels"),
    ],
)
def test_a_bad_array_is_refused_by_name(detector, bad, cause):
    with pytest.raises(ShorelineError, match=cause):
        detector.detect(bad)


@pytest.mark.parametrize("size_wh", [(1, 1), (7, 3), (361, 641), (3840, 2160)])
def test_the_mask_has_the_size_of_any_frame(detector, frame, size_wh):
    assert detector.detect(cv2.resize(frame, size_wh)).mask.shape == size_wh[::-1]


def test_threads_get_their_own_results(detector, frame):
    frames = [frame, frame[::-1], frame[:, ::-1]] * 2
    with ThreadPoolExecutor(3) as pool:
        scenes = list(pool.map(detector.detect, frames))
    assert all(np.array_equal(s.mask, detector.detect(f).mask) for s, f in zip(scenes, frames, strict=True))


def test_a_scene_that_is_kept_outlives_later_frames_and_its_own(detector, frame):
    expected, reused = detector.detect(frame), frame.copy()
    mask, water_margin = expected.mask.copy(), expected.water_margin.copy()
    kept = detector.detect(reused)
    reused[:] = frame[::-1]
    assert not np.array_equal(detector.detect(reused).mask, mask)
    for scene in (expected, kept):
        assert np.array_equal(scene.mask, mask)
        assert np.array_equal(scene.water_margin, water_margin)


def test_a_closed_detector_says_so(frame):
    with Detector() as detector:
        pass
    with pytest.raises(ShorelineError, match="closed"):
        detector.detect(frame)


def test_the_runtime_imports_nothing_heavy():
    program = "import sys, shorelinenet.commands.run; shorelinenet.Detector(backend='tflite'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "shorelinenet.scene.extraction" in loaded
    assert not {"tensorflow", "keras", "shorelinenet_train", "shorelinenet_export", "pymavlink"} & set(loaded)
