"""Keeps near obstacles and banks in the scan after they have left the camera's view."""

from dataclasses import replace

import numpy as np

from shorelinenet.geometry.pose import Pose
from shorelinenet.navigation.scan import Scan

_BEAM_COUNT = 360  # a scan has one for each degree, from dead astern
_REACH_M = 15.0  # further things cannot be reached before they are forgotten or seen again
_CELL_M = 0.2  # one point is kept in each such square, which bounds the memory's size
# The network often loses a thing that is half out of the picture, so the view's edges erase nothing.
_EDGE_DEG = 8
# In plain view the camera knows better. The delay carries a thing across the view's edge in a fast turn.
_OVERRULED_AFTER_S = 0.3
# Dirt on the lens reads as something near that comes from nowhere. It travels with the boat, so it would leave a
# trail of points that are not there. A real thing that is first seen this near soon moves to other bearings.
_DIRT_WITHIN_M = 5.0
_NOWHERE_M = 1.5  # from every remembered point

# A point's doubt is how far it may be from where it is remembered.
_MAX_DOUBT_M = 2.0  # by then it could as well be on the other side of a boat's margin
_MIN_DOUBT_M_S = 0.1  # a buoy swings on its mooring, however good the position is
_RECEIVER_WANDER_S = 15.0  # a satellite position wanders by its own accuracy in about this time
_DOUBT_PER_M = 0.05  # three degrees of compass error
_MAX_SPEED_M_S, _MAX_STEP_M = 15.0, 1.0  # a position that changes faster than this has jumped

_POINT = np.dtype([("place_m", float, 2), ("doubt_m", float), ("in_view_s", float), ("may_be_dirt", bool)])


class ObstacleMemory:
    """Give it the scans of one camera, in order. It reads no clock."""

    def __init__(self) -> None:
        self._points = np.zeros(0, _POINT)  # placed forward and to starboard of the last pose, newest first
        self._last: tuple[Pose, float] | None = None
        self._was_in_plain_view = np.zeros(_BEAM_COUNT, bool)
        self._dirty_beams = np.zeros(_BEAM_COUNT, bool)

    def update(self, scan: Scan, pose: Pose | None, time_s: float) -> Scan:
        """Add what is remembered to a scan. No range gets longer, and no unseen direction becomes clear.

        Args:
            scan: What the camera sees now.
            pose: The boat's pose at the exposure. Without one, the scan is returned as it is.
            time_s: The time of the exposure, on any steady clock.
        """
        if pose is None:
            return scan
        step_s = self._follow_boat(pose, time_s)
        self._suspect_dirt(scan)
        self._was_in_plain_view = ~_widened(np.isnan(scan.ranges_m))

        points = self._points
        beams, ranges_m = _beams_and_ranges(points["place_m"])
        in_plain_view = self._was_in_plain_view[beams]
        points["in_view_s"] += step_s * in_plain_view
        kept = (points["in_view_s"] <= _OVERRULED_AFTER_S) & (points["doubt_m"] <= _MAX_DOUBT_M)
        kept &= ranges_m <= _REACH_M
        self._points = _thinned(np.concatenate([self._new_points(scan), points[kept]]))
        return _with_returns(scan, points["place_m"][kept & ~in_plain_view & ~points["may_be_dirt"]])

    def _follow_boat(self, pose: Pose, time_s: float) -> float:
        """Move the points to where they lie from the new pose, doubt them more, and return the time that passed."""
        last_pose, last_s = self._last or (pose, time_s)
        self._last = pose, time_s
        step_s = time_s - last_s
        travelled_m = float(np.hypot(*last_pose.offset_to(pose)))
        if step_s < 0 or travelled_m > _MAX_STEP_M + _MAX_SPEED_M_S * step_s:
            self._points = np.zeros(0, _POINT)
        doubt_m_s = max(_MIN_DOUBT_M_S, pose.accuracy_m / _RECEIVER_WANDER_S)
        self._points["doubt_m"] += doubt_m_s * step_s + _DOUBT_PER_M * travelled_m
        self._points["place_m"] = last_pose.carried_to(pose, self._points["place_m"])
        self._was_in_plain_view = np.roll(self._was_in_plain_view, round(last_pose.heading_deg - pose.heading_deg))
        return step_s

    def _suspect_dirt(self, scan: Scan) -> None:
        """Mark the beams in which something near has come from nowhere, for as long as it stays in them."""
        near = scan.ranges_m < _DIRT_WITHIN_M
        sudden = near & self._was_in_plain_view
        gaps_m = np.linalg.norm(_places_m(scan, sudden)[:, None] - self._points["place_m"], axis=2)
        sudden[sudden] = gaps_m.min(axis=1, initial=np.inf) > _NOWHERE_M
        sudden = near & _widened(sudden)  # with its part in the view's edge
        self._dirty_beams = (self._dirty_beams | _widened(sudden)) & _widened(near)

    def _new_points(self, scan: Scan) -> np.ndarray:
        beams = _is_measured(scan) & (scan.ranges_m <= _REACH_M)
        points = np.zeros(np.count_nonzero(beams), _POINT)
        points["place_m"] = _places_m(scan, beams)
        points["may_be_dirt"] = self._dirty_beams[beams]
        return points


def carried_forward(scan: Scan, then: Pose, now: Pose) -> Scan:
    """The scan as it lies from the boat's present pose, since the boat moves and turns while a frame is worked on.

    Args:
        scan: A scan that was exposed at the pose `then`.
        then: The boat's pose at the exposure.
        now: The boat's present pose.
    """
    turn_deg = round(now.heading_deg - then.heading_deg)
    turned_m = np.roll(scan.ranges_m, -turn_deg)
    measured = _is_measured(scan)
    emptied_m = np.where(np.roll(measured, -turn_deg), np.nan, turned_m)
    return _with_returns(replace(scan, ranges_m=emptied_m), then.carried_to(now, _places_m(scan, measured)))


def _is_measured(scan: Scan) -> np.ndarray:
    """The beams that give a place. One at the least range says only that something is very near."""
    return np.isfinite(scan.ranges_m) & (scan.ranges_m > scan.min_range_m)


def _places_m(scan: Scan, beams: np.ndarray) -> np.ndarray:
    bearings_rad = np.radians(scan.bearings_deg[beams])
    return np.column_stack([np.cos(bearings_rad), np.sin(bearings_rad)]) * scan.ranges_m[beams, None]


def _beams_and_ranges(places_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    forward_m, starboard_m = places_m.T
    beams = np.rint(np.degrees(np.arctan2(starboard_m, forward_m)) + 180).astype(int) % _BEAM_COUNT
    return beams, np.hypot(forward_m, starboard_m)


def _with_returns(scan: Scan, places_m: np.ndarray) -> Scan:
    beams, ranges_m = _beams_and_ranges(places_m)
    nearest_m = scan.ranges_m.copy()
    np.fmin.at(nearest_m, beams, np.clip(ranges_m, scan.min_range_m, scan.max_range_m))
    return replace(scan, ranges_m=nearest_m)


def _widened(beams: np.ndarray) -> np.ndarray:
    """These beams, and those within the width of the view's edge of them."""
    return np.convolve(np.pad(beams, _EDGE_DEG, mode="wrap"), np.ones(2 * _EDGE_DEG + 1), mode="valid") > 0


def _thinned(points: np.ndarray) -> np.ndarray:
    """The first point in each cell."""
    rows, columns = np.floor(points["place_m"] / _CELL_M).T
    return points[np.sort(np.unique(rows + 1j * columns, return_index=True)[1])]
