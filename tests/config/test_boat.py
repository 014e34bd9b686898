import re

import cv2
import numpy as np
import pytest

from helpers import ROOT
from rig.processes import BOAT_FILE
from shorelinenet.config.boat import load_boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.lens import Lens

TYPED = '[camera]\nheight_m = 1.2  # 5\u00b0\nhfov_deg = 90\npitch_deg = -5\n[hull]\nmask = "boat/new hull.png"\n'


@pytest.fixture
def load(tmp_path):
    (tmp_path / "boat").mkdir()
    hull = np.zeros((90, 160), np.uint8)
    hull[70:, 60:100] = 255
    ramp = np.tile(np.arange(256, dtype=np.uint8), (9, 1))
    pictures = {"boat/new hull.png": hull, "ones.png": hull // 255, "inverse.png": ~hull, "photo.png": ramp}
    for name, picture in pictures.items():
        cv2.imwrite(str(tmp_path / name), picture)

    def load(data):
        (path := tmp_path / "boat.toml").write_bytes(data if isinstance(data, bytes) else data.encode())
        return load_boat(path)

    return load


@pytest.mark.parametrize(
    "data",
    [
        TYPED.replace("\n", "\r\n").encode("utf-8-sig"),
        TYPED.encode("utf-16"),
        TYPED.encode("cp1252"),
        TYPED.replace("\n", "\r"),
        TYPED.replace("/", "\\"),
        TYPED.replace("/", "\\\\"),
        TYPED.replace('"b', "\u201cb").replace('g"', "g\u201d").replace("-", "\u2212").replace(" = ", "\u00a0= "),
        TYPED.replace("boat/new hull", "ones"),
    ],
    ids=["notepad", "utf-16", "ansi", "cr", "backslash", "escaped backslash", "word processor", "mask of ones"],
)
def test_every_editor_gives_one_boat(load, data):
    boat, clean = load(data), load(TYPED)
    assert (boat.camera.height_m, boat.camera.pitch_deg) == (1.2, -5)
    assert boat.camera == clean.camera
    assert np.array_equal(boat.hull, clean.hull)
    assert boat.hull[80, 80] and not boat.hull[60, 80]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "height_m is missing"),
        ("height_m = 1\nhfov_deg = 90", r"\[camera\] is missing above height_m"),
        ("[camera]\nheight_cm = 100", "height_cm is not known here: did you mean height_m"),
        ("[Camera]\nheight_m = 1", "Camera is not known.*camera"),
        ("[camera]\nheight_m = 1,5", "height_m = 1,5.*line 2.*decimal point"),
        ('[camera]\nheight_m = "1 m"', "not a number"),
        ("[camera]\nheight_m = true", "not a number"),
        ("[camera]\nheight_m = nan", "out of range"),
        ("[camera]\nheight_m = 120", "height_m = 120.*metres"),
        ("[camera]\nheight_m = 1\nhfov_deg = 1.57", "hfov_deg = 1.57.*degrees"),
        ("[camera]\nheight_m = 1", "hfov_deg or a calibration"),
        ('[camera]\nheight_m = 1\ncalibration = "gone.yaml"', "gone.yaml is not a file"),
        (BOAT_FILE + "latency_s = 80", "latency_s = 80.*seconds"),
        (BOAT_FILE + "[hull]\npolygon = [[0, 720], [640, 500], [1280, 720]]", "frame_size"),
        (BOAT_FILE + "[hull]\npolygon = [[0, 1], [0.5]]", "three or more"),
        (BOAT_FILE + '[hull]\nmask = "inverse.png"', "white on black"),
        (BOAT_FILE + '[hull]\nmask = "photo.png"', "two shades"),
        (BOAT_FILE + "[scan]\nmin_range_m = 40", "less than the 32 m"),
        (BOAT_FILE + '[mavlink]\nwhen_blind = "clear"', "block or silence"),
        (BOAT_FILE + "[mavlink]\nsystem = 0", "system = 0.*1 to 255"),
        (BOAT_FILE + "[mavlink]\nsystem = 1.5", "whole number"),
        (BOAT_FILE + '[hull]\nmask = "~nobody-at-all/hull.png"', "is not a file"),
        ((BOAT_FILE + '[hull]\nmask = "b\u00e5t.png"').encode("cp1252"), "as UTF-8"),
        pytest.param("a = " + "[" * 50_000, "nested too deeply", id="endless brackets"),
        pytest.param("a" + ".a" * 50_000 + " = 1", "too many parts", id="endless key"),
    ],
)
def test_a_mistake_is_named_in_one_line(load, text, named):
    with pytest.raises(ShorelineError, match=named) as raised:
        load(text)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (r'"b\u00e5t.png"', "b\u00e5t.png"),
        ('"bow \u2013 port.png"', "bow \u2013 port.png"),
        ('"Ann\u2019s \u201chull\u201d.png"', "Ann\u2019s \u201chull\u201d.png"),
        (r'"say \"hull\".png"', 'say "hull".png'),
        ('"bow \u2013 port.png"', "bow - port.png"),
        (r"'boat\hull.png'", "boat/hull.png"),
    ],
)
@pytest.mark.parametrize("other_line", ["", "pitch_deg = \u22125\n"], ids=["valid", "beside a typeset minus"])
def test_a_name_is_read_as_toml_defines_it_and_else_in_plain_characters(load, tmp_path, typed, name, other_line):
    (tmp_path / "ones.png").rename(tmp_path / name)
    assert load(f"{BOAT_FILE}{other_line}[hull]\nmask = {typed}").keys.hull.mask == str(tmp_path / name)


