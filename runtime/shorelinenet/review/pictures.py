"""The pictures of a trip's events, marked with what was reported in them."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from shorelinenet.config.boat import Boat
from shorelinenet.core.status import Status
from shorelinenet.geometry.attitude import Attitude
from shorelinenet.outputs.drawing import fitted
from shorelinenet.review.survey import Moment, Survey
from shorelinenet.trips.events import MAX_GAP_S, Cause, Event, nearest_ahead
from shorelinenet.trips.layout import Segment
from shorelinenet.trips.records import Record, read_records
from shorelinenet.trips.video import read_pictures

MAX_PICTURES = 600  # keeps the page near 20 MB, and the time to make it well under a minute
_PICTURE_WH, _JPEG_QUALITY = (560, 560), 70
_BEFORE_S, _AFTER_S = 2.0, 0.5
_SHORE_BGR, _BOX_BGR, _NEAREST_BGR = (255, 250, 200), (40, 185, 255), (210, 95, 255)


class Picture(NamedTuple):
    label: str
    time_s: float
    jpeg: bytes


def pictures_of(survey: Survey) -> dict[Event, list[Picture]]:
    """Up to three for each event. In a trip with very many events, one each for the longest."""
    pictured = [moment for moment in survey.moments if moment.video_ms is not None]
    plans = {event: _plan(event, pictured) for event in survey.events}
    if sum(map(len, plans.values())) > MAX_PICTURES:
        longest = sorted(plans, key=lambda event: (event not in survey.halting, event.start_s - event.end_s))
        plans = {event: _main_picture(event, plans[event]) for event in longest[:MAX_PICTURES]}
    jpegs = _marked_jpegs([moment for plan in plans.values() for _, moment in plan], survey.boat)
    return {
        event: [Picture(label, moment.time_s, jpegs[moment]) for label, moment in plan if moment in jpegs]
        for event, plan in plans.items()
    }


def _plan(event: Event, pictured: list[Moment]) -> list[tuple[str, Moment]]:
    def first_from(time_s: float) -> list[Moment]:
        index = bisect_left(pictured, time_s, key=lambda moment: moment.time_s)
        return [moment for moment in pictured[index : index + 1] if moment.time_s - time_s < MAX_GAP_S]

    plan = [("Before", moment) for moment in first_from(event.start_s - _BEFORE_S) if moment.time_s < event.start_s]
    if event.key.video_ms is not None:
        label = "Blind" if event.cause == Cause.BLIND else "At the stop"
        plan += [(label, moment) for moment in first_from(event.key.time_s)]
    return plan + [("After", moment) for moment in first_from(event.end_s + _AFTER_S)]


def _main_picture(event: Event, plan: list[tuple[str, Moment]]) -> list[tuple[str, Moment]]:
    return sorted(plan, key=lambda item: abs(item[1].time_s - event.key.time_s))[:1]


def _marked_jpegs(moments: list[Moment], boat: Boat | None) -> dict[Moment, bytes]:
    wanted: dict[Segment, dict[int, Moment]] = defaultdict(dict)
    for moment in moments:
        assert moment.video_ms is not None
        wanted[moment.segment][moment.video_ms] = moment
    jpegs = {}
    for segment, by_stamp in wanted.items():
        records = {record.video_ms: record for record in read_records(segment) if record.video_ms is not None}
        for stamp_ms, frame_bgr in read_pictures(segment.video, list(records), by_stamp):
            if stamp_ms in records:
                picture = _marked(frame_bgr, records[stamp_ms], boat)
                jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
                jpegs[by_stamp[stamp_ms]] = jpeg.tobytes()
    return jpegs


def _marked(frame_bgr: np.ndarray, record: Record, boat: Boat | None) -> np.ndarray:
    """Thin marks and no tint, so that the reader can judge what was really there."""
    height, width = frame_bgr.shape[:2]
    size_wh = fitted((width, height), _PICTURE_WH, enlarge=True)
    picture = cv2.resize(frame_bgr, size_wh, interpolation=cv2.INTER_AREA)
    if record.status != Status.OK or not (record.width and record.height):
        return picture
    scale = np.divide(size_wh, (record.width, record.height))
    if shoreline := msgspec.json.decode(record.shoreline):
        cv2.polylines(picture, [np.rint(shoreline * scale).astype(np.int32)], False, _SHORE_BGR, 1, cv2.LINE_AA)
    for obstacle in record.obstacles:
        top_left, bottom_right = np.rint(np.reshape(obstacle.box_xyxy, (2, 2)) * scale).astype(int).tolist()
        cv2.rectangle(picture, top_left, bottom_right, _BOX_BGR, 2)
    if boat and record.attitude and (nearest := nearest_ahead(record.scan)):
        shares = nearest.in_frame(boat.camera, size_wh, Attitude(record.attitude.roll_deg, record.attitude.pitch_deg))
        if shares is not None:
            cv2.circle(picture, np.rint(shares * size_wh).astype(int).tolist(), 11, _NEAREST_BGR, 3, cv2.LINE_AA)
    return picture
