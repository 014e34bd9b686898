"""What makes a model file ours, in Keras, TFLite, ONNX and TensorRT alike.

Input: one RGB frame, [1, height, width, 3], with values from 0 to 255.
Output: logits for obstacle, water and sky, [1, rows, columns, 3], covering the whole frame.
"""

from pathlib import Path

FORMAT_VERSION = 1
INPUT_NAME = f"shorelinenet_v{FORMAT_VERSION}_rgb"
OUTPUT_NAME = f"shorelinenet_v{FORMAT_VERSION}_scores"

OBSTACLE, WATER, SKY = 0, 1, 2
CLASS_COUNT = 3

MODELS_DIR = Path(__file__).parents[1] / "models"