def test_a_name_that_fits_two_files_is_refused(load, tmp_path):
    (tmp_path / "ones.png").rename(tmp_path / "a\u2013b.png")
    (tmp_path / "inverse.png").rename(tmp_path / "a-b.png")
    with pytest.raises(ShorelineError, match="both exist: rename"):
        load(BOAT_FILE + '[hull]\nmask = "a\u2013b.png"')


@pytest.mark.parametrize(("typed", "meant"), [(r'"b\u00e5t"', "b\u00e5t"), (r'"boat\bow"', "boat/bow")])
def test_the_frames_name(load, typed, meant):
    assert load(f"{BOAT_FILE}[ros2]\nframe_id = {typed}").ros2_frame_id == meant


def test_the_autopilots_system_is_optional(load):
    assert load(BOAT_FILE).mavlink_system is None
    assert load(BOAT_FILE + "[mavlink]\nsystem = 7").mavlink_system == 7


def test_a_polygon_in_pixels_equals_one_in_fractions(load):
    fractions = load(BOAT_FILE + "[hull]\npolygon = [[0.25, 1], [0.5, 0.75], [0.75, 1]]")
    pixels = load(BOAT_FILE + "[hull]\nframe_size = [640, 480]\npolygon = [[160,480], [320,360], [480,480]]")
    assert np.array_equal(fractions.hull, pixels.hull)
    assert 1 / 16 < pixels.hull.mean() < 1 / 12


def test_a_damaged_file_never_gives_a_traceback(load):
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(200):
        data = np.frombuffer(TYPED.encode(), np.uint8).copy()
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        try:
            load(data.tobytes())
        except ShorelineError:
            refused += 1
    assert refused > 100


def test_the_manuals_boat_files_load(load):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "mounting.md").read_text(), re.S)
    assert examples and all(load(text).camera.height_m > 0 for text in examples)


def test_the_cameras_own_lens_stands_in_only_where_the_file_has_none(tmp_path):
    (path := tmp_path / "boat.toml").write_text("[camera]\nheight_m = 1")
    assert load_boat(path, Lens.from_hfov(60)).camera.lens == Lens.from_hfov(60)
    path.write_text(BOAT_FILE)
    assert load_boat(path, Lens.from_hfov(60)).camera.lens == Lens.from_hfov(90)
