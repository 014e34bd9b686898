"""One thing, followed from frame to frame: where it should be, how much speaks for it, and its colour."""

import math
from typing import NamedTuple

from shorelinenet.scene.extraction import Obstacle

CLOSING_SPEED_M_S = 5.0  # a range that falls faster must be seen again before it is believed
COAST_S = 0.35  # shown where it should be, although not seen: a wave hides a buoy for about this long
_RANGE_NOISE_SHARE = 0.1  # a range may fall by this much from rocking alone

# How fast a box may stray from its prediction, in frame widths a second, across and down.
_STRAY_KNOWN_SPEED, _STRAY_UNKNOWN_SPEED = (0.15, 0.08), (0.6, 0.2)
_JITTER_SHARE = 1 / 256  # of the frame's width: one cell of the network's grid
_MAX_AREA_RATIO = 12  # a box may grow this much by merging with its reflection or a neighbour
_ALIKE_SIDE_RATIO = 1.4  # sides that differ by less are one shape, as the network's edges waver
_GOOD_IOU, _SAME_SHAPE_IOU = 0.4, 0.5

# A sighting's weight grows from 0 to 1 between two scores. An even chance takes four times as long as a sure thing.
_SCORES = 0.4, 0.8
_LARGE_SCORES, _LARGE_SIDE_SHARE = (0.3, 0.6), 1 / 40  # of the frame's width: glitter is never so large
_CRUMB_SCORES, _CRUMB_SIDE_M = (0.75, 0.95), 0.08  # foam or a leaf is so small, and the smallest buoy twice that
_FOCAL_WIDTHS = 0.6  # an 80-degree lens; others are near enough to tell a crumb from a buoy
_LOOSE_SHARE = 0.5  # of its weight, for a sighting that fits the track badly
_MISS_SHARE = 0.5  # of the last sighting's weight, so that a thing seen in every other frame still gains

_SCORE_GAIN = 0.3  # the score follows about the last three sightings
_VOTE_DECAY = 0.9  # and the colour the last ten that had one
_TAKE_COLOUR_SHARE, _KEEP_COLOUR_SHARE = 0.75, 0.5  # of the votes; the gap keeps a colour from flickering
_UNSURE_VOTE = 0.1  # glare or shade hides a colour far more often than it invents one
_SIDES = {"red", "green"}

Corners = tuple[float, float, float, float]  # left, top, right and bottom, in pixels


class Likeness(NamedTuple):
    """Of two boxes, give or take a cell."""

    iou: float
    same_shape: bool


def weight_of(obstacle: Obstacle, range_m: float, width_px: int) -> float:
    """How much one sighting speaks for an obstacle, from 0 to 1.

    Args:
        obstacle: As the scene gives it.
        range_m: Its range; 0 where that is unknown.
        width_px: The frame's width.
    """
    left, top, right, bottom = obstacle.box_xyxy
    if 0 < max(right - left, bottom - top) * range_m < _CRUMB_SIDE_M * _FOCAL_WIDTHS * width_px:
        low, high = _CRUMB_SCORES
    elif (right - left) * (bottom - top) >= (_LARGE_SIDE_SHARE * width_px) ** 2:
        low, high = _LARGE_SCORES
    else:
        low, high = _SCORES
    return min(max((obstacle.score - low) / (high - low), 0.0), 1.0)


