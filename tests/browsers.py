"""Real Chromium, and a slow link to put before it."""

import os
import shutil
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress

import pytest

PORTRAIT, LANDSCAPE = (390, 700), (760, 330)  # what a phone's browser leaves for the page


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url, size_wh=PORTRAIT):
        self.turn(size_wh)
        self.driver.get(url)

    def turn(self, size_wh):
        screen = {"width": size_wh[0], "height": size_wh[1], "deviceScaleFactor": 1, "mobile": True}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll('{selector}')].map(node => node.textContent)")

    def boxes(self, selector):
        """Where each match is on the screen, as dicts with left, right, top, bottom, width and height."""
        return self.value(f"[...document.querySelectorAll('{selector}')].map(node => node.getBoundingClientRect())")


@contextmanager
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    for flag in ["--headless", "--disable-gpu", *quiet.split(), *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield Browser(driver)


class SlowLink(socketserver.ThreadingTCPServer):
    """A proxy to a port on loopback. All its connections share one queue, first in and first out, as on a radio."""

    daemon_threads = True

    def __init__(self, port, bits_per_s):
        self.port, self.bits_per_s = port, bits_per_s
        self._queue, self._free_at_s = threading.Lock(), 0.0
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, viewer, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as boat:
            threading.Thread(target=self._carry, args=(viewer, boat), daemon=True).start()
            self._carry(boat, viewer)

    def _carry(self, sender, receiver):
        with suppress(OSError):
            receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := sender.recv(1 << 20):
                with self._queue:
                    due_s = self._free_at_s = max(self._free_at_s, time.monotonic()) + 8 * len(data) / self.bits_per_s
                time.sleep(max(due_s - time.monotonic(), 0))
                receiver.sendall(data)
            receiver.shutdown(socket.SHUT_WR)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
