import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real labelled frames, which the repository may not hold."""
    if not (folder := os.environ.get("SHORELINE_DATA")):
        pytest.skip("needs real frames: set SHORELINE_DATA to the folder that holds mastr1325")
    return Path(folder)
