"""What this computer is, and which cameras are plugged into it."""

import itertools
import os
import platform
from pathlib import Path

import cv2
import numpy as np

_JETSON_CSI_DRIVER = "vi-output"
_PI_CSI_DRIVERS = ("unicam", "rp1-cfe")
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
    nodes = sorted((root / "sys/class/video4linux").glob("video*"), key=lambda node: int(node.name[len("video") :]))
    csi_numbers = itertools.count()
    lines = []
    for node in nodes:
        name = _text(node / "name")
        if name.startswith(_JETSON_CSI_DRIVER):  # all are one device's nodes, so each has another index
            lines.append(f"--camera csi:{next(csi_numbers)}: {name}")
        elif _text(node / "index") != "0" or name.startswith(_NOT_CAMERAS):  # later nodes carry only metadata
            continue
        elif not name.startswith(_PI_CSI_DRIVERS):
            lines.append(_describe_usb_camera(root, node.name, name))
        elif next(csi_numbers) == 0:
            lines.append(f"--camera csi:0: {name}")
        else:
            lines.append(f"--camera csi:NAME: {name} (rpicam-hello --list-cameras shows its NAME, from /base on)")
    return lines


def _describe_usb_camera(root: Path, node_name: str, name: str) -> str:
    device = root / "dev" / node_name
    stable_paths = {link.resolve(): link for link in (root / "dev/v4l/by-id").glob("*")}
    line = f"--camera {stable_paths.get(device.resolve(), device)}: {name}"
    if not device.exists():
        return f"{line} (hidden from this container: start it with --device {device})"
    if not os.access(device, os.R_OK | os.W_OK):
        return f"{line} (no permission: sudo usermod -aG video $USER, and log in again)"
    return line


def _text(path: Path) -> str:
    return path.read_text(errors="replace").strip("\0\n ") if os.access(path, os.R_OK) else ""
