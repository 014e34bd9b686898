"""From one scene after another to tracked obstacles in metres, and the free range in each direction."""

import logging
import math
from collections.abc import Callable
from itertools import repeat

import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.geometry.attitude import LEVEL, Attitude
from shorelinenet.geometry.mounted_camera import MountedCamera, wrapped_deg
from shorelinenet.navigation.horizon import assumed_attitude, horizon_attitude
from shorelinenet.navigation.land_vote import LandVote
from shorelinenet.navigation.ranging import Ranger, Returns
from shorelinenet.navigation.scan import SCAN_BEARINGS_DEG, Scan
from shorelinenet.navigation.tracking import Tracker, sightings_needed
from shorelinenet.navigation.waterline import boxes_of, cell_size_wh
from shorelinenet.scene.extraction import Obstacle, Scene

log = logging.getLogger(__name__)

_HORIZON_HOLD_S = 0.25
_MAX_GLITTER_SHARE = 0.01  # of the frame
_MAX_GAP_S = 0.5  # after a longer one, earlier frames say nothing about this one


class Navigator:
    """`track` says that the scenes are a sequence. `attitude_at` takes a time on the `time.monotonic()` clock."""

    def __init__(
        self, boat: Boat | None, track: bool = True, attitude_at: Callable[[float], Attitude | None] | None = None
    ) -> None:
        self._boat, self._track, self._attitude_at = boat, track, attitude_at
        self._tracker, self._land_vote = Tracker(), LandVote()
        self._ranger: Ranger | None = None
        self._size_wh = 0, 0
        self._period_s: float | None = None
        self._warned = False
        self.reset()

    def reset(self) -> None:
        """Forget earlier frames, as after a fault of the camera."""
        self._tracker.reset()
        self._land_vote.reset()
        self._time_s: float | None = None
        self._horizon = -math.inf, LEVEL

    def update(self, scene: Scene, time_s: float, captured_s: float = 0.0) -> tuple[list[Obstacle], Scan | None]:
        """There is no scan without a boat, nor in a sequence's first frames, before any obstacle can be confirmed."""
        step_s, period_s = self._advance(scene, time_s)
        needed = sightings_needed(period_s)
        boxes = boxes_of(scene)
        if self._boat is None:
            if not self._track:
                return scene.obstacles, None
            return _obstacles(self._tracker.update(scene, boxes, np.zeros(len(boxes)), step_s, needed)), None

        if self._ranger is None or not self._ranger.fits(scene):
            self._ranger = Ranger(self._boat, scene)
        ranger = self._ranger
        attitude, source = self._attitude(self._boat.camera, scene, time_s, captured_s)
        returns = ranger.returns(scene, boxes, attitude)
        bearings_deg, ranges_m = ranger.locate(returns, len(boxes))
        if self._track:
            tracks = self._tracker.update(scene, boxes, ranges_m, step_s, needed)
            tracked_m, bearings_deg = _tracked_ranges(ranger, returns, tracks, bearings_deg, attitude)
            obstacles = _obstacles(tracks, _places(bearings_deg, tracks["range_m"], ranger.null_beyond_m))
            # Whatever could hide land behind it, or is too big for glitter, counts even if its box never settles.
            land = ~np.append(_could_be_glitter(scene, boxes), False)[returns.owners]
            land_m = ranger.nearest(returns.bearings_deg[land], _cautious_m(returns)[land])
            if (steady_m := self._land_vote.update(land_m, needed, period_s)) is None:
                return obstacles, None
            free_m = np.minimum(steady_m, tracked_m)
        else:
            places = _places(bearings_deg, ranges_m, ranger.null_beyond_m)
            obstacles = [Obstacle(o.box_xyxy, o.score, None, *p) for o, p in zip(scene.obstacles, places, strict=True)]
            free_m = ranger.nearest(returns.bearings_deg, _cautious_m(returns))
        unmet = np.where(ranger.in_view(attitude), np.inf, np.nan)
        free_m = np.where(free_m <= ranger.max_range_m, np.maximum(free_m, self._boat.min_range_m), unmet)
        return obstacles, Scan(SCAN_BEARINGS_DEG, free_m, self._boat.min_range_m, ranger.max_range_m, source)

    def _advance(self, scene: Scene, time_s: float) -> tuple[float, float]:
        """The time since the last scene, and the usual time between scenes."""
        last_s, usual_s = self._time_s, self._period_s
        step_s = usual_s or 1.0
        if last_s is not None and time_s >= last_s:
            step_s = max(time_s - last_s, 1e-3)
            self._period_s = step_s if usual_s is None else 0.8 * usual_s + 0.2 * min(step_s, 4 * usual_s)
        gap = usual_s is not None and step_s > max(_MAX_GAP_S, 4 * usual_s)
        if gap or scene.size_wh != self._size_wh or (last_s is not None and time_s < last_s):
            self.reset()
        self._time_s, self._size_wh = time_s, scene.size_wh
        return step_s, self._period_s or step_s

    def _attitude(self, camera: MountedCamera, scene: Scene, time_s: float, captured_s: float) -> tuple[Attitude, str]:
        if self._attitude_at and (attitude := self._attitude_at(captured_s - camera.latency_s)):
            return attitude, "autopilot"
        if attitude := horizon_attitude(scene, camera):
            self._horizon = time_s, attitude
            return attitude, "horizon"
        if self._track and time_s - self._horizon[0] <= _HORIZON_HOLD_S:
            return self._horizon[1], "horizon"
        if not self._warned and self._attitude_at is None:
            self._warned = True
            log.info("no autopilot, and no open horizon in view: until one shows, ranges take the boat to be level")
        return assumed_attitude(scene, camera), "assumed"


