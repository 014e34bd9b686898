"""Keras to TFLite, ONNX and TensorRT, each behind a parity gate."""
