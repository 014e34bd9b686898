import pytest

from shorelinenet_train import BUNDLED_WEIGHTS


@pytest.fixture(scope="session")
def keras_model():
    from shorelinenet_export import keras_source

    return keras_source.load(BUNDLED_WEIGHTS)


@pytest.fixture(scope="session")
def float_graph(keras_model):
    """Fresh from tf2onnx. Do not change it."""
    from shorelinenet_export import keras_source

    return keras_source.float_onnx(keras_model)
