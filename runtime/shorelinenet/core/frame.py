"""What a source delivers."""

from dataclasses import dataclass

import numpy as np

from shorelinenet.core.status import OK


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture and its health. Without `bgr`, the status and reason say why there is none."""

    bgr: np.ndarray | None
    time_s: float  # since the source began; a file's own timeline
    name: str  # safe to show: it holds no password
    status: str = OK
    reason: str = ""
    captured_s: float = 0.0  # on the time.monotonic() clock
    file_stem: str = ""  # an image's own; unique within the source
