"""The encoder and a head, joined into one ONNX model that runs as any other does."""

import hashlib
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto

from shorelinenet.core.atomic_files import replacing
from shorelinenet.inference.engines import cache, graph
from shorelinenet.inference.large import dino


def joined(head: ModelProto) -> ModelProto:
    """The whole float32 model. `head` takes the frame and the encoder's features, and may store float16 weights."""
    encoder = dino.encoder_graph(graph.input_size_wh(head))
    cast, *head_nodes = head.graph.node
    _, *encoder_nodes = encoder.graph.node  # both begin by casting the frame, to the same name
    arrays = graph.constants(encoder) | graph.constants(head)
    arrays = {name: array.astype(np.float32) if array.dtype == np.float16 else array for name, array in arrays.items()}
    model = graph.rewritten(head, [cast, *encoder_nodes, *head_nodes], arrays)
    del model.graph.input[1]
    graph.mark_float_only(model)
    return model


def joined_file(head_path: Path) -> Path:
    """The whole model as an ONNX file, which the first call puts together in the cache."""
    head = head_path.read_bytes()
    path = cache.path_for(dino.REPO, hashlib.sha256(head).hexdigest(), suffix=".onnx")
    if not path.is_file():
        content = joined(onnx.load_model_from_string(head)).SerializeToString()
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return path
