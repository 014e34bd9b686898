import cv2
import numpy as np
import pytest

from rig.known_sea import BOAT, scene_of, sea
from rig.pictures import write_video
from rig.processes import BOAT_FILE
from shorelinenet.commands.mount import main
from shorelinenet.config.boat import load_boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.attitude import LEVEL, Attitude
from shorelinenet.geometry.mounted_camera import MountedCamera
from shorelinenet.navigation.mounting import View, check_long_enough, from_far_edge, from_object
from shorelinenet.synthetic.nature import Weather
from shorelinenet.synthetic.renderer import Renderer
from shorelinenet.synthetic.scenes import rocking


def view(mask, attitude=LEVEL):
    return View.of(scene_of(mask), BOAT.camera, attitude)


def angles(camera):
    return camera.pitch_deg, camera.roll_deg


def test_rocking_averages_out_of_a_long_clip_and_a_short_one_is_refused():
    leans = [rocking(number / 10, 10, 5) for number in range(150)]
    views = [view(sea((), lean.roll_deg + 2, lean.pitch_deg - 6)) for lean in leans]
    assert angles(from_far_edge(BOAT.camera, views)) == pytest.approx((-6, 2), abs=0.15)
    with pytest.raises(ShorelineError, match="rocks too much"):
        from_far_edge(BOAT.camera, views[:15])


def test_the_autopilots_attitude_is_taken_out():
    views = [view(sea((), 2, -6 + trim_deg), Attitude(0, trim_deg)) for trim_deg in (2, 3, 5)]
    assert angles(from_far_edge(BOAT.camera, views)) == pytest.approx((-6, 2), abs=0.05)


@pytest.mark.parametrize(("bank_m", "shore_m", "within_deg"), [(30, 30, 0.3), (80, None, 0.3), (400, None, 0.55)])
def test_a_far_shore_gives_pitch_and_roll(bank_m, shore_m, within_deg, caplog):
    mask = sea((), 2, -6, bank_m=bank_m)
    mask[:60] = 0  # trees, so that a thin far bank does not pass for the horizon
    mask[(mask == 2) & (np.arange(len(mask))[:, None] < 200)] = 0
    assert angles(from_far_edge(BOAT.camera, [view(mask)], shore_m)) == pytest.approx((-6, 2), abs=within_deg)
    assert ("--shore" in caplog.text) == (shore_m is None)


def test_a_view_without_a_far_edge_is_refused():
    with pytest.raises(ShorelineError, match=r"far shore shows in only 0.*--distance"):
        from_far_edge(BOAT.camera, [view(np.ones_like(sea()))])


def test_a_still_or_part_of_a_wave_cannot_tell_the_mount_from_rocking():
    for count in (1, 12):
        with pytest.raises(ShorelineError, match="from rocking"):
            check_long_enough([view(sea((), *rocking(number / 10, 10, 5))) for number in range(count)])


def test_an_object_gives_pitch_and_yaw():
    camera = from_object(BOAT.camera, [view(sea([(4, 8)], 0, -7, bank_m=40))], 8, bearing_deg=0)
    assert (*angles(camera), camera.yaw_deg) == pytest.approx((-7, 0, -4), abs=0.2)


def test_an_object_that_crosses_the_picture_gives_roll_too():
    views = [view(sea([(bearing_deg, 6)], 3, -7, bank_m=40)) for bearing_deg in range(-30, 31, 4)]
    assert angles(from_object(BOAT.camera, views, 6)) == pytest.approx((-7, 3), abs=0.2)
    with pytest.raises(ShorelineError, match="too far to one side"):
        from_object(BOAT.camera, views[:1], 6)


def test_of_two_objects_the_user_must_pick_one():
    views = [view(sea([(0, 8), (25, 4)], 0, -3, bank_m=40))]
    with pytest.raises(ShorelineError, match=r"--at 25\d,21\d"):
        from_object(BOAT.camera, views, 8)
    assert from_object(BOAT.camera, views, 8, (250, 205)).pitch_deg == pytest.approx(-3, abs=0.2)


def test_the_command_measures_a_clip_through_the_network_and_keeps_the_rest_of_the_file(tmp_path, capsys):
    renderer = Renderer(MountedCamera(BOAT.camera.lens, 1, 2.5, -6), (640, 360), Weather(), np.random.default_rng(0))
    video = cv2.VideoWriter(str(clip := tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 360))
    for number in range(8):
        video.write(renderer.render([], time_s=number / 10)[0])
    video.release()
    typed = (BOAT_FILE + "roll_deg = 1  # by eye\n").replace("\n", "\r\n")
    (boat := tmp_path / "boat.toml").write_bytes(typed.encode())

    assert main(["--boat", str(boat), "--input", str(clip), "--write"]) == 0
    camera = load_boat(boat).camera
    assert angles(camera) == pytest.approx((-6, 2.5), abs=0.33)
    pitch, roll = capsys.readouterr().out.splitlines()
    expected = typed.replace("]\r\n", f"]\r\n{pitch}\r\n").replace("roll_deg = 1", roll)
    assert boat.read_bytes() == expected.encode()

    assert main(["--boat", str(boat), "--input", str(clip), "--distance", "800", "--write"]) == 1
    assert "in metres" in capsys.readouterr().err and boat.read_bytes() == expected.encode()


@pytest.mark.parametrize("hulls", [[(130, 190)], [(0, 60), (260, 320)]], ids=["one bow", "a catamaran"])
def test_the_hull_is_drafted_from_a_clip_and_an_earlier_mask_is_kept(tmp_path, hulls):
    renderer = Renderer(BOAT.camera, (320, 240), Weather(), np.random.default_rng(0))
    hull = np.zeros((240, 320), np.uint8)
    for left, right in hulls:
        cv2.fillPoly(hull, [np.array([(left, 240), ((left + right) // 2, 160), (right, 240)])], 255)
    frames = [renderer.render([], rocking(number / 3, 4, 2), number / 3, number)[0] for number in range(24)]
    clip = write_video(
        tmp_path / "clip.mp4", [np.where(hull[..., None], np.uint8((40, 90, 220)), f) for f in frames], 10
    )
    (boat := tmp_path / "boat.toml").write_text(BOAT_FILE)
    (tmp_path / "hull.png").write_bytes(b"painted earlier")

    assert main(["--boat", str(boat), "--input", str(clip), "--hull", "--write"]) == 0
    found = cv2.resize(load_boat(boat).hull.view(np.uint8), (320, 240)) > 0
    assert found[hull > 0].mean() > 0.98 and found[hull == 0].mean() < 0.06
    assert (tmp_path / "hull.1.png").read_bytes() == b"painted earlier"
