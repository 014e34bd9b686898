"""The MAVLink conversation with the boat's autopilot, kept up by a thread of its own."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import closing
from types import SimpleNamespace
from typing import Any

from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.geometry.pose import BoatState
from shorelinenet.links.mavlink_transport import Link, link_opener
from shorelinenet.links.message_rates import MessageRates
from shorelinenet.links.rover_parameters import ParameterWatch
from shorelinenet.links.telemetry import WANTED_HZ, Telemetry

try:
    import serial  # noqa: F401 - the link needs it, and only here can its absence be told to the user
    from pymavlink.dialects.v20 import common as mavlink
except ImportError:
    mavlink = None

log = logging.getLogger(__name__)

_HEARTBEAT_S = 1.0
_RETRY_S = 0.5
_SILENCE_S = 5.0
_CLOSE_WITHIN_S = 2.0
_ROVER_MODES = {
    **{0: "MANUAL", 1: "ACRO", 3: "STEERING", 4: "HOLD", 5: "LOITER", 6: "FOLLOW", 7: "SIMPLE", 8: "DOCK"},
    **{9: "CIRCLE", 10: "AUTO", 11: "RTL", 12: "SMART_RTL", 15: "GUIDED", 16: "INITIALISING"},
}


class Vehicle:
    """What is known of the autopilot since the link last opened."""

    def __init__(self, heartbeat: Any, min_range_m: float, now_s: float) -> None:
        self.address = heartbeat.get_srcSystem(), heartbeat.get_srcComponent()
        self.found_s = now_s
        self.telemetry = Telemetry()
        self._rates = MessageRates(WANTED_HZ)
        on_water = heartbeat.type in (mavlink.MAV_TYPE_SURFACE_BOAT, mavlink.MAV_TYPE_GROUND_ROVER)
        is_rover = on_water and heartbeat.autopilot == mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA
        self.parameters = ParameterWatch(min_range_m) if is_rover else None
        self._mode_names = _ROVER_MODES if is_rover else {}

    def take(self, message: Any, now_s: float) -> None:
        kind = message.get_type()
        self._rates.count(kind)
        if kind == "HEARTBEAT":
            self.telemetry.mode = self._mode_names.get(message.custom_mode, str(message.custom_mode))
            self.telemetry.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        elif kind == "PARAM_VALUE" and self.parameters:
            self.parameters.take(message.param_id, message.param_value)
        elif kind == "COMMAND_ACK" and message.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            is_for_us = message.target_component in (0, mavlink.MAV_COMP_ID_OBSTACLE_AVOIDANCE)
            is_final = message.result not in (mavlink.MAV_RESULT_IN_PROGRESS, mavlink.MAV_RESULT_TEMPORARILY_REJECTED)
            if is_for_us and is_final:
                self._rates.take_answer(message.result == mavlink.MAV_RESULT_ACCEPTED)
        else:
            self.telemetry.take(message, now_s)

    def ask(self, codec: Any, wants_telemetry: bool, now_s: float) -> None:
        """Send whichever requests are due."""
        if wants_telemetry and (request := self._rates.request(now_s)):
            name, rate_hz = request
            arguments = getattr(mavlink, f"MAVLINK_MSG_ID_{name}"), 1e6 / rate_hz, 0, 0, 0, 0, 0
            codec.command_long_send(*self.address, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, 0, *arguments)
        for name in self.parameters.names_to_ask(now_s) if self.parameters else ():
            codec.param_request_read_send(*self.address, name.encode(), -1)


class Conversation:
    """A link that is opened again for ever, until `close`.

    Args:
        url: As for `--mavlink`.
        boat: Names the system, and gives the range of a blocked scan.
        speaker: Called on the link's thread about a hundred times a second, to send what it likes. It is given
            this conversation and pymavlink's codec. Without one, only the parameters are asked for.

    Attributes:
        vehicle: The boat's autopilot; None until it is heard, and while the link is down.
    """

    def __init__(
        self, url: str, boat: Boat | None, speaker: Callable[["Conversation", Any], None] | None = None
    ) -> None:
        self._open_link = link_opener(url)
        if mavlink is None:
            raise ShorelineError("--mavlink needs pymavlink and pyserial: pip install pymavlink pyserial")
        self.url = url
        self.vehicle: Vehicle | None = None
        self.is_ending = False  # true during the speaker's last call
        self._speaker = speaker
        self._system = boat.mavlink_system if boat else None
        self._min_range_m = boat.min_range_m if boat else Boat.min_range_m
        # Never forgotten: when one of two vehicles falls silent, the one that is left may be the wrong one.
        self._systems_heard: frozenset[int] = frozenset()
        self._heard_s = math.inf
        self._last_fault = ""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="mavlink", daemon=True)
        self._thread.start()

    @property
    def rivals(self) -> list[int]:
        """The system ids of the vehicles on the link, if there are several and the boat file names none."""
        return sorted(self._systems_heard) if self._system is None and len(self._systems_heard) > 1 else []

    def state_at(self, time_s: float) -> BoatState:
        """What the autopilot said about a moment on the `time.monotonic()` clock."""
        vehicle = self.vehicle
        return vehicle.telemetry.state_at(time_s) if vehicle and not self.rivals else BoatState()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_CLOSE_WITHIN_S)

    def _keep_connected(self) -> None:
        while True:
            try:
                with closing(self._open_link()) as link:
                    self._converse(link)
            except Exception as error:  # whatever it is, this thread must live on: the boat's safety rests on it
                if str(error) != self._last_fault:
                    log.warning("MAVLink %s: %s; trying again. Check the address and the cable", self.url, error)
                self._last_fault, self.vehicle = str(error), None
            if self._closing.wait(_RETRY_S):
                return

    def _converse(self, link: Link) -> None:
        wire = SimpleNamespace(write=link.send)
        codec = mavlink.MAVLink(wire, self._system or 1, mavlink.MAV_COMP_ID_OBSTACLE_AVOIDANCE)
        codec.robust_parsing = True
        self._heard_s, beat_s = time.monotonic(), -math.inf
        while not self.is_ending:
            self.is_ending = self._closing.is_set()
            data, now_s = link.receive(), time.monotonic()
            for message in codec.parse_buffer(data) or ():
                self._take(message, now_s)
            self._notice_silence(now_s)
            if self.vehicle:
                codec.srcSystem = self.vehicle.address[0]
            if now_s - beat_s >= _HEARTBEAT_S:
                beat_s = now_s
                kind, state = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_STATE_ACTIVE
                codec.heartbeat_send(kind, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, state)
            if self.vehicle and not self.rivals:
                self.vehicle.ask(codec, wants_telemetry=self._speaker is not None, now_s=now_s)
            if self._speaker:
                self._speaker(self, codec)

    def _take(self, message: Any, now_s: float) -> None:
        if message.get_type() == "HEARTBEAT" and message.autopilot != mavlink.MAV_AUTOPILOT_INVALID:
            self._meet(message, now_s)
        # A gimbal, or another boat on the same network, has an attitude too.
        if self.vehicle and (message.get_srcSystem(), message.get_srcComponent()) == self.vehicle.address:
            self._heard_s = now_s
            self.vehicle.take(message, now_s)

    def _meet(self, heartbeat: Any, now_s: float) -> None:
        system = heartbeat.get_srcSystem()
        if system not in self._systems_heard:
            self._systems_heard |= {system}
            if self.rivals:
                log.error("%s", self.describe_rivals())
        if self.vehicle is None and self._system in (None, system):
            log.info("MAVLink %s: autopilot found, system %d", self.url, system)
            self.vehicle, self._last_fault = Vehicle(heartbeat, self._min_range_m, now_s), ""

    def describe_rivals(self) -> str:
        systems = " and ".join(map(str, self.rivals))
        return f"vehicles {systems} share {self.url}: name this boat's in the boat file, as system under [mavlink]"

    def describe_absence(self) -> str:
        if self._system and self._systems_heard - {self._system}:
            heard = " and ".join(map(str, sorted(self._systems_heard)))
            return f"no system {self._system} on {self.url}, only {heard}: check [mavlink] system in the boat file"
        return f"no autopilot heard on {self.url}: check the address, baud rate and SERIALn_PROTOCOL"

    def _notice_silence(self, now_s: float) -> None:
        if now_s - self._heard_s > _SILENCE_S:
            if self.vehicle:
                raise TimeoutError("the autopilot fell silent")
            log.warning("%s", self.describe_absence())
            self._heard_s = math.inf
