import os
import subprocess

import av
import numpy as np
import pytest

from helpers import needs
from rig.pictures import encoded, picture, write_video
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
        ("b frames.avi", "-c:v mpeg4 -q:v 2 -bf 2"),
        ("interlaced.ts", "-c:v libx264 -preset veryfast -crf 15 -flags +ildct+ilme"),
        ("full range.mp4", f"{H264} -vf scale=out_range=pc:out_color_matrix=bt709 -color_range pc -colorspace bt709"),
        ("a.webm", "-c:v libvpx -deadline realtime -b:v 4M"),
        ("lossless.avi", "-c:v huffyuv"),
        ("notes in latin-1.avi", os.fsdecode(b"-c:v mpeg4 -q:v 2 -metadata title=\xe9t\xe9")),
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


H265 = "-c:v libx265 -preset ultrafast -crf 15 -g 6 -x265-params log-level=none:min-keyint=6"
WITH_B_FRAMES = "-c:v libx264 -preset veryfast -crf 15 -g 6 -sc_threshold 0"


def assert_no_wrong_picture_is_ok(frames, clean):
    """Each `ok` picture is one of the clean video's, to the last bit, and some are not `ok`."""
    whole = {frame.bgr.tobytes() for frame in clean}
    assert all(frame.bgr.tobytes() in whole for frame in frames if frame.status == "ok")
    assert "unreadable" in [frame.status for frame in frames]


@pytest.mark.parametrize("options", [H264, WITH_B_FRAMES, H265, "-c:v mpeg2video -q:v 2 -g 6 -bf 2"])
def test_a_lost_transport_packet_is_never_painted_over(convert, options):
    path = convert("a.ts", options)
    clean, data = frames_of(path), path.read_bytes()
    video_packets = [at for at in range(0, len(data), 188) if data[at + 1] & 0x1F == 1 and data[at + 2] == 0]
    for at in np.random.default_rng(0).choice(video_packets[1 : len(video_packets) // 2], 8):
        path.write_bytes(data[:at] + data[at + 188 :])
        frames = frames_of(path)
        assert_no_wrong_picture_is_ok(frames, clean)
        assert frames[-1].status == "ok"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", H264),
        ("a.h264", H264),
        ("a.mkv", f"{WITH_B_FRAMES} -x264-params cqm=jvt"),
        ("a.mkv", f"{H265}:bframes=0"),
    ],
)
@pytest.mark.parametrize("lost", [6, 7])  # a key frame, and the next
def test_pictures_that_build_on_a_missing_frame_are_unreadable_until_a_key_frame(convert, name, options, lost):
    path = convert(name, options)
    frames = frames_of(convert(f"gap {name}", f"-c copy -bsf:v noise=drop=eq(n\\,{lost})", path))
    assert_no_wrong_picture_is_ok(frames, frames_of(path))
    assert [frame.status for frame in frames[:5] + frames[-12:]] == ["ok"] * 17


def test_a_stream_without_key_pictures_is_whole_again_after_a_full_refresh(convert):
    path = convert("a.mkv", f"{H264} -intra-refresh 1")
    frames = frames_of(convert("gap.mkv", "-c copy -bsf:v noise=drop=eq(n\\,3)", path))
    assert_no_wrong_picture_is_ok(frames, frames_of(path))
    assert frames[-1].status == "ok"


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", WITH_B_FRAMES), ("a.mkv", H265), ("a.avi", "-c:v mjpeg -q:v 2")]
)
def test_a_hole_in_a_frame_is_never_painted_over(convert, name, options):
    path = convert(name, options)
    clean, data = frames_of(path), path.read_bytes()
    with av.open(path) as video:
        packets = [(packet.pos, packet.size) for packet in video.demux() if packet.size > 1500]
    for start, size in packets[:6]:
        at = start + size * 2 // 3
        path.write_bytes(data[:at] + bytes(200) + data[at + 200 :])
        assert_no_wrong_picture_is_ok(frames_of(path), clean)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("in the pictures.ts", f"-vf scale=160:180 {H264}"),
        ("in the container.mkv", f"-vf scale=160:180,setsar=1 {H264}"),
        ("a.avi", "-vf scale=320:90 -c:v mjpeg -q:v 2"),
        ("a.jpg", "-vf scale=160:180 -frames:v 1 -q:v 2"),
        ("a.png", "-vf scale=320:90 -frames:v 1"),
    ],
)
def test_pixels_are_made_square(convert, name, options):
    path = convert(name, options)
    if "container" in name:
        path = convert("a.mp4", "-c copy -aspect 16:9", path)
    frame = frames_of(path)[0]
    assert frame.bgr.shape == (180, 320, 3)
    assert np.abs(frame.bgr.astype(int) - picture()).mean() < 6


def test_each_frame_of_a_stream_that_changes_comes_at_its_own_shape(convert, tmp_path):
    filters = "crop=240:180", "null", "crop=240:180,scale=320:180"
    parts = [convert(f"{n}.ts", f"-vf {shape} {WITH_B_FRAMES}") for n, shape in enumerate(filters)]
    (tmp_path / "all.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = frames_of(tmp_path / "all.ts")
    assert [frame.bgr.shape[1::-1] for frame in frames] == [(240, 180)] * 24 + [(320, 180)] * 24 + [(320, 240)] * 24
    assert (np.diff([frame.time_s for frame in frames]) > 0).all()


def test_a_damaged_picture_by_itself_is_an_unreadable_frame(tmp_path):
    (tmp_path / "a.jfif").write_bytes(encoded(picture())[:3000] + b"\xff\xd9")
    [frame] = frames_of(tmp_path / "a.jfif")
    assert (frame.status, frame.bgr) == ("unreadable", None)
