import cv2
import numpy as np
import pytest

from shorelinenet.config.boat import load_boat
from shorelinenet.config.saving import boat_files
from shorelinenet.synthetic import demo_boat

CALIBRATION = """\
# rtsp://admin:hunter2@camera/
width: 1280
height: 720
distortion_model: {}
k: [700.0, 0.0, 652.3, 0.0, 705.0, 351.8, 0.0, 0.0, 1.0]
d: [-0.04, 0.01, 1e-05, 0.001]
"""
REST = '[scan]\nmax_range_m = 20\n[mavlink]\nwhen_blind = "silence"\nsystem = 3\n[ros2]\nframe_id = "b\u00e5t"\n'


def saved_and_loaded(boat, folder):
    folder.mkdir()
    for name, data in boat_files(boat, "boat.toml").items():
        assert b"hunter2" not in data
        (folder / name).write_bytes(data)
    return load_boat(folder / "boat.toml")


@pytest.mark.parametrize("hull", ['mask = "bow.bmp"', "frame_size = [8, 8]\npolygon = [[2, 8], [4, 6], [6, 8]]"])
@pytest.mark.parametrize("lens", ["hfov_deg = 73.5", 'calibration = "plumb_bob"', 'calibration = "equidistant"'])
def test_a_saved_boat_is_the_same_boat_without_its_comments(tmp_path, lens, hull):
    for model in ("plumb_bob", "equidistant"):
        (tmp_path / model).write_text(CALIBRATION.format(model))
    cv2.imwrite(str(tmp_path / "bow.bmp"), np.pad(np.full((20, 40), 255, np.uint8), ((70, 0), (60, 60))))
    text = f"# password hunter2\n[camera]\nheight_m = 1.2\nyaw_deg = 90\n{lens}\n[hull]\n{hull}\n{REST}"
    (tmp_path / "mine.toml").write_text(text, "utf-16")
    boat = load_boat(tmp_path / "mine.toml")
    again = saved_and_loaded(boat, tmp_path / "trip")

    pixels = np.random.default_rng(0).uniform(0, 700, (50, 2))
    assert again.camera.lens.rays(pixels, (1280, 720)) == pytest.approx(boat.camera.lens.rays(pixels, (1280, 720)))
    assert np.array_equal(again.hull, boat.hull)
    assert (again.camera.height_m, again.camera.yaw_deg, again.max_range_m) == (1.2, 90, 20)
    assert (again.block_when_blind, again.mavlink_system, again.ros2_frame_id) == (False, 3, "b\u00e5t")


def test_a_boat_that_was_made_in_code(tmp_path):
    assert saved_and_loaded(demo_boat(), tmp_path / "trip").camera == demo_boat().camera
