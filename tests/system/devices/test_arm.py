"""The wheel on an emulated Raspberry Pi 5 and Jetson Orin: Debian 12's Python for aarch64, under qemu."""

import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from inference.gpu import DOUBLES
from shorelinenet.core.images import list_images

pytestmark = pytest.mark.slow

# LiteRT and ONNX Runtime read this file, and crash on the host's.
_CPUINFO = """processor\t: {core}
Features\t: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: {part}
CPU revision\t: 1

"""
_CORTEX_A76, _CORTEX_A78AE = "0xd0b", "0xd42"
_WHEELS = ("--python", sys.executable, "--python-platform", "aarch64-manylinux_2_35", "--only-binary", ":all:")

_FIRST_START = """
import logging, sys, threading, numpy, shorelinenet
from shorelinenet.inference import choice
from shorelinenet.inference.engines import build_process
logging.basicConfig(level="INFO")
build_process._GATE_FRAMES, choice.BUNDLED_SIZE_WH = 1, (256, 192)  # qemu is slow
with shorelinenet.Detector(threads=1) as detector:
    for thread in threading.enumerate():
        if thread.name == "engine":
            thread.join()
    print(detector.backend.name, detector.detect(numpy.zeros((48, 64, 3), numpy.uint8)).mask.shape)
"""


class Board:
    def __init__(self, shell, root):
        self._shell, self.root = shell, root
        self.python = root / "usr/bin/python-under-qemu"

    def install(self, folder, *requirements):
        self._shell("uv", "pip", "install", *_WHEELS, "--python-version", "3.11", "--target", folder, *requirements)

    def boot(self, part, core_count, online_count, *packages):
        """`packages` are folders that come before the wheel's."""
        cores = self.root / "sys/devices/system/cpu"
        cores.mkdir(parents=True, exist_ok=True)
        every, offline = f"0-{core_count - 1}", f"{online_count}-{core_count - 1}" * (online_count < core_count)
        layout = {"possible": every, "present": every, "online": f"0-{online_count - 1}", "offline": offline}
        for name, text in layout.items():
            (cores / name).write_text(f"{text}\n")
        (self.root / "proc").mkdir(exist_ok=True)
        cpuinfo = "".join(_CPUINFO.format(core=core, part=part) for core in range(online_count))
        (self.root / "proc/cpuinfo").write_text(cpuinfo)

        # With -0 this script is sys.executable, so that the processes that Python starts are emulated too.
        path = ":".join(map(str, (*packages, self.root / "site")))
        qemu = ["qemu-aarch64-static", "-cpu", "cortex-a76", "-L", self.root, "-0", self.python]
        qemu += ["-E", f"PYTHONPATH={path}", self.root / "usr/bin/python3.11"]
        self.python.write_text(f'#!/bin/sh\nulimit -c 0\nexec {shlex.join(map(str, qemu))} "$@"\n')
        self.python.chmod(0o755)

    def run(self, script, *arguments):
        command = [self.python, "-c", script, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=self.root)


@pytest.fixture(scope="module")
def wheel(shell, clone, tmp_path_factory):
    shell("uv", "build", "--wheel", "--out-dir", dist := tmp_path_factory.mktemp("dist"), clone)
    return next(dist.glob("*.whl"))


@pytest.fixture(scope="module")
def board(shell, unpack_debian, wheel, tmp_path_factory):
    shell("qemu-aarch64-static", "--version")
    board = Board(shell, tmp_path_factory.mktemp("arm64"))
    unpack_debian(board.root, "--arch=arm64", "--variant=extract", "--include=python3,libstdc++6")
    board.install(board.root / "site", f"{wheel}[onnx]")
    yield board
    shutil.rmtree(board.root)


@pytest.fixture
def orin_with(board, tmp_path, monkeypatch):
    """Boots an Orin with four of its eight cores online, these packages, and the double of TensorRT."""

    def boot(*requirements):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        board.install(tmp_path / "packages", "--no-deps", *requirements)
        board.boot(_CORTEX_A78AE, 8, 4, DOUBLES, tmp_path / "packages")
        return board

    return boot


def test_an_onnxruntime_that_aborts_on_an_orin_stops_neither_the_run_nor_the_check(orin_with):
    orin = orin_with("onnxruntime==1.23.2")
    assert orin.run("import onnxruntime").returncode == -signal.SIGABRT

    first_start = orin.run(_FIRST_START)
    assert (first_start.returncode, first_start.stdout) == (0, "tflite (48, 64)\n"), first_start.stderr
    assert "cores are offline): install its version 1.18.1" in first_start.stderr

    script = "import sys; from shorelinenet.commands import check; check._TIMED_RUNS = 1; sys.exit(check.main())"
    check = orin.run(script, "--frames", 1, "--backend", "onnx")
    assert check.returncode == 1
    assert "UNUSABLE" in check.stdout and "cores are offline" in check.stdout


def test_an_abort_that_nothing_foresaw_ends_only_the_build(orin_with):
    orin = orin_with("onnxruntime==1.23.2")
    (orin.root / "sys/devices/system/cpu/offline").write_text("\n")
    first_start = orin.run(_FIRST_START)
    assert (first_start.returncode, first_start.stdout) == (0, "tflite (48, 64)\n"), first_start.stderr
    assert "the build crashed (Aborted" in first_start.stderr


def test_the_onnxruntime_that_jetpack_6_is_given_builds_an_engine_on_an_orin(orin_with, shell, wheel):
    chosen = shell("uv", "pip", "compile", *_WHEELS, "--python-version", "3.10", "-", input=f"{wheel}[onnx]").split()
    orin = orin_with(*(pin for pin in chosen if pin.startswith(("onnx", "numpy==", "opencv", "ml-dtypes=="))))
    first_start = orin.run(_FIRST_START)
    assert (first_start.returncode, first_start.stdout) == (0, "tensorrt (48, 64)\n"), first_start.stderr


@pytest.mark.parametrize("backend", ["tflite", "onnx"])
@pytest.mark.parametrize("frames", ["rendered_set", "real_data"])
def test_aarch64_gives_the_same_masks(backend, frames, request, board, assert_same_masks, tmp_path):
    folder = request.getfixturevalue(frames)
    paths = list_images(folder / "mastr1325/images")[::200] if frames == "real_data" else list_images(folder / "images")
    (images := tmp_path / "images").mkdir()
    for path in paths[:6]:
        shutil.copy(path, images)
    script = (
        "import platform, sys; from shorelinenet.commands import run; print(platform.machine(), run.__file__);"
        "sys.exit(run.main())"
    )
    board.boot(_CORTEX_A76, 4, 4)
    result = board.run(script, "--input", images, "--backend", backend, "--threads", 1, "--masks", tmp_path / backend)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("aarch64")
    assert "/site/shorelinenet/" in result.stdout
    assert_same_masks(images, tmp_path / backend)
