"""Pictures, cameras and processes for the tests of shoreline-run, and for its soak."""

import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from shorelinenet import Detector
from shorelinenet.loop import run_loop
from shorelinenet.navigator import Navigator
from shorelinenet.outputs.base import Output
from shorelinenet.synthetic import demo_frames

COMMAND = [sys.executable, "-c", "import sys; from shorelinenet.commands.run import main; sys.exit(main())"]
BOAT_FILE = "[camera]\nheight_m = 1.0\nhfov_deg = 90.0\n"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)} on PATH")


@cache
def _still():
    return next(iter(demo_frames()))


def picture(number=0, size_wh=(320, 180)):
    """A synthetic view that pans with `number`."""
    return np.roll(cv2.resize(_still(), size_wh, interpolation=cv2.INTER_AREA), 2 * number, axis=1)


def write_video(path, pictures, fps=30):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, pictures[0].shape[1::-1])
    for bgr in pictures:
        video.write(bgr)
    video.release()
    return path


def read_video(path):
    video = cv2.VideoCapture(str(path))
    pictures = []
    while (bgr := video.read()[1]) is not None:
        pictures.append(bgr)
    return pictures


def records(path):
    """The whole lines so far."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.02)
    return result


@contextmanager
def running(command, **options):
    with subprocess.Popen([str(part) for part in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def shoreline_run(*arguments, **options):
    return running([*COMMAND, "--threads", 1, *arguments], **{"stderr": subprocess.PIPE, "text": True} | options)


class Recorder(Output):
    """A test double that keeps each report, and when it came."""

    def __init__(self):
        self.reports = []

    def write(self, report):
        self.reports.append((time.monotonic(), report))

    def close(self):
        pass

    def next_with(self, wanted, since_s=None):
        """The first report from now on that `wanted` accepts, and how long it took."""
        since_s = since_s or time.monotonic()
        at_s, report = wait_for(lambda: next(((t, r) for t, r in self.reports if t >= since_s and wanted(r)), None))
        return report, at_s - since_s

    def next_status(self, status):
        return self.next_with(lambda report: report.status == status)[0]


@contextmanager
def looping(source, open_detector=lambda: Detector(threads=1), outputs=(), **options):
    """The real loop, on a thread, for as long as the block lasts."""
    recorder, done = Recorder(), threading.Event()
    arguments = source, open_detector, Navigator(None, True, None), [recorder, *outputs]
    thread = threading.Thread(target=run_loop, args=arguments, kwargs={"is_done": lambda _: done.is_set(), **options})
    with source:
        thread.start()
        try:
            yield recorder
        finally:
            done.set()
            thread.join()


class MjpegCamera:
    """An HTTP camera on loopback that sends `jpeg(number)`. While that gives None, it stalls."""

    def __init__(self, fps=30):
        self.jpeg = lambda number: encoded(picture(number))
        self.status = 200
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(camera.status)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                began_s, number = time.monotonic(), 0
                with suppress(OSError):
                    while camera.status == 200:
                        if jpeg := camera.jpeg(number):
                            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                            self.wfile.write(head + jpeg + b"\r\n")
                        number += 1
                        time.sleep(max(began_s + number / fps - time.monotonic(), 0))

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/video"
        threading.Thread(target=self._server.serve_forever, args=(0.05,)).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.status = 503
        self._server.shutdown()
        self._server.server_close()


def encoded(bgr):
    return cv2.imencode(".jpg", bgr)[1].tobytes()
