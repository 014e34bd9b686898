"""What can be checked of the deployment files without building anything."""

import json


def test_the_dockerfiles_pass_hadolint(shell, clone):
    assert shell("hadolint", clone / "docker/Dockerfile.jetson", clone / "docker/Dockerfile.cpu") == ""


def test_the_install_script_passes_shellcheck(shell, clone):
    assert shell("shellcheck", clone / "deploy/install.sh") == ""


def test_compose_starts_without_a_camera_restarts_and_keeps_the_engine(shell, clone):
    config = shell(
        "docker-compose", "-f", clone / "docker/compose.yaml", "--profile", "*", "config", "--format", "json"
    )
    services = json.loads(config)["services"]
    assert set(services) == {"jetson", "cpu"}
    for service in services.values():
        assert (clone / service["build"]["dockerfile"]).is_file()
        assert (service["command"][0], service["restart"]) == ("shoreline-run", "unless-stopped")
        assert "devices" not in service
        assert "c 81:* rw" in service["device_cgroup_rules"]
        assert {("bind", "/dev"), ("volume", "/cache")} <= {(v["type"], v["target"]) for v in service["volumes"]}
