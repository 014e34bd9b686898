import random

import pytest

from shorelinenet.core.redaction import redact, redact_arguments


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:hunter2@cam/live", "rtsp://***@cam/live"),
        ("rtsp://me:hun@te/r#2 @cam:554/live", "rtsp://***@cam:554/live"),
        ("me:hunter2@cam/live", "***@cam/live"),
        ("rtsp:/me:hunter2@cam/live", "rtsp:/***@cam/live"),
        ("rtsp//me:hunter2@cam/live", "rtsp//***@cam/live"),
        ("http://cam/video?user=me&p=hunter2", "http://cam/video?***"),
        ("cam/video?code=hun@ter2", "cam/video?***"),
        ("rtsp://cam/user=me_password=hunter2_channel=1", "rtsp://cam/user=***"),
        ('rtspsrc user-pw="hunter 2" ! decodebin', "rtspsrc user-pw=*** ! decodebin"),
        ("souphttpsrc location=http://cam/v?k=hunter2 ! jpegdec", "souphttpsrc location=http://cam/v?*** ! jpegdec"),
    ],
)
def test_what_is_left_still_names_the_camera(address, shown):
    assert redact(address) == shown


@pytest.mark.parametrize(
    "text",
    [
        "/dev/video0",
        "rtsp://cam:554/live",
        "udp://@239.0.0.1:5000",
        "csi:/base/soc/i2c0mux/i2c@1/imx708@1a",
        "frames/shot@2x.png",
        "v4l2src device=/dev/video0 ! image/jpeg,width=1280 ! jpegdec",
        "camera refuses to connect: is it on, at that port?",
    ],
)
def test_what_holds_no_password_stays(text):
    assert redact(text) == text


def test_no_part_of_any_password_shows_however_the_address_is_mistyped():
    rng = random.Random(0)
    schemes = ["", "rtsp://", "rtsp:/", "rtsp:", "rtsp//", "rtsp;//", "rtps://", "://", "//", "rtsp:\\\\", "rtsp: //"]
    forms = ["me:{}@cam/live", "cam/v?x={}", "cam:80/v?a=1&pin={}&b=2", "me@home.org:{}@cam"]
    for _ in range(3000):
        password = "ZQ".join("".join(rng.choices("@:/?#&=%!'\"\\ ;", k=rng.randrange(3))) for _ in range(4))
        address = rng.choice(schemes) + rng.choice(forms).format(password)
        assert "ZQ" not in redact(address), address
        assert "ZQ" not in redact_arguments(f"{address!r} is no number: {address}", [f"--fps={address}"]), address


def test_a_file_with_an_odd_name_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "12:30@lake.mp4").touch()
    assert redact_arguments("12:30@lake.mp4 is empty", ["12:30@lake.mp4"]) == "12:30@lake.mp4 is empty"
