"""One page for a phone or laptop. The page pulls, so nothing is drawn while nobody watches."""

import base64
import ipaddress
import json
import logging
import socket
import socketserver
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlsplit

import cv2

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.status import Status
from shorelinenet.outputs.base import Output
from shorelinenet.outputs.drawing import draw_overlay, fitted
from shorelinenet.perception.report import Report

log = logging.getLogger(__name__)

_PAGE = Path(__file__).with_name("preview.html")
_POLICY = "default-src 'none'; connect-src 'self'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_PICTURE_WH = 960, 960
_JPEG_QUALITY = 80
_MIN_REDRAW_S = 0.05  # however many are watching


class PreviewOutput(Output):
    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        if not port.isdecimal() or int(port) > 65535:
            raise ShorelineError(f"--preview {address} is not [HOST:]PORT, such as 8080 or 0.0.0.0:8080")
        host = host.strip("[]") or "127.0.0.1"
        self._is_closed = False
        self._newest = Report(0, 0.0, time.monotonic(), "", Status.STARTING, "starting")
        self._drawing = threading.Lock()
        self._drawn: Report | None = None
        self._redraw_at_s = 0.0
        self._state: dict[str, object] = {}
        try:
            self._server = _Server(host, int(port), self)
        except OSError as error:
            raise ShorelineError(f"cannot serve --preview {address} ({error.strerror}): try another") from None
        threading.Thread(target=self._server.serve_forever, args=(0.25,), name="preview", daemon=True).start()
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{self._server.server_address[1]}/"
        log.info("preview at %s", self.url)

    def write(self, report: Report) -> None:
        self._newest = report

    def state(self) -> bytes:
        """Picture and figures in one answer, so that they cannot disagree."""
        with self._drawing:
            report = self._newest.as_of(now_s := time.monotonic())
            is_news = self._drawn is None or report.status != self._drawn.status
            if is_news or (report is not self._drawn and now_s > self._redraw_at_s):
                self._drawn = report
                self._state = report.to_dict() | {"fps": report.fps, "backend": report.backend}
                self._state["dropped"] = report.dropped
                if report.scene:
                    picture = draw_overlay(report, fitted(report.scene.size_wh, _PICTURE_WH))
                    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
                    self._state["jpeg"] = base64.b64encode(jpeg.data).decode()
                self._redraw_at_s = time.monotonic() + _MIN_REDRAW_S
            return json.dumps(self._state).encode()

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        self._server.shutdown()
        self._server.server_close()
        self._drawing.acquire()  # for good: OpenCV must not be at work on a viewer's thread when Python exits


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, preview: PreviewOutput) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.preview, self.is_private = preview, _is_loopback(host)
        super().__init__((host, port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = 10
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError, ValueError):  # a viewer who left, or a malformed request
            super().handle()

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        # Another site's page can point its own name at 127.0.0.1, but cannot hide that name.
        if self.server.is_private and not _is_loopback(urlsplit(f"//{self.headers['Host']}").hostname or ""):
            self.send_error(HTTPStatus.FORBIDDEN, "Use localhost, or give --preview a host")
        elif path == "/":
            self._answer(_PAGE.read_bytes(), "text/html; charset=utf-8")
        elif path == "/state.json":
            self._answer(self.server.preview.state(), "application/json")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _answer(self, body: bytes, content_type: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", _POLICY)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
