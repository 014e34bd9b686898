"""How a machine with TensorRT comes by its engine. Each build is a real process, which uses the test double."""

import logging
import os
import signal
import subprocess
import sys
import threading
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from inference.gpu import builds, double_environment, tensorrt_double
from rig.processes import BOAT_FILE, running, wait_for
from shorelinenet import Perception, ShorelineError
from shorelinenet.core.model_format import INPUT_NAME, OUTPUT_NAME
from shorelinenet.inference import choice
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX, open_backend
from shorelinenet.inference.engines import build_process, graph
from shorelinenet.inference.engines.precisions import RECIPES, stored_precision

PATIENCE_S = 180


@pytest.fixture
def tiny_model(tmp_path, monkeypatch):
    """Five layers that pass the colours on as scores stand in for the bundled graph, so that a build is quick."""
    names = [f"layer_{number}" for number in range(6)]
    nodes = [
        helper.make_node("Cast", [INPUT_NAME], ["rgb"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["rgb"], names[:1], perm=[0, 3, 1, 2]),
        *(helper.make_node("Conv", [source, f"{name}_weight"], [name]) for source, name in pairwise(names)),
        helper.make_node("Transpose", names[-1:], [OUTPUT_NAME], perm=[0, 2, 3, 1]),
    ]
    weights = {f"{name}_weight": 0.5 * np.eye(3, dtype=np.float32)[..., None, None] for name in names}
    model = onnx.load(BUNDLED_FLOAT_ONNX)
    for tensor, kind in ((model.graph.input[0], TensorProto.UINT8), (model.graph.output[0], TensorProto.FLOAT)):
        tensor.CopyFrom(helper.make_tensor_value_info(tensor.name, kind, (1, 48, 64, 3)))
    graph.store_ranges(model, {name: graph.Range(0, 255 / 2**depth, []) for depth, name in enumerate(names)})
    onnx.save(graph.rewritten(model, nodes, weights), path := tmp_path / "tiny.onnx")
    monkeypatch.setattr(choice, "BUNDLED_FLOAT_ONNX", path)
    monkeypatch.setattr(choice, "BUNDLED_SIZE_WH", (64, 48))
    return path


@pytest.fixture
def held_build(tmp_path, monkeypatch):
    """A build waits until this file exists."""
    monkeypatch.setenv("DOUBLE_FAULT", "hold")
    monkeypatch.setenv("DOUBLE_GO", str(tmp_path / "go"))
    return tmp_path / "go"


def boot(cache_home):
    """What a start with no options runs on, once any build has ended."""
    with tensorrt_double(cache_home), open_backend() as backend:
        wait_for(lambda: "engine" not in [thread.name for thread in threading.enumerate()], PATIENCE_S)
        return backend.detail.rpartition(" in ")[2] if backend.name == "tensorrt" else backend.name


def precisions_built(cache_home):
    return [precision for precision, _ in builds(cache_home)]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_the_boat_sees_on_the_cpu_and_changes_over_between_two_frames(tmp_path, held_build, frame_bgr):
    (boat := tmp_path / "boat.toml").write_text(BOAT_FILE + "[hull]\npolygon = [[0.4, 1], [0.5, 0.9], [0.6, 1]]")
    with tensorrt_double(tmp_path), Perception(boat=boat) as perception:
        detector = perception.detector
        wait_for(lambda: builds(tmp_path), PATIENCE_S)
        before, resized_before = perception.update(frame_bgr, 0.0), detector.input_for(frame_bgr)
        held_build.touch()
        wait_for(lambda: detector.backend.name == "tensorrt", PATIENCE_S)
        overtaken = detector.scene(detector.scores(resized_before), frame_bgr)
        after = perception.update(frame_bgr ^ 1, 0.1)
    assert [(report.status, report.backend) for report in (before, after)] == [("ok", "tflite"), ("ok", "tensorrt")]
    assert (overtaken.mask == before.scene.mask).mean() > 0.99
    assert (after.scene.mask == before.scene.mask).mean() > 0.95
    assert after.scene.navigable.shape != before.scene.navigable.shape


def test_an_engine_is_built_again_only_if_it_is_damaged_or_for_another_tensorrt(tiny_model, tmp_path, monkeypatch):
    assert (boot(tmp_path), boot(tmp_path), len(builds(tmp_path))) == ("int8", "int8", 1)
    (plan,) = tmp_path.rglob("*.plan")
    content = bytearray(plan.read_bytes())
    content[len(content) // 2] ^= 1
    plan.write_bytes(content)
    assert (boot(tmp_path), len(builds(tmp_path))) == ("int8", 2)
    monkeypatch.setenv("DOUBLE_VERSION", "11.4.0")
    assert (boot(tmp_path), len(builds(tmp_path))) == ("int8", 3)


def test_an_unwritable_cache_only_warns(tiny_model, tmp_path, caplog):
    (tmp_path / "shorelinenet").touch()
    assert boot(tmp_path) == "int8"
    assert "XDG_CACHE_HOME" in caplog.text


@pytest.mark.parametrize(("fault", "words"), [("wrong", "was not kept"), ("abort", "crashed (Aborted")])
def test_fp16_stands_in_for_int8_which_is_not_tried_again(fault, words, tiny_model, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("DOUBLE_FAULT", f"int8 {fault}")
    assert (boot(tmp_path), boot(tmp_path), precisions_built(tmp_path)) == ("fp16", "fp16", ["int8", "fp16"])
    assert caplog.text.count(words) == 2


def test_when_no_engine_builds_each_start_says_why_and_how_to_try_again(tiny_model, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("DOUBLE_FAULT", "build")
    assert (boot(tmp_path), boot(tmp_path), precisions_built(tmp_path)) == ("tflite", "tflite", ["int8", "fp16"])
    first, second = (record.message for record in caplog.records if record.levelno == logging.ERROR)
    assert first == second and "ON THE CPU" in first and "Could not find any implementation" in first
    with tensorrt_double(tmp_path), pytest.raises(ShorelineError, match="Could not find any implementation"):
        open_backend(backend="tensorrt")

    monkeypatch.delenv("DOUBLE_FAULT")
    Path(first.split("delete ")[1].partition(")")[0]).unlink()
    assert boot(tmp_path) == "int8"


def test_a_build_that_hangs_is_given_up(tiny_model, tmp_path, held_build, monkeypatch, caplog):
    monkeypatch.setattr(build_process, "_GIVE_UP_AFTER_S", 0)
    assert boot(tmp_path) == "tflite"
    assert "had not ended" in caplog.text


def test_a_run_that_ends_first_stops_its_build_and_holds_nothing_against_it(tiny_model, tmp_path, held_build):
    with tensorrt_double(tmp_path), open_backend():
        ((_, pid),) = wait_for(lambda: builds(tmp_path), PATIENCE_S)
    assert has_ended(pid)
    assert not list(tmp_path.rglob("*.failed"))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["the run is killed", "the build is stopped"])
def test_a_signal_leaves_no_process_and_no_mark(number, tiny_model, tmp_path, held_build):
    script = f"import shorelinenet; shorelinenet.Detector({str(tiny_model)!r}, backend='tensorrt')"
    with running([sys.executable, "-c", script], env=double_environment(tmp_path), stderr=subprocess.DEVNULL) as run:
        ((_, pid),) = wait_for(lambda: builds(tmp_path), PATIENCE_S)
        os.kill(run.pid if number == signal.SIGKILL else int(pid), number)
        run.wait(PATIENCE_S)
    wait_for(lambda: has_ended(pid))
    assert not [*tmp_path.rglob("*.plan"), *tmp_path.rglob("*.failed")]


def test_an_engine_that_was_asked_for_need_not_be_waited_for_but_must_come(tiny_model, tmp_path, held_build):
    rgb = np.zeros((48, 64, 3), np.uint8)
    with tensorrt_double(tmp_path), open_backend(tiny_model, "tensorrt", may_wait=False) as backend:
        assert (backend.name, backend.infer(rgb).shape) == ("onnx", rgb.shape)
        ((_, pid),) = wait_for(lambda: builds(tmp_path), PATIENCE_S)
        os.kill(int(pid), signal.SIGKILL)
        with pytest.raises(ShorelineError, match="lack of memory"):
            wait_for(lambda: backend.infer(rgb) is None)


def test_a_named_model_keeps_its_precision(tiny_model, tmp_path):
    model = onnx.load(tiny_model)
    for precision, recipe in RECIPES.items():
        onnx.save(recipe.convert(model), tmp_path / f"{precision}.onnx")
        assert stored_precision(tmp_path / f"{precision}.onnx") == precision
    with tensorrt_double(tmp_path):
        open_backend(tmp_path / "fp32.onnx", "tensorrt").close()
    assert precisions_built(tmp_path) == ["fp32"]


def test_a_gpu_out_of_reach_is_loud_and_falls_back_only_if_tensorrt_was_not_asked_for(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("DOUBLE_GPU", "none")
    assert boot(tmp_path) == "tflite"
    assert "--runtime nvidia" in caplog.text
    with tensorrt_double(tmp_path), pytest.raises(ShorelineError, match="--runtime nvidia"):
        open_backend(backend="tensorrt")
