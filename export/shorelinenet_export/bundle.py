"""Make a trained model the bundled one: python -m shorelinenet_export.bundle MODEL DATA_SET..."""

import argparse
import io
import sys
import zipfile
from pathlib import Path

from shorelinenet.commands import Parser, run_command
from shorelinenet.core.images import read_image
from shorelinenet.core.model_format import MODELS_DIR
from shorelinenet.core.resize import network_input
from shorelinenet.inference import parity
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX, BUNDLED_INT8_ONNX
from shorelinenet.inference.engines import graph, quantise
from shorelinenet.sources.sampling import spread
from shorelinenet_export import keras_source, onnx_target, origin, tflite_target
from shorelinenet_export.command import write
from shorelinenet_train import BUNDLED_WEIGHTS
from shorelinenet_train.data.datasets import open_data_set, with_validation


def _deflated(path: Path) -> bytes:
    """Keras saves an uncompressed zip file, and reads a compressed one."""
    packed = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(packed, "w") as target:
        for entry in source.infolist():
            target.writestr(entry, source.read(entry), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _bundle(options: argparse.Namespace) -> int:
    weights = _deflated(options.model)
    keras_model = keras_source.load(options.model)
    model = keras_source.float_onnx(keras_model)
    samples = [sample for root in options.data for sample in with_validation(open_data_set(root)).train]
    inputs = [
        network_input(read_image(samples[index].image_path), graph.input_size_wh(model))
        for index in spread(len(samples), origin.MAX_FRAMES)
    ]
    source = origin.calibrated(model, keras_model, inputs, "the training lists")
    files = tflite_target.export(source)
    files |= onnx_target.checked(source, BUNDLED_INT8_ONNX.name, quantise.for_onnxruntime(model), parity.INT8)
    files |= onnx_target.checked(source, BUNDLED_FLOAT_ONNX.name, graph.halved(model), parity.FLOAT)
    write(files, MODELS_DIR)
    write({BUNDLED_WEIGHTS.name: weights}, BUNDLED_WEIGHTS.parent)
    return 0


if __name__ == "__main__":
    parser = Parser(prog="make bundle", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, nargs="+", help="data sets, of which only the training frames are read")
    sys.exit(run_command(parser, _bundle, None))
