"""False stops: how often would empty water stop the boat?"""

from pathlib import Path

from tqdm import tqdm

from shorelinenet import Detector, Perception
from shorelinenet.config.boat import Boat
from shorelinenet.geometry.lens import Lens
from shorelinenet.geometry.mounted_camera import MountedCamera
from shorelinenet.sources.files import open_input
from shorelinenet_train.evaluation.figures import Figures

_CAMERA_HEIGHT_M, _LENS_DEG = 1.0, 70
_STOPPING_RANGE_M = 10


def false_stops(detector: Detector, clip: Path) -> Figures:
    """The share of a video's frames that have a return within stopping range, or no scan at all."""
    boat = Boat(MountedCamera(Lens.from_hfov(_LENS_DEG), _CAMERA_HEIGHT_M))
    perception = Perception(detector.backend, boat=boat)  # not closed here, as the backend is the caller's
    frames = stops = 0
    with open_input(clip) as source:
        for frame in tqdm(source.frames(), clip.name, disable=None):
            scan = None if frame.bgr is None else perception.update(frame.bgr, frame.time_s).scan
            frames += 1
            stops += scan is None or bool((scan.ranges_m <= _STOPPING_RANGE_M).any())
    return {"frames": frames, "false_stops": stops, "false_stops_percent": 100 * stops / frames if frames else None}
