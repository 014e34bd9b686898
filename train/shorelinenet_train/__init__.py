"""Data sets, networks, training and evaluation."""

import os
from pathlib import Path

from shorelinenet import ShorelineError

BUNDLED_WEIGHTS = Path(__file__).parent / "weights" / "model.keras"
LARGE_WEIGHTS = BUNDLED_WEIGHTS.with_name("large.keras")

# oneDNN trains half as fast again, but runs a batch of one a hundred times slower. So only training turns it on.
ONEDNN_SWITCH = "TF_ENABLE_ONEDNN_OPTS"
os.environ.setdefault(ONEDNN_SWITCH, "0")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def large_weights() -> Path:
    """The large model's Keras file, which a clone has and the wheel leaves out."""
    if not LARGE_WEIGHTS.is_file():
        raise ShorelineError(
            "an installed copy lacks the large model's Keras weights: "
            "name train/shorelinenet_train/weights/large.keras in the clone, in place of large"
        )
    return LARGE_WEIGHTS
