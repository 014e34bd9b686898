"""Make a trained model the bundled one of its kind: python -m shorelinenet_export.bundle MODEL DATA_SET..."""

import argparse
import io
import logging
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from onnx import ModelProto

from shorelinenet.commands import Parser, run_command
from shorelinenet.core.images import read_image
from shorelinenet.core.model_format import MODELS_DIR
from shorelinenet.core.resize import network_input
from shorelinenet.inference import parity
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX, BUNDLED_INT8_ONNX, BUNDLED_LARGE_HEAD
from shorelinenet.inference.engines import graph, quantise
from shorelinenet.inference.large.joining import joined
from shorelinenet.sources.sampling import spread
from shorelinenet_export import keras_source, onnx_target, tflite_target
from shorelinenet_export.source_model import MAX_FRAMES, SourceModel, calibrated
from shorelinenet_export.writing import write_whole
from shorelinenet_train import BUNDLED_WEIGHTS, LARGE_WEIGHTS
from shorelinenet_train.data.datasets import open_data_set, with_validation

if TYPE_CHECKING:
    import keras

log = logging.getLogger("shorelinenet_export")  # run as a script, this module has no name under it


def _compact(keras_model: "keras.Model") -> bytes:
    """The model's file, small enough for the wheel. Its kernels are rounded to float16, so that they compress."""
    keras_model.set_weights([a.astype(np.float16) if a.ndim == 4 else a for a in keras_model.get_weights()])
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        keras_model.save(path := Path(folder, "model.keras"))
        # Keras saves an uncompressed zip file, and reads a compressed one.
        with zipfile.ZipFile(path) as source, zipfile.ZipFile(packed, "w") as target:
            for entry in source.infolist():
                target.writestr(entry, source.read(entry), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _bundle(options: argparse.Namespace) -> int:
    keras_model = keras_source.load(options.model)
    is_large = keras_model.name == "large"
    weights = _compact(keras_model)
    files = _large_files(keras_model, options.data) if is_large else _fast_files(keras_model, options.data)
    paths = {MODELS_DIR / name: content for name, content in files.items()}
    paths[LARGE_WEIGHTS if is_large else BUNDLED_WEIGHTS] = weights
    for path, content in paths.items():
        write_whole(path, content)  # version control keeps the earlier ones
        log.info("wrote %s (%.1f MB)", path, len(content) / 1e6)
    return 0


def _calibrated(model: ModelProto, keras_model: "keras.Model", roots: Sequence[Path]) -> SourceModel:
    """On an equal number of training frames from each data set."""
    inputs: list[np.ndarray] = []
    for root in roots:
        samples = with_validation(open_data_set(root, trust_masks=True)).train
        paths = (samples[index].image_path for index in spread(len(samples), max(1, MAX_FRAMES // len(roots))))
        inputs += (network_input(read_image(path), graph.input_size_wh(model)) for path in paths)
    return calibrated(model, keras_model, inputs, "the training lists")


def _fast_files(keras_model: "keras.Model", roots: Sequence[Path]) -> dict[str, bytes]:
    model = keras_source.float_onnx(keras_model)
    source = _calibrated(model, keras_model, roots)
    files = tflite_target.export(source)
    files |= onnx_target.checked(source, BUNDLED_INT8_ONNX.name, quantise.for_onnxruntime(model), parity.INT8)
    return files | onnx_target.checked(source, BUNDLED_FLOAT_ONNX.name, graph.halved(model), parity.FLOAT)


def _large_files(keras_model: "keras.Model", roots: Sequence[Path]) -> dict[str, bytes]:
    """The head alone, with its kernels stored as float16."""
    head = keras_source.float_onnx(keras_model)
    arrays = {name: a.astype(np.float16) if a.ndim == 4 else a for name, a in graph.constants(head).items()}
    head = graph.rewritten(head, list(head.graph.node), arrays)
    whole = joined(head)
    onnx_target.checked(_calibrated(whole, keras_model, roots), BUNDLED_LARGE_HEAD.name, whole, parity.FLOAT)
    return {BUNDLED_LARGE_HEAD.name: head.SerializeToString()}


if __name__ == "__main__":
    parser = Parser(prog="make bundle", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, nargs="+", help="data sets, of which only the training frames are read")
    sys.exit(run_command(parser, _bundle, None))
