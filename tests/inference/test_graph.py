import numpy as np
import onnx
import pytest
from onnx import TensorProto

from shorelinenet import ShorelineError
from shorelinenet.core.model_format import INPUT_NAME
from shorelinenet.inference.choice import BUNDLED_FLOAT_ONNX, BUNDLED_INT8_ONNX
from shorelinenet.inference.engines import graph, quantise
from shorelinenet.inference.engines.rounding import channel_scales, rounded_weights


@pytest.fixture(scope="module")
def model():
    return graph.load_float_graph(BUNDLED_FLOAT_ONNX)


def assert_obeys_tensorrt_10(qdq):
    onnx.checker.check_model(qdq, full_check=True)
    assert [(opset.domain, 13 <= opset.version <= 20) for opset in qdq.opset_import] == [("", True)]
    assert all(side > 0 for shape in graph.shapes(qdq).values() for side in shape)
    nodes, arrays = qdq.graph.node, graph.constants(qdq)
    producers = {node.output[0]: node for node in nodes}
    (reader,) = (node for node in nodes if INPUT_NAME in node.input)
    assert (reader.op_type, reader.attribute[0].i) == ("Cast", TensorProto.FLOAT)

    for node in nodes:
        if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            scale, zero = arrays[node.input[1]], arrays[node.input[2]]
            assert (scale.dtype, zero.dtype, zero.shape) == (np.float32, np.int8, scale.shape)
            assert (scale > 0).all()
            assert np.isfinite(scale).all()
            assert not zero.any()
        if node.op_type == "QuantizeLinear":
            assert node.input[0] in arrays or scale.ndim == 0, "activations have one scale"
            assert scale.ndim == 0 or node.attribute[0].i == 0
        if node.op_type == "DequantizeLinear":
            assert producers[node.input[0]].op_type == "QuantizeLinear"
            assert producers[node.input[0]].input[1:] == node.input[1:]
        if node.op_type in quantise.CONVOLUTIONS:
            source, weight, *bias = node.input
            assert all(arrays[name].dtype == np.float32 for name in bias)
            if weight in arrays:
                assert arrays[weight].size < 5000, "only the small first layers stay float"
                assert producers[source].op_type != "DequantizeLinear"
                continue
            assert producers[source].op_type == producers[weight].op_type == "DequantizeLinear"
            assert arrays[producers[weight].input[1]].ndim == (node.op_type == "Conv")


def test_the_qdq_graph_obeys_tensorrt_10(model):
    assert_obeys_tensorrt_10(quantise.for_tensorrt(model))


@pytest.mark.parametrize("convert", [graph.halved, quantise.for_tensorrt])
def test_a_portable_file_gives_back_its_float_graph_and_the_same_file_again(model, convert, tmp_path):
    onnx.save(first := convert(model), tmp_path / "model.onnx")
    recovered = graph.load_float_graph(tmp_path / "model.onnx")
    assert recovered.graph.node == model.graph.node
    assert graph.stored_ranges(recovered) == graph.stored_ranges(model)
    again = graph.constants(convert(recovered))
    for name, array in graph.constants(first).items():
        np.testing.assert_allclose(again[name], array, rtol=1e-4, atol=1e-4)


def test_what_cannot_be_a_source_is_named(model):
    with pytest.raises(ShorelineError, match="only int8 weights"):
        graph.load_float_graph(BUNDLED_INT8_ONNX)
    with pytest.raises(ShorelineError, match="divide by 64"):
        graph.resized(model, (640, 480))


@pytest.mark.parametrize(("shape", "channels"), [((8, 5, 3, 3), 5), ((8, 1, 5, 5), 8), ((8, 30, 1, 1), 30)])
@pytest.mark.parametrize("seed", range(5))
def test_rounded_weights_lie_on_the_grid_and_keep_the_mean_response(shape, channels, seed):
    rng = np.random.default_rng(seed)
    weight, means = rng.normal(size=shape).astype(np.float32), rng.uniform(0, 6, channels)
    weight[0] = 0  # a dead channel
    rounded, shift = rounded_weights(weight, means.tolist())
    step = channel_scales(weight)[:, None, None, None]
    np.testing.assert_allclose(rounded / step, np.round(rounded / step).clip(-127, 127), atol=1e-3)
    assert (np.abs(rounded - weight) < step).all()
    assert (np.abs(((rounded - weight) / step).sum(axis=(2, 3))) < 0.501).all()
    flat_input = means.reshape(-1, shape[1], 1, 1)
    np.testing.assert_allclose(
        (rounded * flat_input).sum((1, 2, 3)) + shift, (weight * flat_input).sum((1, 2, 3)), atol=1e-3
    )
