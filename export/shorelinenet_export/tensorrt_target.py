"""The TensorRT target: a portable ONNX anywhere, and from it a plan where TensorRT runs."""

import logging

from onnx import ModelProto

from shorelinenet.inference.engines.precisions import RECIPES
from shorelinenet_export import onnx_target
from shorelinenet_export.source_model import SourceModel

log = logging.getLogger(__name__)


def portable(source: SourceModel, precision: str) -> tuple[str, ModelProto]:
    """The file's name and its graph, which has passed the gate under ONNX Runtime."""
    name, convert, tolerance = RECIPES[precision]
    model = convert(source.graph)
    onnx_target.checked(source, name, model, tolerance)
    return name, model


def export(source: SourceModel, model: ModelProto, precision: str) -> dict[str, bytes]:
    """Raises ImportError where there is no TensorRT."""
    from shorelinenet.inference.engines.builder import gated_plan

    plan, agreement = gated_plan(model, source.reference, RECIPES[precision].tolerance)
    log.info("model.plan: %s", agreement)
    return {"model.plan": plan}
