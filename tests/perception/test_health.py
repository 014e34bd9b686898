import cv2
import numpy as np
import pytest

from rig.pictures import picture
from shorelinenet.core.images import read_image
from shorelinenet.perception.health import HealthCheck

SIZE_WH = 640, 360
ROWS, COLUMNS = np.mgrid[-1:1:360j, -1:1:640j][..., None]


def sensed(levels, noise=2.0, seed=0):
    return np.clip(levels + np.random.default_rng(seed).normal(0, noise, (360, 640, 3)), 0, 255).astype(np.uint8)


def stamped(bgr, text="2027-01-02 12:00:00"):
    return cv2.putText(bgr, text, (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2)


CASES = {
    "night": (lambda view: sensed(view * 0.05), "dark"),
    "lens cap, with the camera's clock": (lambda view: stamped(sensed(12, noise=6)), "dark"),
    "glare": (lambda view: sensed(view * 5.0 + 60), "blown_out"),
    "tape": (lambda view: sensed(110, noise=8), "covered"),
    "tape, with the camera's clock": (lambda view: stamped(sensed(110)), "covered"),
    "a finger": (lambda view: sensed(np.array([50, 60, 170]) * (1 - 0.35 * (ROWS**2 + COLUMNS**2))), "covered"),
    "a bag": (lambda view: sensed(cv2.GaussianBlur(view, (0, 0), 60)), "covered"),
    "tape over the lower half": (lambda view: sensed(np.where(ROWS > -0.1, (70, 90, 120), view)), "covered"),
    "tape over one side": (lambda view: sensed(np.where(COLUMNS > 0.3, 140, view)), "covered"),
    "mist on the lens": (lambda view: sensed(cv2.GaussianBlur(view, (0, 0), 14), noise=0), "covered"),
    "night, under lights": (lambda view: sensed(np.where(abs(ROWS + 0.4) < 0.1, 250, view * 0.06)), "dark"),
    "glare on the water": (lambda view: sensed(np.where(ROWS > 0.1, 300.0, view)), "blown_out"),
    "a clear day": (sensed, "ok"),
    "dusk": (lambda view: sensed(view * 0.3, noise=4), "ok"),
    "fog": (lambda view: sensed(view * 0.15 + 170), "ok"),
    "out of focus": (lambda view: sensed(cv2.GaussianBlur(view, (0, 0), 4)), "ok"),
    "a glassy sea in fog": (lambda view: sensed(np.where(ROWS > 0.03, 180, 192), noise=1), "ok"),
}


@pytest.mark.parametrize("case", CASES)
def test_single_pictures(case):
    spoil, expected = CASES[case]
    assert statuses([spoil(picture(0, SIZE_WH))], is_sequence=False) == [expected]


def statuses(pictures, is_sequence=True):
    health = HealthCheck(is_sequence)
    faults = (health.fault(bgr, number / 30) for number, bgr in enumerate(pictures))
    return [fault.status if fault else "ok" for fault in faults]


def test_a_frozen_picture_is_flagged_within_half_a_second_and_clears():
    found = statuses([stamped(picture(min(n, 5) + max(n - 30, 0), SIZE_WH), f"{n}") for n in range(40)])
    assert set(found[:10]) == set(found[35:]) == {"ok"}
    assert set(found[5 + 12 : 31]) == {"frozen"}


@pytest.mark.parametrize("row", [30, 60, 180, 340])
def test_a_running_clock_anywhere_does_not_hide_a_frozen_picture(row):
    def still(number):
        text = f"2027-01-02 12:00:{number:02}.{number**3 % 997}"
        return cv2.putText(picture(0, SIZE_WH), text, (40, row), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 3)

    assert set(statuses(map(still, range(20)))[12:]) == {"frozen"}


@pytest.mark.parametrize("length", [2, 3, 8, 30, 60])
@pytest.mark.parametrize("noise", [0, 0.4], ids=["exact", "encoded"])
def test_a_short_loop_is_frozen_once_it_has_gone_round(length, noise):
    rng = np.random.default_rng(0)
    loop = [sensed(picture(3 * number, SIZE_WH), seed=number)[::2, ::2] for number in range(length)]
    found = statuses(loop[n % length] ^ (rng.random((180, 320, 1)) < noise) for n in range(length + 20))
    assert set(found[:length]) == {"ok"} and set(found[length + 12 :]) == {"frozen"}


def test_one_twitch_does_not_thaw_a_frozen_picture():
    assert set(statuses([picture(0)] * 15 + [picture(1)] * 15)[12:]) == {"frozen"}


def test_a_moored_boat_is_not_frozen():
    assert set(statuses(sensed(picture(0, SIZE_WH), noise=0.5, seed=n) for n in range(16))) == {"ok"}


def test_copies_of_a_still_are_not_frozen():
    assert set(statuses([picture()] * 20, is_sequence=False)) == {"ok"}


def test_real_frames_are_trusted(real_data):
    for folder in [real_data / name / "images" for name in ("mastr1325", "usvinland", "dasha-river")]:
        found = statuses(map(read_image, sorted(folder.glob("*.*"))[::4]), is_sequence=False)
        assert found.count("ok") >= 0.99 * len(found) > 0
