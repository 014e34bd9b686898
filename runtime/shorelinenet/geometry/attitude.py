"""How the boat leans, in the autopilot's signs: pitch is positive bow up, and roll is positive starboard down."""

import math
from typing import NamedTuple

import numpy as np


class Attitude(NamedTuple):
    """How the boat leans."""

    roll_deg: float = 0.0
    pitch_deg: float = 0.0


LEVEL = Attitude()


def rotation(roll_deg: float, pitch_deg: float, yaw_deg: float = 0.0) -> np.ndarray:
    """Takes directions from the turned frame into the one that it is turned in."""
    (sr, cr), (sp, cp), (sy, cy) = (
        (math.sin(math.radians(angle)), math.cos(math.radians(angle))) for angle in (roll_deg, pitch_deg, yaw_deg)
    )
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )
