"""What a source delivers."""

from dataclasses import dataclass

import numpy as np

from shorelinenet.core.status import Fault, Status


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture. The status and reason say only why it is missing or damaged: `Perception` judges what it shows."""

    bgr: np.ndarray | None
    time_s: float  # since the source began; a file's own timeline
    name: str  # safe to show: it holds no password
    status: Status = Status.OK
    reason: str = ""
    captured_s: float = 0.0  # on the time.monotonic() clock
    file_stem: str = ""  # an image's own; unique within the source
    lateness: Fault | None = None  # in a replay: its result came too late, though the tracks learned from it
    has_sensor_noise: bool = True  # false in a replay: what is judged by the noise comes from its record
    is_notice: bool = False  # it stands for no frame: a live source says why it has none
