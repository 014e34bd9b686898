"""shoreline-export: a trained model as TFLite, ONNX or a TensorRT plan."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from shorelinenet.commands import Parser, run_command, size_wh
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import list_images
from shorelinenet.inference.choice import LARGE
from shorelinenet.inference.engines import BUNDLED_SIZE_WH, PRECISIONS
from shorelinenet.inference.libraries import missing_library
from shorelinenet_export import NEEDS_TENSORFLOW
from shorelinenet_export.writing import write_models

_TARGETS = ("tflite", "onnx", "tensorrt")
_DEFAULT_FOLDERS = (Path("calibration_images"), Path(__file__).parents[2] / "calibration_images")


def _parser() -> Parser:
    parser = Parser(
        prog="shoreline-export", description="Convert a model, check it against the original, and write it."
    )
    add = parser.add_argument
    add("--target", choices=(*_TARGETS, "all"), required=True)
    add("--model", type=Path, metavar="FILE|large", help="a .keras or exported .onnx (default: the bundled fast model)")
    add("--calibration", type=Path, metavar="DIR|VIDEO", help="frames for int8 (default: calibration_images/)")
    add("--out", type=Path, default=Path(), metavar="DIR", help="default: the current folder")
    add("--precision", choices=PRECISIONS, help="the TensorRT plan's (default: int8, or fp16 for a large model)")
    add("--size", type=size_wh, metavar="WxH", help="run the same weights at another input size")
    return parser


def _export(options: argparse.Namespace) -> int:
    targets = _TARGETS if options.target == "all" else (options.target,)
    if options.precision not in (None, "int8") and "tensorrt" not in targets:
        raise ShorelineError("--precision goes with --target tensorrt: tflite is int8, and onnx writes float and int8")
    for path in (options.model, options.calibration):
        if path not in (None, LARGE) and not path.exists():
            raise ShorelineError(f"{path} does not exist")
    frames = options.calibration or next((f for f in _DEFAULT_FOLDERS if f.is_dir() and list_images(f)), None)
    try:
        from shorelinenet_export import onnx_target, source_model, tensorrt_target
    except ImportError as error:
        if "tflite" in targets or (options.model and options.model.suffix.lower() == ".keras"):
            raise ShorelineError(NEEDS_TENSORFLOW) from error  # one install brings both
        raise missing_library(error, "export") from error

    size = options.size or (BUNDLED_SIZE_WH if options.target == "tensorrt" and not options.model else None)
    needs_int8 = "tflite" in targets or options.precision == "int8"
    source = source_model.prepare(options.model, size, frames, "tflite" in targets, needs_int8)
    files: dict[str, bytes] = {}
    if "tflite" in targets:
        from shorelinenet_export import tflite_target

        files |= tflite_target.export(source)
    if "onnx" in targets:
        files |= onnx_target.export(source)
    own_file = None if options.model == LARGE else options.model
    if "tensorrt" not in targets:
        write_models(files, options.out, own_file)
        return 0

    precision = options.precision or ("fp16" if source.is_large else "int8")
    name, portable = tensorrt_target.portable(source, precision)
    portable_path = write_models(files | {name: portable.SerializeToString()}, options.out, own_file)[name]
    try:
        write_models(tensorrt_target.export(source, portable, precision), options.out)
    except ImportError as error:
        option = [] if precision == "int8" else ["--precision", precision]
        finish = shlex.join(["shoreline-export", "--target", "tensorrt", "--model", portable_path.name, *option])
        raise ShorelineError(
            f"no model.plan was built, as TensorRT is not usable here ({error}). "
            f"Copy {portable_path} to the device that will run it, and there run: {finish}"
        ) from error
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _export, argv)
