"""A camera's password, given to any option of any command, or kept off the command line."""

import logging
import os
from importlib import import_module

import pytest

from rig.mjpeg_camera import MjpegCamera
from rig.processes import COMMAND, command_line, descendants, records, running, wait_for

MISTAKES = [
    "shorelinenet.commands.run --camera {}@127.0.0.1 --fps {}@127.0.0.1",
    "shorelinenet.commands.run --demo --backend={}@127.0.0.1",
    "shorelinenet.commands.run --demo --camera-size {}@127.0.0.1",
    "shorelinenet.commands.run --demo --boat {}@127.0.0.1",
    "shorelinenet.commands.run --demo --engine {}@127.0.0.1",
    "shorelinenet.commands.run --demo --overlay {}@127.0.0.1",
    "shorelinenet.commands.run --input {}@127.0.0.1",
    "shorelinenet.commands.run --cam={}@127.0.0.1",
    "shorelinenet.commands.check --input {}@127.0.0.1",
    "shorelinenet.commands.mount --input a --boat {}@127.0.0.1",
    "shorelinenet.commands.review {}@127.0.0.1",
    "shorelinenet_train.commands.evaluate --camera {}@127.0.0.1",
    "shorelinenet_export.command --target {}@127.0.0.1",
]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_no_commands_error_shows_a_password(mistake, tmp_path, monkeypatch, capfd, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO)
    for start in ("rtsp://me:hunter2", "me:hunter2", "rtps:/me:it's\\hunter2", "127.0.0.1/v?code=hunter2"):
        module, *arguments = (word.replace("{}", start) for word in mistake.split())
        try:
            code = import_module(module).main(arguments)
        except SystemExit as stop:
            code = stop.code
        said = "".join(capfd.readouterr()) + caplog.text
        assert code and said and "hunter2" not in said


def test_options_from_the_environment_stay_out_of_the_process_list(tmp_path):
    with MjpegCamera() as camera:
        url = camera.url.replace("//", "//me:hunter2@")
        options = {"SHORELINE_OPTIONS": f"--camera {url} --threads 1 --max-age 5 --jsonl 'my run.jsonl'"}
        with running(COMMAND, env=os.environ | options, cwd=tmp_path) as process:
            wait_for(lambda: any(line["width"] for line in records(tmp_path / "my run.jsonl")), 60)
            lines = [command_line(pid) for pid in (process.pid, *descendants(process.pid))]
    assert len(lines) > 1
    assert "hunter2" not in "".join(lines) + (tmp_path / "my run.jsonl").read_text()
