import os
import subprocess
import sys

from shorelinenet.inference.libraries import without_chatter

CHOOSE = "from shorelinenet.inference.choice import open_backend; print(open_backend(backend={!r}).name)"


def python(script, first_on_path=""):
    paths = os.pathsep.join([str(first_on_path), *sys.path])
    command = [sys.executable, "-c", script]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": paths})


def test_the_backends_start_in_silence():
    result = python(f"{CHOOSE.format('tflite')}; {CHOOSE.format('onnx')}")
    assert (result.stdout, result.stderr) == ("tflite\nonnx\n", "")


def test_other_lines_are_passed_on(capfd):
    with without_chatter():
        os.write(2, b"the camera went away\nINFO: Created TensorFlow Lite XNNPACK delegate for CPU.\nand came back\n")
    assert capfd.readouterr().err == "the camera went away\nand came back\n"


def test_a_missing_dla_compiler_gets_its_own_cure(tmp_path):
    error = "ImportError('libnvdla_compiler.so: cannot open shared object file', name='tensorrt')"
    (tmp_path / "tensorrt.py").write_text(f"raise {error}")
    result = python(CHOOSE.format(None), tmp_path)
    assert result.stdout == "tflite\n"
    assert "nvidia-l4t-dla-compiler" in result.stderr


def test_an_onnxruntime_that_would_abort_is_never_imported(tmp_path):
    """The real one aborts under qemu, in system/devices/test_arm.py."""
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    on_an_orin = "from shorelinenet.inference import libraries; libraries._has_arm_cores_offline = lambda: True"
    result = python(f"{on_an_orin}; {CHOOSE.format('onnx')}", tmp_path)
    assert result.returncode == 1
    assert "aborts while processor cores are offline): install its version 1.18.1" in result.stderr
