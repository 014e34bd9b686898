import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from shorelinenet import Detector
from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.images import list_images

CLONE = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def clone():
    return CLONE


@pytest.fixture(scope="session")
def shell():
    """Runs a command that must succeed, and returns its standard output."""

    def run(*command, **options):
        program = shutil.which(str(command[0]), path=Path(sys.executable).parent) or shutil.which(str(command[0]))
        if not program:
            pytest.skip(f"needs {command[0]}: docs/jetson-and-pi.md lists the tools")
        result = subprocess.run([program, *map(str, command[1:])], capture_output=True, text=True, **options)
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
        return result.stdout

    return run


@pytest.fixture(scope="session")
def unpack_debian(shell, tmp_path_factory):
    """Fills a folder with Debian 12. The folder that DEBIAN_ROOTS names, if any, keeps each for the next run."""
    kept = Path(os.environ.get("DEBIAN_ROOTS") or tmp_path_factory.mktemp("debian"))

    def unpack(root, *options):
        archive = kept / f"{hashlib.sha256(repr(options).encode()).hexdigest()[:12]}.tar"
        if not archive.exists():
            with replacing(archive) as scratch:
                shell("mmdebstrap", *options, "bookworm", scratch)
        root.mkdir(exist_ok=True)
        shell("tar", "--extract", "--exclude=./dev/*", "--file", archive, "--directory", root)

    return unpack


@pytest.fixture(scope="session")
def assert_same_masks():
    """Holds masks that were made elsewhere to int8 parity with the ones made here."""

    def check(images, masks):
        with Detector(backend="tflite", threads=1) as detector:
            agreements = [
                detector.detect(cv2.imread(str(path))).mask == cv2.imread(str(masks / f"{path.stem}.png"), 0)
                for path in list_images(images)
            ]
        print(f"\n{masks.name}: {100 * np.mean(agreements):.3f} % of pixels agree on {len(agreements)} frames")
        assert np.mean(agreements) >= 0.995

    return check
