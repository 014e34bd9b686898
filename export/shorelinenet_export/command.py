"""shoreline-export: a trained model as TFLite, ONNX or a TensorRT plan."""

import argparse
import logging
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from shorelinenet.commands import Parser, run_command, size_wh
from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.images import list_images
from shorelinenet.inference.choice import missing_library
from shorelinenet.inference.engines import BUNDLED_SIZE_WH, PRECISIONS
from shorelinenet_export import NEEDS_TENSORFLOW

log = logging.getLogger(__name__)

_TARGETS = ("tflite", "onnx", "tensorrt")
_DEFAULT_FOLDERS = (Path("calibration_images"), Path(__file__).parents[2] / "calibration_images")


def _parser() -> Parser:
    parser = Parser(
        prog="shoreline-export", description="Convert a model, check it against the original, and write it."
    )
    add = parser.add_argument
    add("--target", choices=(*_TARGETS, "all"), required=True)
    add("--model", type=Path, metavar="FILE", help="a .keras file or an exported .onnx (default: the bundled model)")
    add("--calibration", type=Path, metavar="DIR|VIDEO", help="frames for int8 (default: calibration_images/)")
    add("--out", type=Path, default=Path(), metavar="DIR", help="default: the current folder")
    add("--precision", choices=PRECISIONS, default="int8", help="the TensorRT plan's (default: %(default)s)")
    add("--size", type=size_wh, metavar="WxH", help="run the same weights at another input size")
    return parser


def _export(options: argparse.Namespace) -> int:
    targets = _TARGETS if options.target == "all" else (options.target,)
    if options.precision != "int8" and "tensorrt" not in targets:
        raise ShorelineError("--precision goes with --target tensorrt: tflite is int8, and onnx writes float and int8")
    for path in (options.model, options.calibration):
        if path and not path.exists():
            raise ShorelineError(f"{path} does not exist")
    frames = options.calibration or next((f for f in _DEFAULT_FOLDERS if f.is_dir() and list_images(f)), None)
    try:
        from shorelinenet_export import onnx_target, origin, tensorrt_target
    except ImportError as error:
        if "tflite" in targets or (options.model and options.model.suffix.lower() == ".keras"):
            raise ShorelineError(NEEDS_TENSORFLOW) from error  # one install brings both
        raise missing_library(error, "export") from error

    size = options.size or (BUNDLED_SIZE_WH if options.target == "tensorrt" and not options.model else None)
    source = origin.prepare(options.model, size, frames, needs_keras="tflite" in targets)
    files: dict[str, bytes] = {}
    if "tflite" in targets:
        from shorelinenet_export import tflite_target

        files |= tflite_target.export(source)
    if "onnx" in targets:
        files |= onnx_target.export(source)
    if "tensorrt" not in targets:
        write(files, options.out)
        return 0

    name, portable = tensorrt_target.portable(source, options.precision)
    write(files | {name: portable.SerializeToString()}, options.out)
    try:
        write(tensorrt_target.export(source, portable, options.precision), options.out)
    except ImportError as error:
        precision = [] if options.precision == "int8" else ["--precision", options.precision]
        finish = shlex.join(["shoreline-export", "--target", "tensorrt", "--model", name, *precision])
        raise ShorelineError(
            f"no model.plan was built, as TensorRT is not usable here ({error}). "
            f"Copy {options.out / name} to the device that will run it, and there run: {finish}"
        ) from error
    return 0


def write(files: Mapping[str, bytes], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
        log.info("wrote %s (%.1f MB)", folder / name, len(content) / 1e6)


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _export, argv)
