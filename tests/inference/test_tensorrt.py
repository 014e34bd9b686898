"""The TensorRT backend, against the test double."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from inference.gpu import tensorrt_double
from shorelinenet import Detector, ShorelineError
from shorelinenet.commands import run
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX, open_backend

pytestmark = pytest.mark.usefixtures("short_gate")


def test_buffers_are_allocated_once_serve_any_thread_and_are_released(tmp_path, frame_bgr):
    expected = Detector(BUNDLED_FLOAT_ONNX).detect(frame_bgr).mask
    with tensorrt_double(tmp_path):
        from pycuda import driver

        detector = Detector(BUNDLED_FLOAT_ONNX, backend="tensorrt")
        addresses = list(driver.allocations)
        frames = [frame_bgr, frame_bgr[:, ::-1]] * 2
        with ThreadPoolExecutor(3) as pool:
            masks = [scene.mask for scene in pool.map(detector.detect, frames)]
            assert list(driver.allocations) == addresses
            pool.submit(detector.close).result()
        assert (driver.allocations, driver.context_depth()) == ({}, 0)
    assert (masks[0] == expected).mean() > 0.99
    assert np.array_equal(masks[0], masks[2])
    assert not np.array_equal(masks[0], masks[1])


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
