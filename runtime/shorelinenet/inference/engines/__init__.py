"""From a portable ONNX graph to a TensorRT engine, with no TensorFlow."""

PRECISIONS = ("int8", "fp16", "fp32")
BUNDLED_SIZE_WH = (768, 576)  # a GPU has speed to spare, and the bundled model finds more at this size
