"""Keras to TFLite, ONNX and TensorRT, each behind a parity gate."""

NEEDS_TENSORFLOW = "converting a Keras model needs TensorFlow and tf2onnx: pip install '.[export]' in a clone"
