"""The camera's mounting angles, from a clip of the horizon or of an object at a known distance."""

import logging
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.attitude import Attitude, rotation
from shorelinenet.geometry.mounted_camera import MountedCamera, wrapped_deg
from shorelinenet.navigation.horizon import FarEdge, down_from
from shorelinenet.navigation.waterline import boxes_of, find_waterline
from shorelinenet.scene.extraction import Scene

log = logging.getLogger(__name__)

VIEWS_PER_S = 10
_MIN_SEEN_SHARE = 0.7  # what shows in only one phase of the rocking would bias the mean
_CALM_DEG = 0.5  # more scatter than this is rocking, which takes a few waves to average out
_MIN_ROCKING_S, _MIN_WAVE_S = 8, 3
_MIN_STILL_VIEWS = 5
_MAX_DRIFT_DEG, _MAX_ROUGH_DRIFT_DEG = 0.3, 1.0  # beyond the first the result is rough; beyond the second, useless
_USUAL_SHORE_M = 100.0
_MIN_ROLL_SPAN = 0.6  # about 35 degrees of shore
_CENTRAL_DEG = 10
_FOLLOW_SHARE = 0.08  # of the frame's width


class View(NamedTuple):
    """What one frame tells about the mount."""

    size_wh: tuple[int, int]
    attitude: Attitude
    horizon: np.ndarray | None  # the lens's directions
    far_shore: np.ndarray | None
    boxes: np.ndarray
    feet_xy: np.ndarray  # each box's nearest point on the water

    @classmethod
    def of(cls, scene: Scene, camera: MountedCamera, attitude: Attitude) -> "View":
        boxes = boxes_of(scene)
        line = find_waterline(scene, boxes)
        order = np.argsort(camera.on_water(line.points_xy, scene.size_wh, attitude)[1])
        nearest = dict(zip(line.owners[order].tolist(), order.tolist(), strict=True))
        whole = {owner: point for owner, point in nearest.items() if owner >= 0 and not line.cut_off[point]}
        edge, feet_xy = FarEdge(scene, camera.lens), line.points_xy[list(whole.values())]
        return cls(scene.size_wh, attitude, edge.horizon, edge.far_shore(), boxes[list(whole)], feet_xy)


_Sighting = tuple[np.ndarray, Attitude]  # the lens's directions, and how the boat leant


def from_far_edge(camera: MountedCamera, views: list[View], shore_m: float | None = None) -> MountedCamera:
    """From the open horizon where that shows, and otherwise from a far shore, which lies `shore_m` away."""
    if len(horizons := _horizons(views)) >= _MIN_SEEN_SHARE * len(views) and shore_m is None:
        return _checked_fit(camera, horizons, 0.0, fit_roll=True)
    shores = [(view.far_shore, view.attitude) for view in views if view.far_shore is not None]
    if len(shores) < _MIN_SEEN_SHARE * len(views):
        raise ShorelineError(
            f"a horizon or a far shore shows in only {len(shores)} of {len(views)} frames: "
            "face open water, or film a buoy and give --distance"
        )
    if shore_m is None:
        shore_m = _USUAL_SHORE_M
        log.warning(
            "no open horizon shows, so the far shore is taken to lie %g m away. If it is at half of that, the pitch is "
            "%.1f degrees off and ranges read long: give --shore with its distance from a map",
            shore_m,
            math.degrees(camera.height_m / shore_m),
        )
    is_wide = np.median([np.ptp(rays[:, 1]) for rays, _ in shores]) >= _MIN_ROLL_SPAN
    if not is_wide:
        log.info("roll_deg stays as it was: to measure it, face a shore that is straight and fills the picture")
    return _checked_fit(camera, shores, math.atan2(camera.height_m, shore_m), fit_roll=bool(is_wide))


def check_long_enough(views: list[View]) -> None:
    """For views without an autopilot's attitude, in which only time tells the mount from the boat's rocking."""
    if len(views) >= _MIN_WAVE_S * VIEWS_PER_S:
        return
    downs = np.array([down_from(view.far_shore) for view in views if view.far_shore is not None])
    if len(downs) < _MIN_STILL_VIEWS or math.degrees(downs.std(axis=0).max()) > _MAX_DRIFT_DEG:
        raise ShorelineError(
            f"{len(views)} frame(s) cannot tell the mount from rocking: film at least {_MIN_ROCKING_S} seconds"
        )