def _cautious_m(returns: Returns) -> np.ndarray:
    return np.where(returns.under_bow, 1e-3, returns.ranges_m)


def _could_be_glitter(scene: Scene, boxes: np.ndarray) -> np.ndarray:
    """Small, with water behind it."""
    left, top, right, _ = np.rint(boxes / np.tile(cell_size_wh(scene), 2)).astype(int).T
    columns = scene.navigable.shape[1]
    afloat = (top > 0) & scene.navigable[top - 1, np.minimum((left + right) // 2, columns - 1)]
    return afloat & (np.prod((boxes[:, 2:] - boxes[:, :2]) / scene.size_wh, axis=1) <= _MAX_GLITTER_SHARE)


def _tracked_ranges(
    ranger: Ranger, returns: Returns, tracks: np.ndarray, box_bearings_deg: np.ndarray, attitude: Attitude
) -> tuple[np.ndarray, np.ndarray]:
    """The scan that the tracks alone would give, and each track's bearing."""
    seen = tracks["detection"] >= 0
    believed_m = np.full(len(box_bearings_deg) + 1, np.inf)
    believed_m[tracks["detection"][seen]] = tracks["range_m"][seen]
    floor_m = believed_m[returns.owners]
    nearest_m = ranger.nearest(
        returns.bearings_deg, np.where(floor_m > returns.ranges_m, floor_m, _cautious_m(returns))
    )
    bearings_deg = np.append(box_bearings_deg, np.nan)[tracks["detection"]]
    if not seen.all():
        bearings_deg[~seen], half_deg = ranger.spans(tracks["box"][~seen], attitude)
        covered = np.abs(wrapped_deg(SCAN_BEARINGS_DEG - bearings_deg[~seen, None])) <= half_deg[:, None] + 0.5
        nearest_m = np.minimum(nearest_m, np.where(covered, tracks["range_m"][~seen, None], np.inf).min(axis=0))
    return nearest_m, bearings_deg


def _places(bearings_deg: np.ndarray, ranges_m: np.ndarray, null_beyond_m: float) -> list[tuple[float, float | None]]:
    pairs = zip(bearings_deg.tolist(), ranges_m.tolist(), strict=True)
    return [(bearing_deg, range_m if range_m <= null_beyond_m else None) for bearing_deg, range_m in pairs]


def _obstacles(tracks: np.ndarray, places: list[tuple[float, float | None]] | None = None) -> list[Obstacle]:
    columns = tracks["box"].astype(int).tolist(), tracks["score"].tolist(), tracks["id"].tolist()
    return [
        Obstacle(tuple(box), score, number, *place)
        for box, score, number, place in zip(*columns, places or repeat((None, None)), strict=False)
    ]
