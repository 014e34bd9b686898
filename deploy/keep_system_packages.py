"""Run by install.sh inside the new environment, so that pip goes on using the system's OpenCV and NumPy."""

import platform
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

OLDEST_OPENCV = (4, 8)
OLDEST_NUMPY = (1, 23, 2)  # that LiteRT accepts
# JetPack 6, whose only sound ONNX Runtime, like its OpenCV, is built for NumPy 1.
NEEDS_NUMPY_1 = platform.machine() == "aarch64" and sys.version_info < (3, 11)

site_packages = Path(sysconfig.get_path("purelib"))


def find(module: str) -> tuple[tuple[int, ...], bool]:
    """Its version, empty if it does not import, and whether it is the system's."""
    script = f"import {module} as m; print(m.__version__); print(m.__file__)"
    found = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    if found.returncode:
        return (), False
    version, path = found.stdout.splitlines()[-2:]
    return tuple(map(int, re.findall(r"\d+", version)[:3])), not Path(path).is_relative_to(site_packages)


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


version, _ = find("numpy")
constraint = f"numpy=={dotted(version)}" if version else ""
if () < version < OLDEST_NUMPY or (NEEDS_NUMPY_1 and version >= (2,)):
    # The newest NumPy 1, which JetPack 6's OpenCV can load, goes into this environment alone.
    constraint = f"numpy>={dotted(OLDEST_NUMPY)},<2"
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-cache-dir", constraint], check=True)
Path(sys.prefix, "constraints.txt").write_text(constraint)

version, is_the_systems = find("cv2")
if is_the_systems and version >= OLDEST_OPENCV:
    # pip cannot see an OpenCV that apt installed, and would hide it behind one that has no GStreamer.
    record = site_packages / f"opencv_python_headless-{dotted(version)}.dist-info"
    record.mkdir(exist_ok=True)
    (record / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: opencv-python-headless\nVersion: {dotted(version)}\n"
    )
    (record / "RECORD").write_text(f"{record.name}/METADATA,,\n{record.name}/RECORD,,\n")
