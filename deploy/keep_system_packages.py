"""Run by install.sh in the new environment: prints pip constraints that keep the system's OpenCV and NumPy in use."""

import re
import sysconfig
from importlib.util import find_spec
from pathlib import Path

OLDEST_OPENCV = (4, 8)
OLDEST_NUMPY = (1, 23, 2)  # that LiteRT accepts


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:3])


def is_the_systems(module: str) -> bool:
    spec = find_spec(module)
    return bool(spec and spec.origin and not Path(spec.origin).is_relative_to(site_packages))


site_packages = Path(sysconfig.get_path("purelib"))

if find_spec("numpy"):
    import numpy as np

    # One that is too old is joined, inside the environment only, by a newer one that the system's OpenCV can load.
    print(f"numpy=={np.__version__}" if numbers(np.__version__) >= OLDEST_NUMPY else "numpy<2")

if is_the_systems("cv2"):
    import cv2

    if numbers(cv2.__version__) >= OLDEST_OPENCV:
        # pip cannot see an OpenCV that apt installed, and would hide it behind one that has no GStreamer.
        version = ".".join(map(str, numbers(cv2.__version__)))
        record = site_packages / f"opencv_python_headless-{version}.dist-info"
        record.mkdir(exist_ok=True)
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: opencv-python-headless\nVersion: {version}\n")
        (record / "RECORD").write_text(f"{record.name}/METADATA,,\n{record.name}/RECORD,,\n")
