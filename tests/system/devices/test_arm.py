"""The wheel on an emulated Raspberry Pi 5: Debian 12's Python for aarch64, under qemu."""

import shutil
import sys

import pytest

from shorelinenet.core.images import list_images

pytestmark = pytest.mark.slow

# LiteRT and ONNX Runtime read this file, and crash on the host's.
_CPUINFO = """processor\t: {}
Features\t: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x4
CPU part\t: 0xd0b
CPU revision\t: 1

"""


@pytest.fixture(scope="module")
def arm_python(shell, clone, tmp_path_factory):
    root, dist = tmp_path_factory.mktemp("arm64"), tmp_path_factory.mktemp("dist")
    shell("mmdebstrap", "--arch=arm64", "--variant=extract", "--include=python3,libstdc++6", "bookworm", root)
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text("".join(_CPUINFO.format(core) for core in range(4)))
    shell("uv", "build", "--wheel", "--out-dir", dist, clone)
    platform = ("--python-platform", "aarch64-manylinux_2_36", "--python-version", "3.11", "--only-binary", ":all:")
    (wheel,) = dist.glob("*.whl")
    shell("uv", "pip", "install", "--python", sys.executable, *platform, "--target", root / "site", f"{wheel}[onnx]")
    qemu = ("qemu-aarch64-static", "-cpu", "cortex-a76", "-L", root, "-E", f"PYTHONPATH={root / 'site'}")
    yield lambda *arguments: shell(*qemu, root / "usr/bin/python3.11", *arguments, cwd=dist)
    shutil.rmtree(root)


@pytest.mark.parametrize("backend", ["tflite", "onnx"])
@pytest.mark.parametrize("frames", ["rendered_set", "real_data"])
def test_aarch64_gives_the_same_masks(backend, frames, request, arm_python, assert_same_masks, tmp_path):
    folder = request.getfixturevalue(frames)
    paths = list_images(folder / "mastr1325/images")[::200] if frames == "real_data" else list_images(folder / "images")
    (images := tmp_path / "images").mkdir()
    for path in paths[:6]:
        shutil.copy(path, images)
    script = (
        "import platform, sys; from shorelinenet.commands import run; print(platform.machine(), run.__file__);"
        "sys.exit(run.main())"
    )
    said = arm_python(
        "-c", script, "--input", images, "--backend", backend, "--threads", 1, "--masks", tmp_path / backend
    )
    assert said.startswith("aarch64")
    assert "/site/shorelinenet/" in said
    assert_same_masks(images, tmp_path / backend)
