"""What one autopilot has lately said about the boat."""

import math
from typing import Any

from shorelinenet.geometry.attitude import Attitude
from shorelinenet.geometry.motion_log import MotionLog
from shorelinenet.geometry.pose import BoatState, Pose

# The rates to ask for, best first. Rover refuses more than 0.8 of its main loop, which runs at 50 Hz.
WANTED_HZ: dict[str, list[float]] = {"ATTITUDE": [40, 25, 20, 10], "GLOBAL_POSITION_INT": [10, 5], "GPS_RAW_INT": [1]}

_FIX_3D = 3
_USUAL_ACCURACY_M = 2.5  # of a plain receiver, for one that gives no estimate
_SCRIPT_VALUE = "SHORELINE"  # deploy/shoreline.lua sends it every second: 1 in Loiter, otherwise 0
_SCRIPT_SILENCE_S = 1.5


class Telemetry:
    """One thread may feed it while others read. Times are on the `time.monotonic()` clock."""

    def __init__(self) -> None:
        self.mode: str | None = None
        self.armed: bool | None = None
        self.script_heard_s = -math.inf
        self._script_loiters = False
        self._angles_deg, self._places_deg = MotionLog(), MotionLog()
        self._accuracy_m: float | None = _USUAL_ACCURACY_M

    def take(self, message: Any, now_s: float) -> None:
        """Note a pymavlink message from the autopilot, which arrived at `now_s`."""
        kind = message.get_type()
        if kind == "ATTITUDE" and math.isfinite(message.roll + message.pitch + message.yaw):
            angles_deg = [math.degrees(angle) for angle in (message.roll, message.pitch, message.yaw)]
            self._angles_deg.add(angles_deg, message.time_boot_ms / 1000, now_s)
        elif kind == "GLOBAL_POSITION_INT" and (message.lat or message.lon):  # zeros mean that it has no position
            self._places_deg.add([message.lat / 1e7, message.lon / 1e7], message.time_boot_ms / 1000, now_s)
        elif kind == "GPS_RAW_INT":
            self._accuracy_m = (message.h_acc / 1000 or _USUAL_ACCURACY_M) if message.fix_type >= _FIX_3D else None
        elif kind == "NAMED_VALUE_FLOAT" and message.name == _SCRIPT_VALUE:
            self._script_loiters, self.script_heard_s = message.value == 1, now_s

    def script_holds_position(self, now_s: float) -> bool:
        """Whether the boat is in Loiter, with the failsafe script running to keep it there while scans are missing."""
        return self._script_loiters and now_s - self.script_heard_s <= _SCRIPT_SILENCE_S

    def state_at(self, time_s: float) -> BoatState:
        """The attitude and the pose are interpolated to that moment. The mode and the arming are the newest."""
        angles_deg, place_deg, accuracy_m = self._angles_deg.at(time_s), self._places_deg.at(time_s), self._accuracy_m
        if angles_deg is None:
            return BoatState(None, None, self.mode, self.armed)
        roll_deg, pitch_deg, heading_deg = angles_deg
        pose = Pose(place_deg[0], place_deg[1], heading_deg % 360, accuracy_m) if place_deg and accuracy_m else None
        return BoatState(Attitude(roll_deg, pitch_deg), pose, self.mode, self.armed)
