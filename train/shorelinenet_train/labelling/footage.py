"""Usable frames, spread over footage of any length."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.frame import Frame
from shorelinenet.core.images import list_images
from shorelinenet.core.resize import resize_frame
from shorelinenet.core.status import Status
from shorelinenet.perception.health import HealthCheck
from shorelinenet.sources.files import open_input
from shorelinenet.trips.layout import is_trip, trips_in

log = logging.getLogger(__name__)

_VIDEO_SUFFIXES = {".mp4", ".mov", ".mkv", ".avi", ".webm", ".ts", ".mts", ".m4v"}
_MAX_SIDE_PX = 1280  # more than any network here takes, and enough to correct a mask on
_JPEG_OPTIONS = (cv2.IMWRITE_JPEG_QUALITY, 95)


@dataclass(frozen=True)
class Still:
    """One frame of the footage. Hundreds are held at once, so each is kept as the JPEG file that it may become."""

    name: str  # safe as a file's
    footage: str
    time_s: float
    jpeg: bytes

    def picture(self) -> np.ndarray:
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR))


def recordings_in(paths: Sequence[Path]) -> list[Path]:
    """Each trip, video, image and folder of images that `paths` name, or that lies in a folder which they name."""
    recordings = []
    for path in paths:
        inside = [*trips_in(path), *list_images(path, _VIDEO_SUFFIXES)] if path.is_dir() and not is_trip(path) else []
        recordings += inside
        if not inside or list_images(path):
            recordings.append(path)
    for recording in recordings:  # a slip in the last name should not wait for the hours before it
        open_input(recording).close()
    return list({recording.resolve(): recording for recording in recordings}.values())


def survey(recordings: Sequence[Path], count: int) -> list[Still]:
    """All the usable frames, or from `count` to twice as many, evenly spaced. Each recording gives at least one."""
    stills: list[tuple[int, Still]] = []
    skipped: Counter[str] = Counter()
    health, step = HealthCheck(is_sequence=False), 1
    for recording in recordings:
        for number, frame in enumerate(_frames(recording)):
            if number % step or frame.is_notice:
                continue
            if frame.bgr is None or frame.status != Status.OK:
                skipped[frame.reason] += 1
            elif fault := health.fault(frame.bgr, frame.time_s):
                skipped[fault.reason] += 1
            else:
                stills.append((number, _still(recording, number, frame, frame.bgr)))
            if len(stills) >= 2 * count + len(recordings):  # a video's length is known only at its end
                step *= 2
                stills = [(number, still) for number, still in stills if number % step == 0]
    reasons = "; ".join(reason for reason, _ in skipped.most_common(3))
    if not stills:
        raise ShorelineError(f"the footage has no frame that can be labelled ({reasons}): name other footage")
    if skipped:
        log.warning("%d frames are passed over: %s", skipped.total(), reasons)
    return [still for _, still in stills]


def _frames(recording: Path) -> Iterator[Frame]:
    with open_input(recording) as source:
        try:
            yield from tqdm(source.frames(), source.name, source.frame_count, disable=None, leave=False)
        except ShorelineError as error:  # a recording that a cut in power ended is still good up to there
            log.warning("%s", error)
            yield Frame(None, 0.0, source.name, Status.UNREADABLE, str(error))


def _still(recording: Path, number: int, frame: Frame, frame_bgr: np.ndarray) -> Still:
    height, width = frame_bgr.shape[:2]
    if (scale := _MAX_SIDE_PX / max(width, height)) < 1:
        frame_bgr = resize_frame(frame_bgr, (max(1, round(width * scale)), max(1, round(height * scale))))
    name = frame.file_stem or f"{recording.resolve().stem}-{number:06d}"
    jpeg = cv2.imencode(".jpg", frame_bgr, _JPEG_OPTIONS)[1].tobytes()
    return Still(re.sub(r"[^\w.-]+", "_", name).lstrip("."), str(recording), frame.time_s, jpeg)
