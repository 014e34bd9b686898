import cv2
import numpy as np
import pytest

from shorelinenet.config.boat import load_boat
from shorelinenet.config.editing import change_boat_file
from shorelinenet.core.errors import ShorelineError

TYPED = "# B\u00e5ten: roll_deg = 9\n[camera]  # f\u00f6r\nheight_m = 1\nhfov_deg = 90\nroll_deg = 1  # 1\u00b0\n"
CHANGES = {"camera": {"pitch_deg": -5.25, "roll_deg": 0.5}, "hull": {"mask": "hull.png"}}
CHANGED = TYPED.replace("= 1  #", "= 0.5  #").replace("r\n", "r\npitch_deg = -5.25\n") + '\n[hull]\nmask = "hull.png"\n'


@pytest.fixture
def path(tmp_path):
    hull = np.zeros((90, 160), np.uint8)
    hull[70:, 60:100] = 255
    cv2.imwrite(str(tmp_path / "hull.png"), hull)
    return tmp_path / "boat.toml"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
def test_every_other_byte_stays(path, mark, encoding, line_end):
    path.write_bytes((mark + TYPED).replace("\n", line_end).encode(encoding))
    change_boat_file(path, CHANGES)
    assert path.read_bytes() == (mark + CHANGED).replace("\n", line_end).encode(encoding)


@pytest.mark.parametrize(
    "typed",
    [
        'camera = {height_m = 1, hfov_deg = 90, roll_deg=2}\nhull = { mask = "old # hull.png" }',
        "camera.height_m = 1\ncamera.hfov_deg = 90",
        "[ \"camera\" ]\nheight_m = 1\nhfov_deg = 90\n'roll_deg' = 2\n[hull]\n[scan]",
        "[camera]\nheight_m = 1\nhfov_deg = 90\npitch_deg\u00a0= \u22123\n[hull]\nmask = \u201cold\\hull 2.png\u201d",
    ],
    ids=["inline", "dotted", "quoted", "word processor"],
)
def test_every_way_to_write_a_table(path, typed):
    path.write_text(typed, "utf-8")
    change_boat_file(path, CHANGES)
    boat = load_boat(path)
    assert (boat.camera.pitch_deg, boat.camera.roll_deg, boat.camera.height_m) == (-5.25, 0.5, 1)
    assert boat.hull[80, 80]


def test_a_name_with_an_accent_suits_a_legacy_file(path):
    path.with_name("hull.png").rename(path.with_name("b\u00e5t.png"))
    path.write_bytes(TYPED.encode("cp1252"))
    change_boat_file(path, {"hull": {"mask": "b\u00e5t.png"}})
    assert load_boat(path).hull[80, 80]


def test_a_link_and_the_permissions_stay(path):
    (real := path.with_name("real.toml")).write_text(TYPED, "utf-8")
    real.chmod(0o640)
    path.symlink_to(real)
    change_boat_file(path, CHANGES)
    assert path.is_symlink() and real.read_text("utf-8") == CHANGED and real.stat().st_mode & 0o777 == 0o640


def test_a_change_that_would_spoil_the_file_is_not_made(path):
    path.write_text(typed := TYPED + "[hull]\npolygon = [[0.25, 1], [0.5, 0.75], [0.75, 1]]\n", "utf-8")
    with pytest.raises(ShorelineError, match=r"left as it was: \[hull\] needs either"):
        change_boat_file(path, CHANGES)
    assert path.read_text("utf-8") == typed
