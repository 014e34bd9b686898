"""The manual's Python examples run as they are written."""

import re
import subprocess
import sys

import cv2
import pytest

from helpers import ROOT
from rig.pictures import picture, write_video
from rig.processes import BOAT_FILE
from shorelinenet import Status, __version__

EXAMPLES = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs" / "python.md").read_text())


@pytest.mark.parametrize("name", ["watch(", "Perception(", "Detector("])
def test_the_example_runs(tmp_path, name):
    (example,) = (example for example in EXAMPLES if name in example)
    write_video(tmp_path / "trip.mp4", [picture(number, (512, 288)) for number in range(4)])
    cv2.imwrite(str(tmp_path / "harbour.jpg"), picture(0, (512, 288)))
    (tmp_path / "boat.toml").write_text(BOAT_FILE)
    result = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 and result.stdout.count("\n") >= 2, result.stderr


def test_every_status_and_this_version_are_documented():
    assert all(f"| `{status}` |" in (ROOT / "docs" / "running.md").read_text() for status in Status)
    assert f"## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name} links to {name}#{anchor}"
