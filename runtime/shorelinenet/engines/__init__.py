"""From a portable ONNX graph to a TensorRT engine, with no TensorFlow."""

PRECISIONS = ("int8", "fp16", "fp32")
BUNDLED_SIZE_WH = (512, 384)  # the input size at which TensorRT runs the bundled model
