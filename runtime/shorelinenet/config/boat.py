"""The boat file: where the camera sits, what it sees of the boat itself, and how far to trust it."""

import filecmp
import logging
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shorelinenet.config.boat_keys import BoatKeys, CameraTable, Ros2Table, ScanTable, checked_keys
from shorelinenet.config.hull import hull_of
from shorelinenet.config.settings import read_text, toml_readings
from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.lens import Lens
from shorelinenet.geometry.mounted_camera import MountedCamera

log = logging.getLogger(__name__)

# The scan ends where an error of one cell of the network's grid changes a range by this share.
SCAN_ERROR_SHARE = 0.25
_NOMINAL_GRID_COLUMNS = 256
BEST_LEVELLING_RAD = 0.003  # a long lens does not know the boat's pitch any better


@dataclass(frozen=True, eq=False)
class Boat:
    camera: MountedCamera
    hull: np.ndarray | None = field(default=None, repr=False)  # covers the frame; true on the boat itself
    min_range_m: float = ScanTable().min_range_m
    range_limit_m: float = ScanTable().max_range_m
    block_when_blind: bool = True
    ros2_frame_id: str = Ros2Table().frame_id
    mavlink_system: int | None = None  # the autopilot's system id, if the file names one
    keys: BoatKeys | None = field(default=None, repr=False)  # what its file said, with whole paths

    @property
    def max_range_m(self) -> float:
        """How far the scan reaches, unless the frames or the model are coarser than usual."""
        cell_rad = max(1 / (self.camera.lens.focal_xy[1] * _NOMINAL_GRID_COLUMNS), BEST_LEVELLING_RAD)
        return min(round(SCAN_ERROR_SHARE * self.camera.height_m / cell_rad, 1), self.range_limit_m)


def load_boat(path: str | Path, lens: Lens | None = None) -> Boat:
    """Read a boat file, and the calibration and hull mask that it names.

    Args:
        path: The TOML file. Relative paths in it start at its folder, so that the folder can move as a whole.
        lens: What the camera says of itself. It stands in if the file has neither `hfov_deg` nor `calibration`.

    Raises:
        ShorelineError: With the key that is wrong, and its cure.
    """
    path = Path(path)
    return parse_boat(read_text(path), path, lens)


def parse_boat(text: str, path: Path, lens: Lens | None = None) -> Boat:
    """The boat that `text` would describe if it were the file at `path`."""
    keys = _meant_keys(text, path)
    camera = _camera(keys.camera, path, lens)
    try:
        hull = hull_of(keys.hull)
    except ShorelineError as error:
        raise ShorelineError(f"{path}: [hull] {error}") from None
    boat = Boat(
        camera,
        hull,
        min_range_m=keys.scan.min_range_m,
        range_limit_m=keys.scan.max_range_m,
        block_when_blind=keys.mavlink.when_blind == "block",
        ros2_frame_id=keys.ros2.frame_id,
        mavlink_system=keys.mavlink.system or None,
        keys=keys,
    )
    if boat.min_range_m >= boat.max_range_m:
        raise ShorelineError(
            f"{path}: [scan] min_range_m must be less than the {boat.max_range_m:g} m that the scan reaches"
        )
    return boat


def _meant_keys(text: str, path: Path) -> BoatKeys:
    """The first reading of the text that makes sense, with the names of files turned into whole paths."""
    readings, errors = [], []
    for document in toml_readings(text, path):
        try:
            readings.append(checked_keys(document, path))
        except ShorelineError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    keys, plain = readings[0], readings[-1]
    keys.camera.calibration = _file(path, "[camera] calibration", keys.camera.calibration, plain.camera.calibration)
    keys.hull.mask = _file(path, "[hull] mask", keys.hull.mask, plain.hull.mask)
    if keys.ros2 != plain.ros2:
        log.warning("%s: [ros2] frame_id is read as %a: retype it if you meant otherwise", path, keys.ros2.frame_id)
    return keys


def _file(boat_path: Path, key: str, name: str, plain_name: str) -> str:
    """The file that a key names: as it is written or, if there is none such, in plain characters and slashes."""
    if not name:
        return ""
    # Unlike their Path counterparts, these two raise nothing for an unknown user or a name that no file can have.
    paths = [boat_path.absolute().parent / os.path.expanduser(each) for each in (name, plain_name)]  # noqa: PTH111
    found = [path for path in paths if os.path.isfile(path)]  # noqa: PTH113
    if not found:
        shown = str(paths[0]) if name.isprintable() else repr(str(paths[1]))
        cure = f"a relative path starts at the folder of {boat_path.name}"
        if "\ufffd" in name:
            cure = f"save {boat_path.name} as UTF-8, so that the accents in that name can be read"
        raise ShorelineError(f"{boat_path}: {key}: {shown} is not a file; {cure}")
    if found[0] != found[-1] and not filecmp.cmp(found[0], found[-1], shallow=False):
        raise ShorelineError(
            f"{boat_path}: {key} could mean {name!r} or {plain_name!r}, and both exist: rename the one that you mean"
        )
    return str(found[0])


def _camera(table: CameraTable, path: Path, lens: Lens | None) -> MountedCamera:
    if table.hfov_deg and table.calibration:
        raise ShorelineError(f"{path}: [camera] has both hfov_deg and a calibration file: remove one")
    if table.calibration:
        from shorelinenet.config.calibration import load_lens  # YAML is slow to import

        lens = load_lens(Path(table.calibration))
    elif table.hfov_deg:
        lens = Lens.from_hfov(table.hfov_deg)
    elif lens is None:
        raise ShorelineError(f"{path}: [camera] needs either hfov_deg or a calibration file: add one")
    return MountedCamera(lens, table.height_m, table.roll_deg, table.pitch_deg, table.yaw_deg, table.latency_s)
