"""Boxes on the network's grid, and how the pieces of one thing come to share a box."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

_MAX_GAP_CELLS = 2  # the network's edges are a cell off on either side of a crack
_MAX_AREA_RATIO = 20  # what is far smaller than its neighbour is a buoy beside a boat, not a piece of it
_MAX_MERGED = 100  # the largest boxes; comparing all pairs of more would cost as much as the network


class Kind(Enum):
    """How a thing was told from its surroundings."""

    AFLOAT = auto()  # it has water all around it
    JUTTING = auto()  # it reaches out from the shore, or stands before it
    ON_SKYLINE = auto()  # it stands on the water's far edge, against the sky


@dataclass(slots=True, eq=False)
class Box:
    """In cells. The right and bottom edges are exclusive."""

    left: int
    top: int
    right: int
    bottom: int
    kind: Kind
    is_post: bool = False  # it was cut out of something wider, which it must not join again
    is_stretch: bool = False  # it is a stretch of the shoreline, so whatever juts out there belongs to it
    colour: str | None = None

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)

    def shared_columns(self, other: "Box") -> int:
        """Negative for a gap."""
        return min(self.right, other.right) - max(self.left, other.left)

    def holds_most_of(self, other: "Box") -> bool:
        """Whether it has half of the other's columns, and any of its rows."""
        if self.left >= other.right or other.left >= self.right or self.top >= other.bottom or other.top >= self.bottom:
            return False
        return 2 * self.shared_columns(other) >= other.width

    def absorb(self, other: "Box") -> None:
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.top, self.bottom = min(self.top, other.top), max(self.bottom, other.bottom)


def extents(boxes: list[Box]) -> np.ndarray:
    """Left, top, width and height, each [boxes, 1, 1], to broadcast against a pattern of samples."""
    listed = [(box.left, box.top, box.right - box.left, box.bottom - box.top) for box in boxes]
    return np.array(listed, float).T[..., None, None]


def merged(boxes: list[Box]) -> list[Box]:
    """Largest first. Each piece joins the largest box that it all but touches."""
    boxes = sorted(boxes, key=lambda box: -box.area)
    wholes: list[Box] = []
    for piece in boxes[:_MAX_MERGED]:
        left, right = piece.left - _MAX_GAP_CELLS, piece.right + _MAX_GAP_CELLS
        for whole in wholes:
            if left <= whole.right and whole.left <= right and _is_piece_of(piece, whole):
                whole.absorb(piece)
                whole.is_stretch |= piece.is_stretch
                break
        else:
            wholes.append(piece)
    return wholes + boxes[_MAX_MERGED:]


def _is_piece_of(piece: Box, whole: Box) -> bool:
    if piece.top > whole.bottom + _MAX_GAP_CELLS or whole.top > piece.bottom + _MAX_GAP_CELLS:
        return False
    if piece.is_post:
        return False
    if piece.colour in ("red", "green") and piece.colour != whole.colour and piece.height > piece.width:
        return False  # a channel mark
    is_stacked = 2 * piece.shared_columns(whole) >= piece.width
    if (is_stacked or piece.width <= _MAX_GAP_CELLS) and piece.kind is Kind.JUTTING and whole.is_stretch:
        # A fender, or a bow that overhangs the water; but what is narrow and reaches as low floats in front.
        return piece.bottom < whole.bottom or 2 * piece.width >= whole.width
    if whole.area > _MAX_AREA_RATIO * piece.area:
        return False
    # Side by side, only what floats free is one thing: along a shore, it is one moored boat after another.
    if piece.kind is Kind.AFLOAT and whole.kind is Kind.AFLOAT:
        return is_stacked or not whole.is_post
    return is_stacked and 3 * piece.width >= whole.width
