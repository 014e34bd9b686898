"""One page for a phone or laptop. The page pulls, so nothing is drawn while nobody watches.

It asks for the health and for the picture apart, so that on a slow link the health does not wait for the picture.
"""

import base64
import json
import logging
import math
import socket
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.status import Status
from shorelinenet.navigation.nearest import Nearest, nearest_in
from shorelinenet.outputs.base import Output
from shorelinenet.outputs.drawing import caption, draw_overlay, fitted
from shorelinenet.outputs.page_server import PageServer
from shorelinenet.perception.record import scan_record
from shorelinenet.perception.report import Report

log = logging.getLogger(__name__)

_Answer = tuple[bytes, dict[str, str]]

_PAGE = Path(__file__).with_name("preview.html")
_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src blob: data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)
# The longer side in pixels, and the JPEG quality. The page picks the best that its link carries quickly.
_GRADES = {"0": (240, 40), "1": (320, 45), "2": (480, 50), "3": (640, 65), "4": (960, 80)}
_BEST_GRADE = "4"
_MIN_REDRAW_S = 0.05  # however many are watching
_HOLD_S = 0.1  # a question about an unchanged status waits this long for news
_FAREWELL_S = 0.7  # time for every open page to ask once more, and hear that the file has ended
_MAX_MARKS = 12  # the nearest obstacles; more would only cover each other
_ENDED = "ended"


class _Drawing(NamedTuple):
    report: Report
    jpeg: bytes
    drawn_s: float


class PreviewOutput(Output):
    """Serves the page at `url`.

    Args:
        address: [HOST:]PORT. Without a host, only this computer can see it.
        is_live: False for a file, whose end the page must not take for a lost boat.
    """

    def __init__(self, address: str, is_live: bool = True) -> None:
        host, _, port = address.rpartition(":")
        if not port.isdecimal() or int(port) > 65535:
            raise ShorelineError(f"--preview {address} is not [HOST:]PORT, such as 8080 or 0.0.0.0:8080")
        host = host.strip("[]") or "127.0.0.1"
        self._is_live, self._is_closed = is_live, False
        self._newest = Report(0, 0.0, time.monotonic(), "", Status.STARTING, "starting")
        self._news = threading.Condition()
        self._asked_s = -math.inf
        self._drawing = threading.Lock()
        self._drawings: dict[tuple[str, bool], _Drawing] = {}
        routes = {"/": _page, "/health.json": self._health, "/picture.jpg": self._picture, "/state.json": self._state}
        try:
            self._server = PageServer(host, int(port), routes)
        except OSError as error:
            raise ShorelineError(f"cannot serve --preview {address} ({error.strerror}): try another") from None
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{self._server.server_address[1]}/"
        log.info("preview at %s", self.url)

    def write(self, report: Report) -> None:
        previous, self._newest = self._newest, report
        if report.status != previous.status:
            with self._news:
                self._news.notify_all()

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        if not self._is_live and time.monotonic() < self._asked_s + _FAREWELL_S:
            time.sleep(_FAREWELL_S)
        self._server.close()
        self._drawing.acquire()  # for good: OpenCV must not be at work on a viewer's thread when Python exits

    def _present(self) -> Report:
        return self._newest.as_of(time.monotonic())

    def _health(self, query: dict[str, str]) -> _Answer:
        """The verdict, the ranges and the figures, in under a kilobyte."""
        self._asked_s = time.monotonic()
        with self._news:
            self._news.wait_for(lambda: self._present().status != query.get("known"), _HOLD_S)
        health = _health_of(self._present())
        if self._is_closed and not self._is_live:
            health |= {"status": _ENDED, "scan": None}
        return _json(health)

    def _picture(self, query: dict[str, str]) -> _Answer:
        """The overlay without its words, which the page sets in type that can be read at any size."""
        grade = query["grade"] if query.get("grade") in _GRADES else _BEST_GRADE
        report, jpeg, _ = self._drawn(grade, with_words=False)
        return jpeg, {"Content-Type": "image/jpeg", "X-Marks": json.dumps(_marks_of(report), separators=(",", ":"))}

    def _state(self, _: dict[str, str]) -> _Answer:
        """The record and its overlay in one answer, for the user's own programs."""
        report, jpeg, _drawn_s = self._drawn(_BEST_GRADE, with_words=True)
        state = report.to_dict() | {"fps": report.fps, "backend": report.backend, "dropped": report.dropped}
        return _json(state | ({"jpeg": base64.b64encode(jpeg).decode()} if jpeg else {}))

    def _drawn(self, grade: str, with_words: bool) -> _Drawing:
        with self._drawing:
            report, now_s = self._present(), time.monotonic()
            last = self._drawings.get((grade, with_words))
            is_recent = last and last.report.status == report.status and now_s < last.drawn_s + _MIN_REDRAW_S
            if last and (last.report is report or is_recent):
                return last
            jpeg = b""
            if report.scene:
                side_px, quality = _GRADES[grade]
                picture = draw_overlay(report, fitted(report.scene.size_wh, (side_px, side_px)), with_words)
                options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
                jpeg = cv2.imencode(".jpg", picture, options)[1].tobytes()
            drawing = self._drawings[grade, with_words] = _Drawing(report, jpeg, now_s)
            return drawing


