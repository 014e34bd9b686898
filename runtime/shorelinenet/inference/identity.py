"""Which model made a result."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from shorelinenet.inference.backends.base import Backend
from shorelinenet.inference.choice import BUNDLED_LARGE_HEAD, BUNDLED_TFLITE, LARGE


class ModelIdentity(NamedTuple):
    name: str  # "bundled", or the file's name
    sha256: str | None  # None where there is no file to read


def identify(model: str | Path | Backend | None) -> ModelIdentity:
    """Works before the model is loaded. The bundled files share their weights, so the TFLite one stands for all."""
    if isinstance(model, Backend):
        return ModelIdentity(model.name, None)
    path = BUNDLED_TFLITE if model is None else Path(model)
    weights = BUNDLED_LARGE_HEAD if path == LARGE else path
    digest = hashlib.sha256(weights.read_bytes()).hexdigest() if weights.is_file() else None
    return ModelIdentity("bundled" if model is None else path.name, digest)
