"""What the loop hands to every output, once per frame."""

from dataclasses import dataclass, field

import numpy as np

from shorelinenet.navigation.scan import Scan
from shorelinenet.scene.extraction import Obstacle, Scene


@dataclass(frozen=True, eq=False)
class Report:
    """Any `status` but `OK` means: do not trust this. Without a picture, `frame_bgr` and `scene` are None."""

    frame_number: int
    time_s: float  # since the source began; a file's own timeline
    captured_s: float  # on the time.monotonic() clock
    source: str
    status: str
    reason: str = ""  # for the operator, when the status is not OK
    latency_ms: float = 0.0
    frame_bgr: np.ndarray | None = None
    scene: Scene | None = None
    obstacles: list[Obstacle] = field(default_factory=list)  # after tracking and ranging
    scan: Scan | None = None
    file_stem: str = ""  # names this frame's files; empty in a notice sent between frames
    backend: str = ""
    fps: float = 0.0
    dropped: int = 0  # camera frames passed over so far
    synthetic: bool = False
