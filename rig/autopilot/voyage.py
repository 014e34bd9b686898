"""One boat: the simulator, a live camera at its true pose, and the real `shoreline-run` between them."""

import sys
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

from rig.autopilot.simulator import Cable, Simulator
from rig.autopilot.waters import CAMERA
from rig.mjpeg_camera import MjpegCamera
from rig.pictures import encoded
from rig.processes import COMMAND, records, running, wait_for

_FPS = 10
_LATENCY_S = 0.1  # the camera keeps to it, however long a picture takes to render
_BOAT_FILE = f"""[camera]
height_m = {CAMERA.height_m}
hfov_deg = 90
pitch_deg = {CAMERA.pitch_deg}
latency_s = {_LATENCY_S}
"""


class Voyage:
    """Entering it starts everything. Set `spoil` to a function that changes each picture."""

    def __init__(self, folder, waters, parameters, is_slow=False):
        self.waters, self.spoil = waters, None
        self.boat = Simulator(folder, parameters)
        self._folder = Path(folder)
        self._command = [sys.executable, "-m", "rig.autopilot.slow_computer"] if is_slow else COMMAND
        self._rendering = threading.Lock()

    def __enter__(self):
        boat_file = self._folder / "boat.toml"
        boat_file.write_text(_BOAT_FILE)
        with ExitStack() as stack:
            stack.enter_context(self.boat)
            camera = MjpegCamera(_FPS)
            camera.jpeg = self._expose
            stack.enter_context(camera)
            stack.callback(self._stop_rendering)
            log = stack.enter_context((self._folder / "shoreline.log").open("w"))
            self.cable = stack.enter_context(closing(Cable()))
            outputs = "--mavlink", self.cable.url, "--jsonl", self._folder / "reports.jsonl"
            command = *self._command, "--threads", 1, "--camera", camera.url, "--boat", boat_file, *outputs
            self.program = stack.enter_context(running(command, stderr=log))
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def _stop_rendering(self):
        """A thread that is inside OpenCV when Python ends would abort the process."""
        self._rendering.acquire()

    def _expose(self, _number):
        with self._rendering:
            truth = self.now
            picture = self.waters.picture(truth)
            jpeg = encoded(self.spoil(picture) if self.spoil else picture)
        time.sleep(max(truth.time_s + _LATENCY_S - time.monotonic(), 0))
        return jpeg

    @property
    def now(self):
        return self.boat.track[-1]

    @property
    def reports(self):
        return records(self._folder / "reports.jsonl")

    def set_off(self, north_m, mode):
        wait_for(self.boat.arm, 90)
        self.sail(3)  # BendyRuler still holds the blocked scans from before the first heartbeat
        self.boat.steer_for(north_m, mode)

    def sail(self, seconds, until=lambda truth: False):
        """Let the boat go on, and return its true track meanwhile."""
        first, end_s = len(self.boat.track), time.monotonic() + seconds
        wait_for(lambda: time.monotonic() >= end_s or until(self.now), seconds + 1)
        return self.boat.track[first - 1 :]

    def write_logs(self):
        """The track and the ground station's messages, for whoever looks into a failed run."""
        lines = [(truth.time_s, " ".join(f"{value:7.2f}" for value in truth[1:])) for truth in self.boat.track[::10]]
        text = "".join(f"{time_s:.2f} {line}\n" for time_s, line in sorted(lines + self.boat.texts))
        (self._folder / "voyage.log").write_text(text)