def from_object(
    camera: MountedCamera,
    views: list[View],
    distance_m: float,
    at_xy: tuple[float, float] | None = None,
    bearing_deg: float | None = None,
) -> MountedCamera:
    """`at_xy` picks the object where there are several. With its true bearing, the yaw is found too."""
    picks = _follow(views, at_xy)
    sightings = [(camera.lens.rays(view.feet_xy[[n]], view.size_wh), view.attitude) for view, n in picks]
    sideways_deg = np.degrees(np.arcsin([rays[0, 1] for rays, _ in sightings]))
    swept = sideways_deg.std() > _CENTRAL_DEG
    if len(_horizons(views)) >= _MIN_SEEN_SHARE * len(views):
        camera, swept = from_far_edge(camera, views), False
    elif not swept:
        if abs(sideways_deg.mean()) > _CENTRAL_DEG and not camera.roll_deg:
            raise ShorelineError(
                "the object is too far to one side to tell pitch from roll: keep it in the middle of the picture, "
                "or swing the boat so that it crosses the picture"
            )
        log.info("roll_deg stays as it was: to measure it, swing the boat so that the object crosses the picture")
    camera = _checked_fit(camera, sightings, math.atan2(camera.height_m, distance_m), fit_roll=swept)
    if bearing_deg is None:
        return camera
    errors_deg = []
    for view, n in picks:
        middle_xy = np.array([[view.boxes[n, ::2].mean(), view.feet_xy[n, 1]]])
        errors_deg.append(wrapped_deg(bearing_deg - camera.on_water(middle_xy, view.size_wh, view.attitude)[0][0]))
    if np.std(errors_deg) > 3:
        raise ShorelineError("the object's bearing changes during the clip: hold the heading, or leave out --bearing")
    return replace(camera, yaw_deg=float(wrapped_deg(camera.yaw_deg + np.mean(errors_deg))))


def _horizons(views: list[View]) -> list[_Sighting]:
    return [(view.horizon, view.attitude) for view in views if view.horizon is not None]


def _follow(views: list[View], at_xy: tuple[float, float] | None) -> list[tuple[View, int]]:
    """The views that show the object, and its number in each."""
    picks = []
    for view in views:
        if at_xy is None:
            picks += [(view, 0)] * (len(view.boxes) == 1)
        elif len(view.boxes):
            gaps = np.hypot(*(np.clip(at_xy, view.boxes[:, :2], view.boxes[:, 2:]) - at_xy).T)
            if gaps[number := int(gaps.argmin())] <= _FOLLOW_SHARE * view.size_wh[0]:
                picks.append((view, number))
                at_xy = tuple(view.feet_xy[number])
    if len(picks) < _MIN_SEEN_SHARE * len(views):
        feet_xy = next((view.feet_xy for view in views if len(view.feet_xy)), np.empty((0, 2)))[:6]
        places = " or ".join(f"--at {x:.0f},{y:.0f}" for x, y in feet_xy)
        cure = f"pick it with {places}, or use a larger or nearer one" if places else "use a larger or nearer one"
        raise ShorelineError(f"one object stands out in only {len(picks)} of {len(views)} frames: {cure}")
    return picks


def _checked_fit(camera: MountedCamera, sightings: list[_Sighting], below_rad: float, fit_roll: bool) -> MountedCamera:
    fitted, scatter_deg = _fit(camera, sightings, below_rad, fit_roll)
    log.info("%d frames, which scatter by %.2f degrees", len(sightings), scatter_deg)
    if scatter_deg > _CALM_DEG and len(sightings) < _MIN_ROCKING_S * VIEWS_PER_S:
        raise ShorelineError(f"the boat rocks too much for so short a clip: film at least {2 * _MIN_ROCKING_S} seconds")
    part = math.ceil(0.75 * len(sightings))
    early, late = (_fit(fitted, some, below_rad, fit_roll)[0] for some in (sightings[:part], sightings[-part:]))
    drift_deg = max(abs(early.pitch_deg - late.pitch_deg), abs(early.roll_deg - late.roll_deg))
    if drift_deg > _MAX_ROUGH_DRIFT_DEG:
        raise ShorelineError(
            f"the angles drift by {drift_deg:.1f} degrees during the clip: film for longer, with nobody moving aboard"
        )
    if drift_deg > _MAX_DRIFT_DEG:
        log.warning("the angles drift by %.1f degrees during the clip, and are no surer: film for longer", drift_deg)
    return fitted


def _fit(
    camera: MountedCamera, sightings: list[_Sighting], below_rad: float, fit_roll: bool
) -> tuple[MountedCamera, float]:
    """The mount that puts the sightings `below_rad` under the horizon, and their scatter in degrees."""
    counts = np.array([len(rays) for rays, _ in sightings])
    rays = np.vstack([rays for rays, _ in sightings])
    downs = np.repeat([rotation(*attitude)[2] for _, attitude in sightings], counts, axis=0)
    # Fading the clip in and out cancels the rocking, wherever in a wave it starts and ends.
    weights = np.repeat(np.hanning(len(counts) + 2)[1:-1] / counts, counts)

    def misses_deg(pitch_roll: np.ndarray) -> np.ndarray:
        mount = rotation(pitch_roll[1], pitch_roll[0], camera.yaw_deg)
        return np.degrees(np.arcsin(np.clip(np.sum(downs @ mount * rays, axis=1), -1, 1)) - below_rad)

    angles_deg, free = np.array([camera.pitch_deg, camera.roll_deg], float), np.eye(2)[: 1 + fit_roll]
    for _ in range(8):
        misses = misses_deg(angles_deg)
        slopes = np.column_stack([(misses_deg(angles_deg + 0.01 * axis) - misses) / 0.01 for axis in free])
        angles_deg -= np.linalg.solve(slopes.T * weights @ slopes, slopes.T * weights @ misses) @ free
    scatter_deg = math.sqrt(np.average(misses_deg(angles_deg) ** 2, weights=weights))
    return replace(camera, pitch_deg=float(angles_deg[0]), roll_deg=float(angles_deg[1])), scatter_deg
