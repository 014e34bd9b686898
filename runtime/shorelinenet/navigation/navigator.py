"""From one scene after another to tracked obstacles in metres, and the free range in each direction."""

import math
from copy import copy

import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.mounted_camera import wrapped_deg
from shorelinenet.navigation.land_vote import LandVote
from shorelinenet.navigation.levelling import Leveller
from shorelinenet.navigation.ranging import Ranger, Returns
from shorelinenet.navigation.scan import SCAN_BEARINGS_DEG, Scan
from shorelinenet.navigation.track import weight_of
from shorelinenet.navigation.tracking import Tracker, as_obstacles, sightings_needed
from shorelinenet.navigation.waterline import box_cells, boxes_of
from shorelinenet.scene.extraction import Obstacle, Scene

_MAX_GLITTER_SHARE = 0.01  # of the frame: glitter comes in specks
_MAX_WAIT_S = 0.5  # with frames further apart, a second sighting would come too late to wait for
_MAX_GAP_S, _MAX_GAP_PERIODS = 2.0, 4  # after a longer gap, earlier frames say nothing about this one
_PERIOD_GAIN = 0.2  # the usual time between frames follows about the last five


class Navigator:
    """Tracks and ranges the scenes of one camera.

    Args:
        boat: The camera's geometry. Without it, obstacles are tracked but not ranged.
        track: Whether the scenes are a sequence.
    """

    def __init__(self, boat: Boat | None, track: bool = True) -> None:
        self._boat, self._track = boat, track
        self._tracker, self._land_vote = Tracker(), LandVote()
        self._ranger: Ranger | None = None
        self._size_wh = 0, 0
        self._time_s = -math.inf
        self._step_s = self._period_s = _MAX_WAIT_S
        self._knows_period = False
        self._leveller = Leveller(boat.camera, hold=track) if boat else None

    def update(
        self, scene: Scene, time_s: float, attitude: Attitude | None = None
    ) -> tuple[list[Obstacle], Scan | None]:
        """The obstacles and, with a boat, the scan. `attitude` is the autopilot's at the exposure, if there is one."""
        self._advance(scene, time_s)
        boxes = boxes_of(scene)
        if self._boat is None or self._leveller is None:
            if not self._track:
                return scene.obstacles, None
            return as_obstacles(self._tracks(scene, boxes, np.zeros(len(boxes)))), None

        if self._ranger is None or not self._ranger.fits(scene):
            self._ranger = Ranger(self._boat, scene)
        ranger, min_range_m = self._ranger, self._boat.min_range_m
        levelling = self._leveller.update(scene, time_s, attitude)
        attitude = levelling.for_ranges
        returns = ranger.returns(scene, boxes, attitude)
        measure = self._measure_sequence if self._track else self._measure_still
        obstacles, free_m = measure(ranger, scene, boxes, returns, attitude)

        clear_or_unseen = np.where(ranger.in_view(attitude), np.inf, np.nan)
        free_m = np.where(free_m <= ranger.max_range_m, np.maximum(free_m, min_range_m), clear_or_unseen)
        return obstacles, Scan(
            SCAN_BEARINGS_DEG, free_m, min_range_m, ranger.max_range_m, levelling, self._boat.camera.height_m
        )

    def _advance(self, scene: Scene, time_s: float) -> None:
        """Learn the time between frames, and forget what a gap has made worthless."""
        step_s = time_s - self._time_s
        longest_s = min(max(_MAX_WAIT_S, _MAX_GAP_PERIODS * self._period_s), _MAX_GAP_S)
        is_continuous = 0 <= step_s <= longest_s and scene.size_wh == self._size_wh
        if 0 <= step_s <= _MAX_GAP_S:
            gain = _PERIOD_GAIN if self._knows_period else 1
            self._period_s += gain * (min(max(step_s, 1e-3), _MAX_GAP_PERIODS * self._period_s) - self._period_s)
            self._knows_period = True
        if not is_continuous:
            self._tracker.reset()
        if not is_continuous or step_s > _MAX_WAIT_S:
            self._tracker.believe_at_once()
            self._land_vote.reset()
        self._step_s = max(step_s, 1e-3) if is_continuous else self._period_s
        self._time_s, self._size_wh = time_s, scene.size_wh

    def _tracks(self, scene: Scene, boxes: np.ndarray, ranges_m: np.ndarray) -> np.ndarray:
        return self._tracker.update(scene, boxes, ranges_m, self._step_s, sightings_needed(self._period_s))

    def _measure_still(
        self, ranger: Ranger, scene: Scene, boxes: np.ndarray, returns: Returns, attitude: Attitude
    ) -> tuple[list[Obstacle], np.ndarray]:
        """A picture on its own is believed as it is, but a doubtful crumb stays out of the scan."""
        obstacles = list(map(copy, scene.obstacles))
        bearings_deg, ranges_m = ranger.locate(returns, len(boxes))
        _place(obstacles, bearings_deg, ranges_m, ranger.null_beyond_m)
        weights = [weight_of(*sighting, scene.size_wh[0]) for sighting in zip(obstacles, ranges_m, strict=True)]
        counts = np.append(weights, 1)[returns.owners] > 0  # land is at index -1
        return obstacles, ranger.nearest(returns.bearings_deg[counts], _cautious_m(returns)[counts])

    def _measure_sequence(
        self, ranger: Ranger, scene: Scene, boxes: np.ndarray, returns: Returns, attitude: Attitude
    ) -> tuple[list[Obstacle], np.ndarray]:
        """Boxes count once they are tracked, and land once the recent frames agree on it."""
        box_bearings_deg, box_ranges_m = ranger.locate(returns, len(boxes))
        tracks = self._tracks(scene, boxes, box_ranges_m)
        tracked_m, bearings_deg = _tracked_ranges(ranger, returns, tracks, box_bearings_deg, attitude)
        obstacles = as_obstacles(tracks)
        _place(obstacles, bearings_deg, tracks["range_m"], ranger.null_beyond_m)

        # Whatever could hide land behind it, or is too big for glitter, counts even if its box never settles.
        is_land = ~np.append(_could_be_glitter(scene, boxes), False)[returns.owners]
        land_m = ranger.nearest(returns.bearings_deg[is_land], _cautious_m(returns)[is_land])
        steady_land_m = self._land_vote.update(land_m, sightings_needed(self._period_s), self._period_s)
        return obstacles, np.minimum(steady_land_m, tracked_m)


