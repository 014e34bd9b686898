"""Camera perception for unmanned boats: `watch` for a source, `Perception` for your own frames, `Detector` for one."""

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet.core.status import Status
from shorelinenet.core.version import __version__
from shorelinenet.inference.detector import Detector
from shorelinenet.navigation.scan import Scan
from shorelinenet.perception.perception import Perception
from shorelinenet.perception.report import Report
from shorelinenet.runner.watch import watch
from shorelinenet.scene.extraction import Obstacle, Scene

__all__ = [
    "OBSTACLE",
    "SKY",
    "WATER",
    "Detector",
    "Obstacle",
    "Perception",
    "Report",
    "Scan",
    "Scene",
    "ShorelineError",
    "Status",
    "__version__",
    "watch",
]