class Track:
    """Begins with `obstacle`, which is number `detection` in a frame `width_px` wide."""

    def __init__(self, obstacle: Obstacle, detection: int, range_m: float, width_px: int, speed_px_s: float) -> None:
        self.box: Corners = obstacle.box_xyxy
        self.velocity_px_s = speed_px_s, 0.0  # on top of the boat's rocking
        self.detection = detection  # -1 if this frame missed it
        self.range_m = self._measured_m = range_m
        self.score, self.colour = obstacle.score, obstacle.colour
        self.evidence = self.weight = weight_of(obstacle, range_m, width_px)
        self.sightings, self.misses, self.unseen_s = 1, 0, 0.0  # the misses are those in a row
        self.id = 0  # until it is first listed
        self.shown = False
        self._holds_shape = False
        self._votes = {obstacle.colour: 1.0 if obstacle.colour else _UNSURE_VOTE}
        self._width_px, self._jitter_px = width_px, _JITTER_SHARE * width_px
        self._slack_px = 0.0, 0.0

    def predict(self, rocked_px: tuple[float, float], step_s: float) -> Corners:
        """Move to where it should be now, as missed until `correct`. Returns where to look for it."""
        across, down = rocked_px[0] + self.velocity_px_s[0] * step_s, rocked_px[1] + self.velocity_px_s[1] * step_s
        left, top, right, bottom = self.box
        left, top, right, bottom = self.box = left + across, top + down, right + across, bottom + down
        self.detection = -1
        self.misses += 1
        self.unseen_s += step_s
        stray_across, stray_down = _STRAY_UNKNOWN_SPEED if self._is_newborn() else _STRAY_KNOWN_SPEED
        reach = min(self.unseen_s, COAST_S) * self._width_px
        across, down = self._slack_px = self._jitter_px + stray_across * reach, self._jitter_px + stray_down * reach
        return left - across, top - down, right + across, bottom + down

    def likeness(self, box: Corners) -> Likeness:
        (left, top, right, bottom), (x0, y0, x1, y1), jitter = self.box, box, self._jitter_px
        shared = max(min(right, x1) - max(left, x0) + jitter, 0) * max(min(bottom, y1) - max(top, y0) + jitter, 0)
        width, height, other_width, other_height = right - left, bottom - top, x1 - x0, y1 - y0
        union = (width + jitter) * (height + jitter) + (other_width + jitter) * (other_height + jitter) - shared
        return Likeness(shared / union, _alike(width, other_width, jitter) and _alike(height, other_height, jitter))

    def cost(self, obstacle: Obstacle, likeness: Likeness) -> float | None:
        """How badly an obstacle fits, with known tracks served before new ones. None if it is something else."""
        if obstacle.colour != self.colour and {obstacle.colour, self.colour} == _SIDES:
            return None
        (left, top, right, bottom), (x0, y0, x1, y1) = self.box, obstacle.box_xyxy
        misfit = math.hypot(
            (left + right - x0 - x1) / (right - left + 2 * self._slack_px[0]),
            (top + bottom - y0 - y1) / (bottom - top + 2 * self._slack_px[1]),
        )
        # Either the same place with another shape, or the same shape a little way off.
        if likeness.iou <= 1 / _MAX_AREA_RATIO and not (likeness.same_shape and misfit < 1):
            return None
        return 0.5 * min(misfit, 1) - likeness.iou - 0.5 * (self.id > 0) + 0.2 * self._is_newborn()

    def correct(self, obstacle: Obstacle, detection: int, range_m: float, likeness: Likeness) -> None:
        """Take in this frame's sighting."""
        self.weight = weight_of(obstacle, range_m, self._width_px)
        # A second sighting had no speed to go by.
        fits = likeness.iou >= _GOOD_IOU or (likeness.same_shape and self.sightings == 1)
        self.evidence += self.weight * (1 if fits else _LOOSE_SHARE)
        self.score += _SCORE_GAIN * (obstacle.score - self.score)
        self._learn_velocity(obstacle.box_xyxy, likeness.same_shape)
        self._vote_on_colour(obstacle.colour)

        # Glitter that touches an obstacle for one frame must neither reshape it nor pull it closer.
        is_reshaped = not likeness.same_shape and likeness.iou < _SAME_SHAPE_IOU
        self._holds_shape = self.shown and is_reshaped and not self._holds_shape
        if not self._holds_shape:
            self.box = obstacle.box_xyxy
        nearest_m = (1 - _RANGE_NOISE_SHARE) * self._measured_m - CLOSING_SPEED_M_S * self.unseen_s
        self.range_m = self._measured_m if range_m < nearest_m else range_m
        self._measured_m, self.detection = range_m, detection
        self.sightings += 1
        self.misses, self.unseen_s = 0, 0.0

    def count_miss(self) -> None:
        self.evidence -= _MISS_SHARE * self.weight

    def _is_newborn(self) -> bool:
        return self.sightings == 1 and self.misses == 1

    def _learn_velocity(self, box: Corners, same_shape: bool) -> None:
        across, down = self.velocity_px_s
        if same_shape:
            gain = max(1 / self.sightings, 0.5) / self.unseen_s  # the mean at first, then the last two frames
            across += gain * _common_shift(box[0] - self.box[0], box[2] - self.box[2])
            down += gain * _common_shift(box[1] - self.box[1], box[3] - self.box[3])
            self.velocity_px_s = across, down
        else:
            self.velocity_px_s = 0.75 * across, 0.75 * down  # with nothing to measure it by, a speed fades

    def _vote_on_colour(self, seen: str | None) -> None:
        vote = 1.0 if seen else _UNSURE_VOTE
        decay = _VOTE_DECAY**vote
        votes = self._votes = {colour: decay * count for colour, count in self._votes.items()}
        votes[seen] = votes.get(seen, 0) + vote
        total = sum(votes.values())
        if seen and votes[seen] >= _TAKE_COLOUR_SHARE * total:
            self.colour = seen
        elif self.colour and votes[self.colour] < _KEEP_COLOUR_SHARE * total:
            self.colour = None


def _alike(side: float, other: float, jitter: float) -> bool:
    return max(side, other) + jitter / 2 <= _ALIKE_SIDE_RATIO * (min(side, other) + jitter)


def _common_shift(one_side: float, other_side: float) -> float:
    """A box has moved only as far as both of its sides have; the rest is a change of shape."""
    return min(one_side, other_side, key=abs) if one_side * other_side > 0 else 0.0