def _cautious_m(returns: Returns) -> np.ndarray:
    """What goes on below the bow may be touching it."""
    return np.where(returns.under_bow, 1e-3, returns.ranges_m)


def _could_be_glitter(scene: Scene, boxes: np.ndarray) -> np.ndarray:
    """Which boxes are small and have water right above them, as a glint on a wave has."""
    left, top, right, bottom = box_cells(scene, boxes).T
    middle = np.minimum((left + right) // 2, scene.navigable.shape[1] - 1)
    has_water_above = (top > 0) & scene.navigable[top - 1, middle]
    return has_water_above & ((right - left) * (bottom - top) <= _MAX_GLITTER_SHARE * scene.navigable.size)


def _tracked_ranges(
    ranger: Ranger, returns: Returns, tracks: np.ndarray, box_bearings_deg: np.ndarray, attitude: Attitude
) -> tuple[np.ndarray, np.ndarray]:
    """The scan that the tracks alone would give, and each track's bearing."""
    seen = tracks["detection"] >= 0
    # No point of a box is nearer than its track is believed to be. Land, at index -1, and untracked boxes are left out.
    believed_m = np.full(len(box_bearings_deg) + 1, np.inf)
    believed_m[tracks["detection"][seen]] = tracks["range_m"][seen]
    floor_m = believed_m[returns.owners]
    points_m = np.where(floor_m > returns.ranges_m, floor_m, _cautious_m(returns))
    nearest_m = ranger.nearest(returns.bearings_deg, points_m)

    bearings_deg = np.append(box_bearings_deg, np.nan)[tracks["detection"]]
    if not seen.all():  # a track that this frame missed blocks the bearings where it should be
        bearings_deg[~seen], half_deg = ranger.spans(tracks["box"][~seen], attitude)
        covered = np.abs(wrapped_deg(SCAN_BEARINGS_DEG - bearings_deg[~seen, None])) <= half_deg[:, None] + 0.5
        nearest_m = np.minimum(nearest_m, np.where(covered, tracks["range_m"][~seen, None], np.inf).min(axis=0))
    return nearest_m, bearings_deg


def _place(obstacles: list[Obstacle], bearings_deg: np.ndarray, ranges_m: np.ndarray, null_beyond_m: float) -> None:
    for obstacle, bearing_deg, range_m in zip(obstacles, bearings_deg.tolist(), ranges_m.tolist(), strict=True):
        obstacle.bearing_deg = bearing_deg
        obstacle.range_m = range_m if range_m <= null_beyond_m else None
