"""Data sets, networks, training and evaluation."""

import os
from pathlib import Path

BUNDLED_WEIGHTS = Path(__file__).parent / "weights" / "model.keras"

# TensorFlow reads these on import. oneDNN, off by default on AMD processors, trains half as fast again.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
