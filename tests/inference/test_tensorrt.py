"""The TensorRT backend and its cache, against the test double."""

import gc
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from inference.gpu import double_environment, tensorrt_double
from shorelinenet import Detector, ShorelineError
from shorelinenet.commands import run
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX, open_backend

pytestmark = pytest.mark.usefixtures("short_gate")


def start(cache_home):
    """As at boot: the backend that was chosen, and the timing cache of each build."""
    with tensorrt_double(cache_home) as trt, open_backend() as backend:
        return backend.name, trt._builds


def plans(cache_home):
    return list(cache_home.rglob("*.plan"))


def test_buffers_are_allocated_once_serve_any_thread_and_are_released(tmp_path, frame_bgr):
    expected = Detector(BUNDLED_FLOAT_ONNX).detect(frame_bgr).mask
    with tensorrt_double(tmp_path):
        from pycuda import driver

        detector = Detector()
        allocations = driver.allocations
        frames = [frame_bgr, frame_bgr[:, ::-1]] * 2
        with ThreadPoolExecutor(3) as pool:
            masks = [scene.mask for scene in pool.map(detector.detect, frames)]
            pool.submit(detector.close).result()
        gc.collect()
        assert driver.allocations == allocations
        assert not any(driver.live.values())
        assert driver.context_depth() == 0
    assert (masks[0] == expected).mean() > 0.99
    assert np.array_equal(masks[0], masks[2])
    assert not np.array_equal(masks[0], masks[1])


def test_an_engine_is_built_once_for_each_gpu_and_version(tmp_path, monkeypatch):
    assert start(tmp_path) == ("tensorrt", [b""])
    assert start(tmp_path) == ("tensorrt", [])
    for switch, value in (("DOUBLE_GPU", "Another"), ("DOUBLE_VERSION", "11.4.0")):
        monkeypatch.setenv(switch, value)
        assert start(tmp_path) == ("tensorrt", [b""])
    assert len(plans(tmp_path)) == 3


def test_a_damaged_cache_mends_itself(tmp_path):
    start(tmp_path)
    (plan,), (timings,) = plans(tmp_path), tmp_path.rglob("*.timings")
    plan.write_bytes(plan.read_bytes()[:1000])
    assert start(tmp_path) == ("tensorrt", [b"timings"])
    plan.unlink()
    timings.write_bytes(b"\0\0\0")
    assert start(tmp_path) == ("tensorrt", [b""])


def test_an_unwritable_cache_only_warns(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert start(tmp_path / "file")[0] == "tensorrt"
    assert "XDG_CACHE_HOME" in caplog.text


def test_a_cut_in_power_while_building_leaves_nothing(tmp_path):
    command = [sys.executable, "-c", "import shorelinenet; shorelinenet.Detector()"]
    assert subprocess.run(command, env=double_environment(tmp_path, DOUBLE_FAULT="power")).returncode == -signal.SIGKILL
    assert not plans(tmp_path)
    assert start(tmp_path)[0] == "tensorrt"


@pytest.mark.parametrize(
    ("switch", "value", "words"),
    [
        ("DOUBLE_FAULT", "build", "Could not find any implementation"),
        ("DOUBLE_FAULT", "wrong", "was not kept"),
        ("DOUBLE_GPU", "none", "--runtime nvidia"),
    ],
)
def test_a_failure_is_loud_and_falls_back_only_if_tensorrt_was_not_asked_for(
    switch, value, words, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv(switch, value)
    assert start(tmp_path)[0] == "tflite"
    (record,) = (record for record in caplog.records if record.levelname == "ERROR")
    assert words in record.message
    assert "CPU" in record.message
    assert not plans(tmp_path)
    with tensorrt_double(tmp_path), pytest.raises(ShorelineError, match=words):
        open_backend(backend="tensorrt")


def test_an_exported_plan_runs_here_and_says_how_to_rebuild_it_elsewhere(tmp_path, monkeypatch):
    from shorelinenet_export.command import main as export

    plan, lines = tmp_path / "model.plan", tmp_path / "lines.jsonl"
    with tensorrt_double(tmp_path):
        assert export(["--target", "tensorrt", "--model", str(BUNDLED_FLOAT_ONNX), "--out", str(tmp_path)]) == 0
        assert run.main(["--engine", str(plan), "--demo", "--frames", "2", "--jsonl", str(lines)]) == 0
    assert [bool(json.loads(line)["shoreline"]) for line in lines.read_text().splitlines()] == [True, True]

    monkeypatch.setenv("DOUBLE_VERSION", "11.4.0")
    with tensorrt_double(tmp_path):
        with pytest.raises(ShorelineError, match=r"not built for TensorRT 11\.4") as caught:
            open_backend(plan)
        program, *arguments = str(caught.value).split("`")[1].split()
        assert (program, export(arguments)) == ("shoreline-export", 0)
        open_backend(plan).close()

    earlier = plan.read_bytes()
    monkeypatch.setenv("DOUBLE_FAULT", "wrong")
    with tensorrt_double(tmp_path):
        assert export(arguments) == 1
    assert plan.read_bytes() == earlier
