"""Trips whose events are known: made-up reports, through the real recorder."""

from functools import cache

import numpy as np

from rig.known_sea import BOAT, scene_of, sea
from rig.pictures import picture
from shorelinenet import Status
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.pose import BoatState, Pose
from shorelinenet.navigation.scan import SCAN_BEARINGS_DEG, Scan
from shorelinenet.outputs.trip import TripRecorder
from shorelinenet.perception.report import Report
from shorelinenet.sources.base import Source


class StagedSource(Source):
    """A test double that only describes a source to the recorder."""

    own_fps = 10.0

    def __init__(self, name="staged", is_live=False):
        self.name, self.is_live = name, is_live

    def frames(self, fps=None):
        raise NotImplementedError("its reports are made up")


@cache
def _scene():
    return scene_of(sea())


def staged_report(time_s, status="ok", reason="", buoy=None, north_m=None, mode=None, frame_bgr=None):
    """`buoy` is a bearing and a range. A `disconnected` or `starting` report is a notice, without a picture."""
    pose = None if north_m is None else Pose(59 + north_m / 111_319.5, 10.0, 0.0, 0.7)
    common = {"boat": BOAT, "state": BoatState(Attitude(1.25, -0.5), pose, mode, mode and True)}
    head = 0, time_s, time_s, "staged", Status(status), reason
    if status in ("disconnected", "starting"):
        return Report(*head, **common)
    ranges_m = np.where(abs(SCAN_BEARINGS_DEG) > 45, np.nan, np.inf)
    if buoy:
        ranges_m[abs(SCAN_BEARINGS_DEG - buoy[0]) <= 1] = buoy[1]
    scan = Scan(SCAN_BEARINGS_DEG, ranges_m, 0.5, 32.0) if status == "ok" else None
    frame_bgr = picture(round(10 * time_s)) if frame_bgr is None else frame_bgr
    return Report(*head, frame_bgr=frame_bgr, scene=_scene(), scan=scan, file_stem="frame", **common)


def record(folder, reports, keep_bytes=None, source=None):
    """Returns the trip's folder."""
    with TripRecorder(folder, source or StagedSource(), None, keep_bytes) as recorder:
        for report in reports:
            recorder.write(report)
        recorder.flush()
    assert not recorder.has_failed
    return recorder.trip
