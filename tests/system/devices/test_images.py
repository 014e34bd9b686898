"""Both Dockerfiles, built by buildah on Debian stand-ins for their bases. Needs root."""

import json
import os
import shutil
import ssl
import sys

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid() != 0, reason="building images needs root")]

_COMPILERS = "command -v cc gcc g++ c++ cpp nvcc; find /usr -name 'cc1*'"
_VERSIONS = (
    "import cv2, numpy, importlib.util;"
    "print(cv2.__version__, cv2.__file__, numpy.__file__, importlib.util.find_spec('tensorflow'))"
)


class Builder:
    def __init__(self, shell, unpack_debian, folder):
        self._shell, self._unpack_debian, self.folder = shell, unpack_debian, folder
        self._storage = ("--storage-driver", "vfs", "--root", folder / "storage", "--runroot", folder / "run")

    def __call__(self, *arguments):
        # An empty environment, as the host's settings for pip must not reach into the image.
        return self._shell("buildah", *self._storage, *arguments, env={"PATH": os.environ["PATH"]}).strip()

    def stand_in(self, packages):
        root = self.folder / "root"
        self._unpack_debian(root, "--variant=apt", f"--include=ca-certificates,{packages}")
        # The image trusts whom the host trusts, so that a package mirror works for both.
        shutil.copy(ssl.get_default_verify_paths().cafile, root / "etc/host-authorities.crt")
        (root / "etc/pip.conf").write_text("[global]\ncert = /etc/host-authorities.crt\n")
        return root

    def build(self, root, clone, dockerfile, *options):
        container = self("from", "scratch")
        self("add", container, root, "/")
        self("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
        self("commit", "--rm", container, "stand-in")
        options += ("--isolation", "chroot", "--pull-never", "--format", "docker", "--build-arg", "BASE=stand-in")
        self("bud", *options, "-f", clone / "docker" / dockerfile, "-t", "image", clone)
        self._container = self("from", "image")

    def run(self, *command, options=()):
        return self("run", "--isolation", "chroot", *options, self._container, "--", *command)


@pytest.fixture
def builder(shell, unpack_debian, tmp_path):
    (folder := tmp_path / "builder").mkdir()
    yield Builder(shell, unpack_debian, folder)
    shutil.rmtree(folder)


def assert_processes_frames(builder, rendered_set):
    mount = ("--volume", f"{rendered_set / 'images'}:/frames:ro")
    lines = builder.run("shoreline-run", "--input", "/frames", "--frames", "2", "--jsonl", "-", options=mount)
    assert [bool(json.loads(line)["shoreline"]) for line in lines.splitlines()] == [True, True]
    assert builder.run("bash", "-c", _COMPILERS) == ""
    assert builder.run("python", "-c", _VERSIONS).endswith("None")


def test_the_cpu_image_processes_frames(builder, clone, rendered_set):
    builder.build(builder.stand_in("python3-venv"), clone, "Dockerfile.cpu")
    assert_processes_frames(builder, rendered_set)
    assert builder.run("id", "-Gn").split() == ["boat", "dialout", "video"]
    builder.run("env", "SHORELINE_OPTIONS=--demo --frames 1", "shoreline-start")
    assert len(builder.run("ls", "trips").split()) == 1


def test_the_jetson_image_and_the_service_keep_the_systems_opencv_and_numpy(builder, shell, clone, rendered_set):
    """Like JetPack, the stand-in has compilers, apt's NumPy 1 and an OpenCV 4.8 that pip cannot see. It has no CUDA."""
    root = builder.stand_in("python3-numpy,python3-venv,g++,systemd")
    system = root / "usr/lib/python3/dist-packages"
    wheel = ("--no-deps", "--python-version", "3.11", "opencv-python-headless==4.8.0.76")
    shell("uv", "pip", "install", "--python", sys.executable, "--target", system, *wheel)
    shutil.rmtree(*system.glob("opencv*.dist-info"))
    builder.build(root, clone, "Dockerfile.jetson", "--build-arg", "EXTRAS=onnx,mavlink")

    assert_processes_frames(builder, rendered_set)
    version, *places, _ = builder.run("python", "-c", _VERSIONS).split()
    assert (version, [place.startswith("/usr/lib/python3/") for place in places]) == ("4.8.0", [True, True])
    assert (
        builder.run("sh", "-c", "python export/build.py --target tensorrt; echo $?; ls *.onnx") == "1\nmodel.qdq.onnx"
    )

    # The same script, run as on a boat without Docker. Nothing boots here, so the unit's command is run by hand.
    script = """
        export SYSTEMD_OFFLINE=1
        echo 'SHORELINE_OPTIONS="--demo --frames 1 --jsonl -"' >/etc/default/shorelinenet
        /src/deploy/install.sh --python /usr/bin/python3 --service >&2
        systemctl is-enabled shorelinenet
        systemd-analyze verify shorelinenet.service 2>&1
        . /etc/default/shorelinenet; export SHORELINE_OPTIONS
        install -d -o shorelinenet /var/lib/shorelinenet; cd /var/lib/shorelinenet
        runuser -u shorelinenet -- sh -c "$(sed -n 's/^ExecStart=//p' /etc/systemd/system/shorelinenet.service)"
    """
    enabled, line = builder.run("sh", "-ec", script, options=("--volume", f"{clone}:/src:ro")).splitlines()
    assert (enabled, json.loads(line)["frame"]) == ("enabled", 0)

    script = """
        SYSTEMD_OFFLINE=1 /src/deploy/uninstall.sh >&2
        find /opt /etc /usr/local/bin /var/lib -name 'shoreline*' | sort
        ls /var/lib/shorelinenet/trips | wc -l
    """
    left = builder.run("sh", "-ec", script, options=("--volume", f"{clone}:/src:ro")).split()
    assert left == ["/etc/default/shorelinenet", "/var/lib/shorelinenet", "1"]
