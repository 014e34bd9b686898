import json
import os
import socket
from contextlib import ExitStack
from dataclasses import replace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest

from browsers import LANDSCAPE, PORTRAIT, SlowLink, chromium
from rig.known_sea import BOAT
from rig.pictures import picture
from rig.processes import wait_for
from shorelinenet import Detector, Obstacle, ShorelineError, Status
from shorelinenet.core.status import Fault
from shorelinenet.navigation.scan import Scan
from shorelinenet.outputs import preview as preview_module
from shorelinenet.outputs.page_server import MAX_CONNECTIONS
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


def port_of(preview):
    return int(preview.url.split(":")[2].rstrip("/"))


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
    port = str(port_of(preview))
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


def test_the_state_holds_the_record_and_the_overlay(preview, report):
    preview.write(report)
    state = json.load(urlopen(preview.url + "state.json"))
    assert report.to_dict().items() <= state.items() and state["jpeg"].startswith("/9j/")


def test_idle_connections_take_few_files_and_keep_no_viewer_out(preview):
    files_before, idlers = len(os.listdir("/dev/fd")), 400  # noqa: PTH208
    with ExitStack() as stack:
        for _ in range(idlers):
            stack.enter_context(socket.create_connection(("127.0.0.1", port_of(preview))))
        assert json.load(urlopen(preview.url + "health.json"))["status"] == "starting"
        assert len(os.listdir("/dev/fd")) - files_before - idlers <= MAX_CONNECTIONS + 2  # noqa: PTH208


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def wait_for_health(browser, text):
    wait_for(lambda: browser.texts("#health") == [text])


def is_within(box, outer):
    across = outer["left"] <= box["left"] and box["right"] <= outer["right"]
    return across and outer["top"] <= box["top"] and box["bottom"] <= outer["bottom"]


def test_the_page_follows_the_verdict(browser, preview, report):
    water = "document.getElementById('water').getAttribute('d')"
    preview.write(report)
    browser.open(preview.url)
    wanted = ["OK", "Nearest 10 m, 30\u00b0 to starboard", "29.9", "tflite", report.source]
    wait_for(lambda: browser.texts("#health, #nearest, #fps, #backend, #source") == wanted)
    wait_for(lambda: browser.value("document.getElementById('picture').naturalWidth") == 320)
    assert browser.value("document.images.length") == 1
    fetched = browser.value("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert all(url.startswith(preview.url) for url in fetched)

    preview.write(Report(1, 0.1, 0.1, "0", Status.STALE, "camera stopped sending"))
    wait_for_health(browser, "Do not trust: camera stopped sending")
    assert browser.value(water) == "" and browser.boxes("#frame.old")
    preview.write(report)
    wait_for(lambda: browser.value(water))
    preview.close()
    wait_for_health(browser, "Do not trust: no answer from the boat")
    assert browser.value(water) == ""


def test_the_nearest_point_is_marked_though_the_only_box_is_on_the_other_side(browser, preview, report):
    ranges_m = np.where(report.scan.bearings_deg == -20, 4.0, report.scan.ranges_m)
    preview.write(replace(report, scan=replace(report.scan, ranges_m=ranges_m)))
    browser.open(preview.url)
    buoy, nearest, boat, picture, ring = (
        wait_for(lambda selector=selector: browser.boxes(selector))[0]
        for selector in ("#marks circle", "#nearest-mark circle", "#boat", "#frame:has(i)", "#captions i")
    )
    wait_for(lambda: browser.texts("#nearest") == ["Nearest 4.0 m, 20\u00b0 to port"])
    assert nearest["left"] < boat["left"] < buoy["left"]
    share_across = (ring["left"] + ring["width"] / 2 - picture["left"]) / picture["width"]
    assert share_across == pytest.approx(0.5 - np.tan(np.radians(20)) / 2, abs=0.01)


@pytest.mark.parametrize(("size_wh", "yaw_deg"), [(PORTRAIT, 90), (LANDSCAPE, 0), (LANDSCAPE, 180)])
def test_all_fits_a_phone_and_can_be_read_wherever_the_camera_points(browser, preview, report, size_wh, yaw_deg):
    preview.write(replace(report, scan=replace(report.scan, ranges_m=np.roll(report.scan.ranges_m, yaw_deg))))
    browser.open(preview.url, size_wh)
    screen = {"left": 0, "top": 0, "right": size_wh[0], "bottom": size_wh[1]}
    captions = wait_for(lambda: browser.boxes("#captions span"))
    chart, water, *ring_labels = wait_for(
        lambda: len(boxes := browser.boxes("#chart, #water, #rings text")) > 3 and boxes
    )
    assert all(is_within(box, screen) for box in browser.boxes("#health, #nearest, #picture, #chart, dl"))
    assert is_within(water, chart) and max(water["width"], water["height"]) > 150
    assert min(box["height"] for box in captions + ring_labels) >= 13


def test_the_end_of_a_file_is_not_a_lost_boat(browser, report):
    with PreviewOutput("0", is_live=False) as preview:
        preview.write(report)
        browser.open(preview.url)
        wait_for_health(browser, "OK")
    wait_for_health(browser, "Finished: the file has ended")
    browser.driver.execute_async_script("setTimeout(arguments[0], 2 * SILENCE_MS)")
    assert browser.texts("#health") == ["Finished: the file has ended"]


def test_on_a_slow_link_the_health_does_not_wait_for_the_picture(browser, preview, report):
    rough = np.random.default_rng(0).integers(0, 256, (180, 320, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    with Detector(threads=1) as detector:
        report = replace(report, frame_bgr=rough, scene=detector.detect(rough))
    preview.write(report)
    sizes = "performance.getEntriesByType('resource').filter(r => r.name.includes('picture')).map(r => r.transferSize)"
    with SlowLink(port_of(preview), 300_000) as link:
        browser.open(link.url)
        wait_for(lambda: len(browser.value(sizes)) >= 3)
        assert 8 * max(browser.value(sizes)) / link.bits_per_s < 0.4
        wait_for_health(browser, "OK")
        with preview._drawing:  # no picture can come at all
            preview.write(report.distrusted(Fault(Status.DARK, "picture too dark")))
            wait_for_health(browser, "Do not trust: picture too dark")
            assert browser.boxes("#frame.old")
