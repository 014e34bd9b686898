import os
import subprocess

import numpy as np
import pytest

from helpers import needs
from rig.pictures import picture, write_video
from shorelinenet import ShorelineError
from shorelinenet.sources.files import open_input

pytestmark = needs("ffmpeg")

COUNT = 24
H264 = "-c:v libx264 -preset ultrafast -crf 15 -g 6"


@pytest.fixture
def convert(tmp_path):
    clean = write_video(tmp_path / "clean.mp4", [picture(5 * n) for n in range(COUNT)])

    def convert(name, options, source=clean):
        command = ["ffmpeg", "-v", "error", "-i", source, "-threads", "1", *options.split(), tmp_path / name]
        subprocess.run(command, check=True)
        return tmp_path / name

    return convert


def frames_of(path):
    with open_input(path) as source:
        return list(source.frames())


def assert_is_clean_twin(frames):
    assert [frame.status for frame in frames] == ["ok"] * COUNT
    assert max(np.abs(frame.bgr.astype(int) - picture(5 * n)).mean() for n, frame in enumerate(frames)) < 4.5


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", H264),
        ("a.MOV", "-c:v libx265 -preset ultrafast -crf 15 -x265-params log-level=none"),
        ("a.avi", "-c:v mjpeg -q:v 2"),
        ("12:30 été 船.mkv", H264),
        ("a.ts", H264),
        ("a.h264", H264),
        ("ten bit.mp4", f"{H264} -pix_fmt yuv420p10le"),
        ("longer sound.mkv", f"-f lavfi -i sine=d=3 {H264}"),
    ],
)
def test_codecs_and_containers(convert, name, options):
    frames = frames_of(convert(name, options))
    assert_is_clean_twin(frames)
    assert (np.diff([frame.time_s for frame in frames]) > 0).all()


def test_a_name_that_is_not_utf8(convert, tmp_path):
    assert_is_clean_twin(frames_of(convert("a.mp4", H264).rename(tmp_path / os.fsdecode(b"\xe9t\xe9.mp4"))))


@pytest.mark.parametrize(("turn", "degrees"), [("transpose=1", 90), ("transpose=2", 270), ("hflip,vflip", 180)])
def test_a_phones_rotation_is_undone(convert, turn, degrees):
    path = convert("turned.mp4", f"-vf {turn} {H264}")
    # The track's display matrix is written directly: FFmpeg's option for it changed between versions.
    cos, sin = round(np.cos(np.radians(degrees))), round(np.sin(np.radians(degrees)))
    data = bytearray(path.read_bytes())
    at = data.rindex(b"tkhd") + 44
    data[at : at + 20] = (np.array([cos, -sin, 0, sin, cos]) << 16).astype(">i4").tobytes()
    path.write_bytes(data)
    assert_is_clean_twin(frames_of(convert("as played.mp4", H264, path)))
    assert_is_clean_twin(frames_of(path))


def test_a_variable_rate_keeps_its_own_times(convert):
    frames = frames_of(convert("a.mp4", rf"-vf setpts=(N+2*max(N-12\,0))/30/TB -vsync vfr {H264}"))
    assert_is_clean_twin(frames)
    expected_s = [(n + 2 * max(n - 12, 0)) / 30 for n in range(COUNT)]
    assert [frame.time_s for frame in frames] == pytest.approx(expected_s, abs=0.002)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", "-movflags faststart"), ("a.mkv", ""), ("a.avi", "")])
def test_a_recording_cut_short_gives_its_frames_and_then_says_so(convert, name, options):
    path = convert(name, f"{H264} {options}")
    os.truncate(path, path.stat().st_size * 2 // 3)
    frames = []
    with open_input(path) as source, pytest.raises(ShorelineError, match="cut short: only its first"):
        frames.extend(source.frames())
    assert COUNT // 3 < len(frames) < COUNT


def test_a_recording_without_its_index_is_refused(convert):
    path = convert("a.mp4", H264)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(ShorelineError, match="cut short"):
        open_input(path)


def test_damage_in_the_middle_is_reported_and_the_rest_is_read(convert):
    path = convert("a.mp4", H264)
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    path.write_bytes(data)
    frames = frames_of(path)
    assert "unreadable" in [frame.status for frame in frames]
    assert frames[-1].status == "ok"
    assert frames[-1].time_s == pytest.approx((COUNT - 1) / 30, abs=0.002)


def test_a_video_beyond_the_size_limit_is_refused_on_opening(convert):
    with pytest.raises(ShorelineError, match="16400x16, beyond the limit"):
        open_input(convert("a.avi", "-vf scale=16400:16,setsar=1 -frames:v 2 -c:v mjpeg"))
