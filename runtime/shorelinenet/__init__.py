"""Camera perception for unmanned boats."""

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet.inference.detector import Detector
from shorelinenet.scene.extraction import Obstacle, Scene

__all__ = ["OBSTACLE", "SKY", "WATER", "Detector", "Obstacle", "Scene", "ShorelineError"]
