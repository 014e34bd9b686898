"""What can be checked of the deployment files without building anything."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from rig.processes import COMMAND


def test_the_dockerfiles_pass_hadolint(shell, clone):
    assert shell("hadolint", clone / "docker/Dockerfile.jetson", clone / "docker/Dockerfile.cpu") == ""


def test_the_scripts_pass_shellcheck(shell, clone):
    assert shell("shellcheck", *clone.glob("deploy/*.sh"), clone / "deploy/shoreline-start") == ""


def test_compose_starts_without_a_camera_restarts_and_keeps_the_engine(shell, clone):
    config = shell(
        "docker-compose", "-f", clone / "docker/compose.yaml", "--profile", "*", "config", "--format", "json"
    )
    services = json.loads(config)["services"]
    assert set(services) == {"jetson", "cpu"}
    for service in services.values():
        assert (clone / service["build"]["dockerfile"]).is_file()
        assert (service["command"], service["restart"]) == (["shoreline-start"], "unless-stopped")
        assert service["environment"]["SHORELINE_OPTIONS"].startswith("--camera")
        assert "devices" not in service
        assert "c 81:* rw" in service["device_cgroup_rules"]
        assert {("bind", "/dev"), ("volume", "/cache")} <= {(v["type"], v["target"]) for v in service["volumes"]}


def test_the_jetson_image_has_one_base(clone):
    bases = re.findall(r"(?m)^FROM (\S+)", (clone / "docker/Dockerfile.jetson").read_text())
    assert set(bases) == {"${BASE}", "system"}


def test_the_service_restarts_whatever_ends_the_run_and_outlives_a_killed_build(clone):
    lines = (clone / "deploy/shorelinenet.service").read_text().splitlines()
    assert {"Restart=always", "StartLimitIntervalSec=0", "OOMPolicy=continue"} <= set(lines)
    assert "ExecStart=/opt/shorelinenet/bin/shoreline-start" in lines


@pytest.fixture
def start(clone, tmp_path):
    """Runs shoreline-start in `tmp_path`, beside the real shoreline-run."""
    (programs := tmp_path / "bin").mkdir()
    shutil.copy(clone / "deploy/shoreline-start", programs)
    (programs / "shoreline-run").write_text(f'#!/bin/sh\necho "$#" >argument-count\nexec {shlex.join(COMMAND)} "$@"')
    (programs / "shoreline-run").chmod(0o755)

    def run(options):
        environment = os.environ | {"SHORELINE_OPTIONS": f"--demo --frames 1 --threads 1 {options}"}
        settings = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True, "check": True}
        return subprocess.run([programs / "shoreline-start"], **settings)

    return run


def test_options_that_say_nothing_of_trips_record_one_and_stay_off_the_command_line(start, tmp_path):
    start("--jsonl 'two words.jsonl'")
    assert len(list(tmp_path.glob("trips/*"))) == 1
    assert (tmp_path / "two words.jsonl").exists()
    assert (tmp_path / "argument-count").read_text() == "0\n"
    start("--keep 0")
    assert len(list(tmp_path.glob("trips/*"))) == 1


def test_a_folder_that_takes_no_trips_does_not_stop_the_boat(start, tmp_path):
    (tmp_path / "trips").touch()
    result = start("--jsonl -")
    assert json.loads(result.stdout)["frame"] == 0
    assert "no trip is recorded" in result.stderr


def test_uninstalling_spares_what_it_did_not_install(clone, tmp_path):
    for name in ("pyvenv.cfg", "bin/mine", "boat.toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    command = [clone / "deploy/uninstall.sh", "--prefix", tmp_path]
    assert subprocess.run(command, capture_output=True).returncode == 1
    assert (tmp_path / "bin/mine").exists()
    (tmp_path / ".made-by-shorelinenet").touch()
    subprocess.run(command, capture_output=True, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["boat.toml"]
