"""A live run whose work is held up."""

import subprocess
import sys
import threading
import time

import pytest

from helpers import HeldBackend, looping
from rig.mjpeg_camera import MjpegCamera
from rig.processes import wait_for
from shorelinenet import ShorelineError, watch
from shorelinenet.runner import loop, watchdog
from shorelinenet.sources.camera import Camera


@pytest.fixture
def camera():
    with MjpegCamera() as camera:
        yield camera


def test_hung_inference_is_reported_and_its_late_result_is_stale(camera):
    may_answer = threading.Event()
    with looping(Camera(camera.url), model=HeldBackend(may_answer.wait)) as seen:
        seen.next_with(lambda report: report.reason == "inference is not answering")
        since_s = time.monotonic()
        may_answer.set()
        assert seen.next_with(lambda report: report.scene, since_s)[0].status == "stale"


def test_inference_that_stays_hung_ends_the_run(camera, monkeypatch):
    monkeypatch.setattr(watchdog, "GIVE_UP_AFTER_S", 0)
    monkeypatch.setattr(watchdog, "_SUSPECT_AFTER_S", 0.2)
    monkeypatch.setattr(watchdog, "_FINISH_WITHIN_S", 0)
    may_answer = threading.Event()
    with pytest.raises(ShorelineError, match="inference has not answered"):
        for report in watch(camera.url, model=HeldBackend(may_answer.wait)):
            assert report.status != "ok"
    may_answer.set()


@pytest.mark.parametrize(
    ("hang", "words"),
    [("time.sleep(99)", "inference has not answered"), ("ctypes.PyDLL(None).sleep(99)", "Timeout")],
    ids=["in a driver", "holding the interpreter's lock"],
)
def test_a_hung_command_exits_so_that_its_service_restarts_it(camera, hang, words):
    program = f"""
import ctypes, itertools, sys, time
from shorelinenet import Detector
from shorelinenet.commands import run, stopping
from shorelinenet.runner import watchdog
watchdog.GIVE_UP_AFTER_S = watchdog._FINISH_WITHIN_S = 0
stopping._FROZEN_FOR_S = 3
calls, detect = itertools.count(), Detector.detect
Detector.detect = lambda *arguments: {hang} if next(calls) == 3 else detect(*arguments)
sys.exit(run.main(["--camera", sys.argv[1]]))
"""
    result = subprocess.run([sys.executable, "-c", program, camera.url], capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and words in result.stderr


def test_outputs_hear_of_a_model_that_is_slow_to_load(camera, monkeypatch):
    loaded, perception = threading.Event(), loop.Perception
    monkeypatch.setattr(loop, "Perception", lambda *given, **named: loaded.wait() and perception(*given, **named))
    with looping(Camera(camera.url), max_age_s=5) as seen:
        wait_for(lambda: len(seen.reports) >= 2)
        assert {(report.status, report.reason) for _, report in seen.reports} == {("starting", "loading the model")}
        loaded.set()
        seen.next_status("ok")