def _page(_: dict[str, str]) -> _Answer:
    return _PAGE.read_bytes(), {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": _POLICY}


def _json(value: object) -> _Answer:
    return json.dumps(value, separators=(",", ":")).encode(), {"Content-Type": "application/json"}


def _nearest(report: Report) -> Nearest | None:
    scan = scan_record(report.scan) if report.scan else None
    return nearest_in(scan["bearings_deg"], scan["ranges_m"], scan["max_range_m"]) if scan else None


def _health_of(report: Report) -> dict[str, Any]:
    health: dict[str, Any] = {
        "status": report.status.value,
        "reason": report.reason,
        "source": report.source,
        "backend": report.backend,
        "fps": round(report.fps, 1),
        "latency_ms": round(report.latency_ms) if report.scene else None,
        "dropped": report.dropped,
        "obstacles": len(report.obstacles),
        "has_boat": report.boat is not None,
        "scan": None,
    }
    if report.scan:
        scan, nearest = scan_record(report.scan), _nearest(report)
        ranged = sorted((each.range_m, each.bearing_deg) for each in report.obstacles if each.range_m is not None)
        health["scan"] = {
            "reach_dm": round(10 * scan["max_range_m"]),
            "bearings_deg": [round(bearing_deg) for bearing_deg in scan["bearings_deg"]],
            "ranges_dm": [round(10 * range_m) for range_m in scan["ranges_m"]],
            "obstacles": np.array(ranged[:_MAX_MARKS], float).round(1).tolist(),
            "nearest": nearest,
            "summary": f"Nearest {nearest}" if nearest else f"Nothing in view within {scan['max_range_m']:.0f} m",
        }
    return health


def _marks_of(report: Report) -> dict[str, Any]:
    """What the page lays over the picture. Places are shares of its width and height."""
    marks: dict[str, Any] = {"status": report.status.value, "synthetic": report.synthetic, "captions": []}
    if report.status != Status.OK or not report.scene:
        return marks
    width, height = size_wh = report.scene.size_wh
    for obstacle in sorted(report.obstacles, key=lambda obstacle: -obstacle.box_xyxy[3])[:_MAX_MARKS]:
        left, top, right, _ = obstacle.box_xyxy
        marks["captions"].append([round((left + right) / 2 / width, 3), round(top / height, 3), caption(obstacle)])
    if report.boat and report.scan and (nearest := _nearest(report)):
        shares = nearest.in_frame(report.boat.camera, size_wh, report.scan.attitude)
        marks["nearest"] = None if shares is None else shares.round(3).tolist()
    return marks
