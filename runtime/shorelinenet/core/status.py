"""Whether a frame can be trusted."""

from enum import Enum
from typing import NamedTuple


class Status(str, Enum):
    """Anything but `OK` means: do not steer by this. Each member equals its text, so `status == "ok"` works."""

    OK = "ok"
    STARTING = "starting"  # the model is loading, or the camera has not answered yet
    DISCONNECTED = "disconnected"  # the camera is absent, or went away
    STALE = "stale"  # the newest result is too old
    UNREADABLE = "unreadable"  # the picture is damaged, or has a shape that the boat file cannot serve
    FROZEN = "frozen"  # the picture stands still or repeats
    DARK = "dark"
    BLOWN_OUT = "blown_out"
    COVERED = "covered"  # something hides the water
    MISAIMED = "misaimed"  # the camera does not point where the boat file says

    __str__ = str.__str__  # as StrEnum does, which Python 3.10 lacks


class Fault(NamedTuple):
    """A status other than `OK`, and its cause in words for the operator."""

    status: Status
    reason: str
