import os
import shutil
from dataclasses import replace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest

from helpers import needs
from rig.known_sea import BOAT
from rig.pictures import picture
from rig.processes import wait_for
from shorelinenet import Detector, Obstacle, ShorelineError, Status
from shorelinenet.navigation.scan import Scan
from shorelinenet.outputs import preview as preview_module
from shorelinenet.outputs.preview import PreviewOutput
from shorelinenet.perception.report import Report


@pytest.fixture
def preview():
    with PreviewOutput("0") as preview:
        yield preview


@pytest.fixture(scope="module")
def report():
    """A buoy 30 degrees to starboard at 10 m."""
    with Detector(threads=1) as detector:
        scene = detector.detect(picture())
    bearings_deg = np.arange(-180.0, 180)
    ranges_m = np.where(abs(bearings_deg) > 45, np.nan, np.where(bearings_deg == 30, 10, np.inf))
    return Report(
        *(0, 0.0, 0.0, "<img src=x onerror=alert(1)>.jpg", Status.OK),
        frame_bgr=picture(),
        scene=scene,
        obstacles=[Obstacle((240, 90, 250, 100), 0.9, 7, 30.0, 10.0)],
        scan=Scan(bearings_deg, ranges_m, 0.5, 40.0),
        boat=BOAT,
        backend="tflite",
        fps=29.9,
    )


def test_it_is_private_by_default(preview):
    assert preview.url.startswith("http://127.0.0.1:")
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request(preview.url + "state.json", headers={"Host": "elsewhere.example"}))


def test_closing_twice_is_harmless(preview):
    preview.close()
    preview.close()
    with pytest.raises(OSError, match="refused"):
        urlopen(preview.url)


def test_a_port_in_use_is_named(preview):
    port = preview.url.split(":")[2].rstrip("/")
    with pytest.raises(ShorelineError, match=f"{port}.*in use"):
        PreviewOutput(port)


def test_it_draws_only_for_a_viewer_and_once_for_all(preview, report, monkeypatch):
    drawn, draw = [], preview_module.draw_overlay
    monkeypatch.setattr(preview_module, "draw_overlay", lambda *given: drawn.append(given[0]) or draw(*given))
    for number in range(5):
        preview.write(replace(report, frame_number=number))
    assert drawn == []
    for _ in range(3):
        urlopen(preview.url + "state.json").close()
    assert [report.frame_number for report in drawn] == [4]


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    for flag in ["--headless", "--disable-gpu", *quiet.split(), *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser


@needs("chromium", "chromedriver")
def test_the_page_in_a_browser(browser, report):
    def value(expression):
        return browser.execute_script(f"return {expression}")

    def text(name):
        return value(f"document.getElementById('{name}').textContent")

    water = "document.getElementById('water').getAttribute('d')"
    with PreviewOutput("0") as preview:
        preview.write(report)
        browser.set_window_size(400, 800)
        browser.get(preview.url)
        wanted = ["OK", "29.9", "tflite", "10 m", report.source]
        wait_for(lambda: [text(name) for name in ("health", "fps", "backend", "nearest", "source")] == wanted)
        wait_for(lambda: value("document.getElementById('picture').naturalWidth") == 320)
        assert float(wait_for(lambda: value("document.querySelector('#marks circle')?.getAttribute('cx')"))) > 0
        assert value("document.images.length") == 1
        assert value("document.documentElement.scrollWidth <= innerWidth")
        assert all(
            url.startswith(preview.url) for url in value("performance.getEntriesByType('resource').map(r => r.name)")
        )

        preview.write(Report(1, 0.1, 0.1, "0", Status.STALE, "camera stopped sending"))
        wait_for(lambda: text("health") == "Do not trust: camera stopped sending")
        assert value(water) == ""
        preview.write(report)
        wait_for(lambda: value(water))
    wait_for(lambda: text("health") == "Do not trust: no answer from the boat")
    assert value(water) == ""
