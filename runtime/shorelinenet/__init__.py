"""Camera perception for unmanned boats."""

from shorelinenet.detector import Detector
from shorelinenet.errors import ShorelineError
from shorelinenet.model_format import OBSTACLE, SKY, WATER
from shorelinenet.scene import Obstacle, Scene

__all__ = ["OBSTACLE", "SKY", "WATER", "Detector", "Obstacle", "Scene", "ShorelineError"]
