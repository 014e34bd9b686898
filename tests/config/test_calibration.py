import cv2
import numpy as np
import pytest

from shorelinenet.config.calibration import load_lens
from shorelinenet.core.errors import ShorelineError

MATRIX = np.array([[700.0, 0, 652.3], [0, 705.0, 351.8], [0, 0, 1]])
CAMERA_INFO = """\
image_width: 1280
image_height: 720
camera_name: bow
camera_matrix:
  rows: 3
  cols: 3
  data: [700., 0., 652.3,
         0., 705., 351.8,
         0., 0., 1.]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.28, 0.08, 1e-03, -0.002, 0]
"""
ECHOED_TOPIC = """\
height: 720
width: 1280
distortion_model: plumb_bob
d: [-0.28, 0.08, 0.001, -0.002, 0.0]
k: [700.0, 0.0, 652.3, 0.0, 705.0, 351.8, 0.0, 0.0, 1.0]
---
"""
INTERACTIVE_XML = """\
<?xml version="1.0"?>
<opencv_storage>
<calibrationDate>"Mon 4 May"</calibrationDate>
<cameraResolution>
  1280 720</cameraResolution>
<cameraMatrix type_id="opencv-matrix"><rows>3</rows><cols>3</cols><dt>d</dt>
  <data>700. 0. 652.3 0. 705. 351.8 0. 0. 1.</data></cameraMatrix>
<dist_coeffs type_id="opencv-matrix"><data>-0.28 0.08 1.e-03 -0.002 0.</data></dist_coeffs>
</opencv_storage>
"""
ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def loaded(tmp_path, data):
    (path := tmp_path / "lens.yaml").write_bytes(data if isinstance(data, bytes) else data.encode())
    return load_lens(path)


def written_by_opencv(tmp_path, distortion, fisheye=False, name="opencv.yml"):
    storage = cv2.FileStorage(str(path := tmp_path / name), cv2.FILE_STORAGE_WRITE)
    fields = {"image_width": 1280, "image_height": 720, "fisheye_model": int(fisheye), "camera_matrix": MATRIX}
    for name, value in (fields | {"distortion_coefficients": np.array([distortion])}).items():
        storage.write(name, value)
    storage.release()
    return load_lens(path)


@pytest.mark.parametrize(
    ("distortion", "fisheye"),
    [
        ([0.0] * 5, False),
        ([-0.28, 0.08, 0.001, -0.002, 0.0], False),
        ([0.5, -0.1, 0.002, 0.001, 0.01, 0.8, -0.05, 0.02], False),
        ([-0.04, 0.01, -0.005, 0.001], True),
    ],
)
def test_the_lens_agrees_with_opencv_both_ways_and_at_any_scale(tmp_path, distortion, fisheye):
    lens = written_by_opencv(tmp_path, distortion, fisheye)
    points = np.column_stack([np.random.default_rng(0).uniform(-1, 1, (300, 2)) * (1.1, 0.6), np.ones(300)])
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    pixels = project(points[:, None], np.zeros(3), np.zeros(3), MATRIX, np.array(distortion))[0].reshape(-1, 2) + 0.5
    rays = points[:, [2, 0, 1]] / np.linalg.norm(points, axis=1, keepdims=True)
    assert lens.pixels(rays, (1280, 720)) == pytest.approx(pixels, abs=0.01)
    assert lens.rays(pixels / 2, (640, 360)) == pytest.approx(rays, abs=2e-5)


@pytest.mark.parametrize(
    "data",
    [
        CAMERA_INFO.replace("\n", "\r\n").encode("utf-8-sig"),
        CAMERA_INFO.encode("utf-16"),
        ("# 90\u00b0 lens\n" + CAMERA_INFO).encode("cp1252"),
        CAMERA_INFO.replace("\n  ", "\n\t"),
        CAMERA_INFO.replace("\n", "\r"),
        CAMERA_INFO.replace("distortion_model: plumb_bob\n", ""),
        "%YAML:1.0\n" + CAMERA_INFO.replace("matrix:", "matrix: !!opencv-matrix"),
        ECHOED_TOPIC,
        "side: &side 720\n" + CAMERA_INFO.replace(": 720", ": *side"),
        INTERACTIVE_XML,
        INTERACTIVE_XML.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=[
        "notepad",
        "utf-16",
        "ansi",
        "tabs",
        "cr",
        "no model",
        "old opencv",
        "ros2 topic echo",
        "alias",
        "xml",
        "xml-16",
    ],
)
def test_every_spelling_gives_one_lens(tmp_path, data):
    assert loaded(tmp_path, data) == written_by_opencv(tmp_path, [-0.28, 0.08, 0.001, -0.002, 0.0])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "not a calibration"),
        (CAMERA_INFO[:120], "not valid YAML"),
        (CAMERA_INFO.replace("image_width", "wide"), "no image_width"),
        (CAMERA_INFO.replace("652.3", "652,3"), "camera_matrix must hold 9"),
        (CAMERA_INFO.replace("1280", "640"), "does not fit a 640x720"),
        (CAMERA_INFO.replace("plumb_bob", "omni"), "omni is not one of"),
        (CAMERA_INFO.replace("distortion_model: plumb_bob\n", "").replace(", 0]", "]"), "two lens models"),
        (ALIASES + "camera_matrix: *a40", "repeats or nests"),
        (ALIASES + CAMERA_INFO.replace("plumb_bob", "*a40"), "repeats or nests"),
        ("camera_matrix: &loop [*loop]", "not valid YAML"),
        ("camera_matrix: " + "[" * 2000, "repeats or nests"),
        (INTERACTIVE_XML[:200], "not valid XML"),
        ('<!DOCTYPE a [<!ENTITY b "1 1">]><a><K>&b;</K></a>', "entities"),
    ],
)
def test_a_bad_calibration_is_named_in_one_line(tmp_path, text, named):
    with pytest.raises(ShorelineError, match=named) as raised:
        loaded(tmp_path, text)
    assert "\n" not in str(raised.value)


def test_a_cropped_mode_is_refused(tmp_path):
    lens = loaded(tmp_path, CAMERA_INFO)
    lens.check_size((854, 480))
    with pytest.raises(ShorelineError, match=r"640x480.*1280x720"):
        lens.check_size((640, 480))


@pytest.mark.parametrize("name", ["opencv.xml", "opencv.json"])
@pytest.mark.parametrize("fisheye", [False, True])
def test_each_of_opencvs_formats_gives_one_lens(tmp_path, name, fisheye):
    distortion = [-0.04, 0.01, -0.005, 0.001]
    assert written_by_opencv(tmp_path, distortion, fisheye, name) == written_by_opencv(tmp_path, distortion, fisheye)
