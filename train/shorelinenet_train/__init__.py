"""Data sets, networks, training and evaluation."""

import os
from pathlib import Path

BUNDLED_WEIGHTS = Path(__file__).parent / "weights" / "model.keras"
LARGE_WEIGHTS = BUNDLED_WEIGHTS.with_name("large.keras")

# oneDNN trains half as fast again, but runs a batch of one a hundred times slower. So only training turns it on.
ONEDNN_SWITCH = "TF_ENABLE_ONEDNN_OPTS"
os.environ.setdefault(ONEDNN_SWITCH, "0")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
