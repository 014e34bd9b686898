"""Which attitude the ranges rest on, and how well the picture agrees with it."""

import math
from typing import Literal, NamedTuple

from shorelinenet.geometry.attitude import LEVEL, Attitude
from shorelinenet.geometry.mounted_camera import MountedCamera
from shorelinenet.navigation.horizon import FarEdge, down_from
from shorelinenet.scene.extraction import Scene

AttitudeSource = Literal["autopilot", "horizon", "assumed"]

_MAX_LEAN_DEG = 35
_HORIZON_HOLD_S = 0.25  # a lost horizon still beats a guess for this long: about a tenth of a roll
_AUTOPILOT_TOLERANCE_DEG = 2  # the network may take this much of a far shore for water
_DISPROVED_DEG = 5.5  # water this far above the horizon shows that the attitude or the mount is wrong
_CAUTION_DEG = 6.5  # puts a shore of unknown distance within 9 camera heights
_ROCKING_DEG = 3  # how far a boat that is taken to be level may really pitch
_LOWEST_SKY_SHARE = 0.2  # of the columns: enough to pass over stray sky in a white hull


class Levelling(NamedTuple):
    """The roll and pitch of one frame. Angles of disagreement are against the autopilot's attitude, or else level."""

    attitude: Attitude = LEVEL
    source: AttitudeSource = "assumed"
    for_ranges: Attitude = LEVEL  # tipped bow down where `attitude` would put water above the horizon
    pitch_doubt_deg: tuple[float, float] = (0.0, 0.0)  # the bow may be this much lower, or this much higher
    water_above_deg: float = 0.0
    sky_below_deg: float = 0.0  # across half of the picture
    by_horizon: Attitude | None = None  # what a true horizon in this frame says


class Leveller:
    """Takes the autopilot's attitude, or else the horizon's, or else assumes one. `hold` bridges a lost horizon."""

    def __init__(self, camera: MountedCamera, hold: bool) -> None:
        self._camera, self._hold = camera, hold
        self._horizon_s, self._horizon_attitude = -math.inf, LEVEL

    def update(self, scene: Scene, time_s: float, given: Attitude | None) -> Levelling:
        edge, expected = FarEdge(scene, self._camera.lens), given or LEVEL
        down = self._camera.to_level(expected)[2]
        water_deg, sky_below_deg = edge.water_elevation_deg(down), -edge.sky_elevation_deg(down, 0.5)
        by_horizon = self._by_horizon(edge)
        if by_horizon:
            self._horizon_s, self._horizon_attitude = time_s, by_horizon
        if not given and (by_horizon or (self._hold and 0 <= time_s - self._horizon_s <= _HORIZON_HOLD_S)):
            seen = self._horizon_attitude
            return Levelling(seen, "horizon", seen, (0, 0), water_deg, sky_below_deg, by_horizon)

        # The true horizon lies somewhere between the highest water and the lowest sky.
        sky_deg = max(edge.sky_elevation_deg(down, _LOWEST_SKY_SHARE), water_deg)
        if water_deg > _DISPROVED_DEG:
            tip_deg = min(water_deg + _CAUTION_DEG, sky_deg)
        else:
            tip_deg = max(water_deg - (_AUTOPILOT_TOLERANCE_DEG if given else 0), 0)
        down[0] += math.tan(math.radians(tip_deg))
        tipped = self._camera.attitude(down) if tip_deg else expected
        if given:
            return Levelling(given, "autopilot", tipped, (0, 0), water_deg, sky_below_deg, by_horizon)
        lower_deg = min(max(sky_deg - tip_deg, 0), _ROCKING_DEG)
        higher_deg = tip_deg - max(water_deg, -_ROCKING_DEG) if sky_deg >= -_ROCKING_DEG else -water_deg
        return Levelling(tipped, "assumed", tipped, (lower_deg, higher_deg), water_deg, sky_below_deg, None)

    def _by_horizon(self, edge: FarEdge) -> Attitude | None:
        if edge.horizon is None:
            return None
        attitude = self._camera.attitude(down_from(edge.horizon))
        return attitude if max(map(abs, attitude)) <= _MAX_LEAN_DEG else None
