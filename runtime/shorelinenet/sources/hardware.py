"""What this computer is, and which cameras are plugged into it."""

import os
import platform
from pathlib import Path

import cv2
import numpy as np

_CSI_DRIVERS = ("vi-output", "unicam", "rp1-cfe")
_NOT_CAMERAS = ("bcm2835-", "pispbe", "rpivid", "rpi-hevc")  # a Pi's codecs and image processors


def describe_device(root: Path = Path("/")) -> str:
    board = _text(root / "sys/firmware/devicetree/base/model") or platform.system()
    release = _text(root / "etc/nv_tegra_release").lstrip("# ").split(", GCID")[0]
    return (
        f"{board}{f' (L4T {release})' if release else ''}, {platform.machine()}, {os.cpu_count()} cores; "
        f"Python {platform.python_version()}, NumPy {np.__version__}, OpenCV {cv2.__version__}"
    )


def describe_cameras(root: Path = Path("/")) -> list[str]:
    """One line a camera: the `--camera` option that opens it, and its name."""
    stable_paths = {link.resolve(): link for link in (root / "dev/v4l/by-id").glob("*")}
    lines = []
    for node in sorted((root / "sys/class/video4linux").glob("video*")):
        name, device = _text(node / "name"), root / "dev" / node.name
        # A USB camera's second node carries only metadata.
        if _text(node / "index") != "0" or name.startswith(_NOT_CAMERAS):
            continue
        line = f"--camera {stable_paths.get(device.resolve(), device)}: {name}"
        if name.startswith(_CSI_DRIVERS):
            line = f"--camera csi:0: {name}"
        elif not device.exists():
            line += f" (hidden from this container: start it with --device {device})"
        elif not os.access(device, os.R_OK | os.W_OK):
            line += " (no permission: sudo usermod -aG video $USER, and log in again)"
        lines.append(line)
    return lines


def _text(path: Path) -> str:
    return path.read_text(errors="replace").strip("\0\n ") if os.access(path, os.R_OK) else ""
