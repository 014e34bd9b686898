"""A test double for ArduPilot Rover, which answers as its simulator does. It has no boat and steers nothing."""

import importlib
import math
import os
import threading
import time
from pathlib import Path

from rig.processes import wait_for

_SHIPPED_LINES = (Path(__file__).parents[1] / "deploy" / "ardurover.param").read_text().splitlines()
SHIPPED_PARAMETERS = {
    name: float(value) for name, value in (line.split(",") for line in _SHIPPED_LINES if line[:1].isalpha())
}

_BOAT, _ARDUPILOT, _ARMED, _ACTIVE = 11, 3, 128, 4
_SET_MESSAGE_INTERVAL, _ACCEPTED, _DENIED = 511, 0, 2
_ATTITUDE, _POSITION, _GPS = 30, 33, 24
_HEARTBEAT_HZ = 10  # ten times the real rate, to keep tests short


class RoverDouble:
    """Talks on a thread of its own, at a pymavlink address. Change its attributes to change what it says."""

    def __init__(self, url, system=1, armed=True, loop_hz=50, **parameters):
        os.environ["MAVLINK20"] = "1"
        mavutil = importlib.import_module("pymavlink.mavutil")
        self._link = mavutil.mavlink_connection(url, source_system=system, source_component=1, dialect="common")
        self.parameters = SHIPPED_PARAMETERS | {"ARMING_CHECK": 1} | parameters  # None for one that it lacks
        self.armed, self.mode, self.loop_hz = armed, 10, loop_hz
        self.roll_deg = self.pitch_deg = self.heading_deg = 0.0
        self.latitude_deg, self.longitude_deg, self.has_fix = 52.0, 4.0, True
        self.script_value = 0  # what shoreline.lua announces; None without the script
        self.rates_hz = {_ATTITUDE: 1}
        self.heard = []
        self._due_s = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._talk, daemon=True)
        self._thread.start()

    def messages(self, kind, since=0):
        """Those of one kind among all that it has heard, from the number `since` on."""
        return [message for message in self.heard[since:] if message.get_type() == kind]

    def wait(self, kind, condition=lambda _: True, meanwhile=lambda: None, since=None):
        """The first such message from now on, or from the number `since` on."""
        since = len(self.heard) if since is None else since

        def found():
            meanwhile()
            return next(filter(condition, self.messages(kind, since)), None)

        return wait_for(found)

    def set_parameter(self, name, value):
        """As a ground station would, upon which Rover announces the value."""
        self.parameters[name] = value
        self._send_parameter(name)

    def close(self):
        self._closing.set()
        self._thread.join()
        self._link.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _talk(self):
        while not self._closing.wait(0.005):
            self._send_streams()
            while message := self._link.recv_msg():
                self._answer(message)
                self.heard.append(message)

    def _is_due(self, stream, rate_hz):
        now_s = time.monotonic()
        if not rate_hz or now_s < self._due_s.get(stream, 0):
            return False
        self._due_s[stream] = max(self._due_s.get(stream, 0) + 1 / rate_hz, now_s)
        return True

    def _send_streams(self):
        codec, boot_ms = self._link.mav, int(time.monotonic() * 1000) % 2**32
        place = round(self.latitude_deg * 1e7), round(self.longitude_deg * 1e7)
        if self._is_due("heartbeat", _HEARTBEAT_HZ):
            codec.heartbeat_send(_BOAT, _ARDUPILOT, _ARMED * self.armed, self.mode, _ACTIVE)
            if self.script_value is not None:
                codec.named_value_float_send(boot_ms, b"SHORELINE", self.script_value)
        if self._is_due(_ATTITUDE, self.rates_hz.get(_ATTITUDE)):
            codec.attitude_send(boot_ms, *map(math.radians, (self.roll_deg, self.pitch_deg, self.heading_deg)), 0, 0, 0)
        if self._is_due(_POSITION, self.rates_hz.get(_POSITION)):
            codec.global_position_int_send(boot_ms, *place, *[0] * 6)
        if self._is_due(_GPS, self.rates_hz.get(_GPS)):
            codec.gps_raw_int_send(0, 3 if self.has_fix else 1, *place, 0, 100, 100, 0, 0, 12, h_acc=800)

    def _answer(self, message):
        kind = message.get_type()
        if getattr(message, "target_system", None) != self._link.mav.srcSystem:
            return
        if kind == "PARAM_REQUEST_READ":
            self._send_parameter(message.param_id)
        elif kind == "COMMAND_LONG" and message.command == _SET_MESSAGE_INTERVAL:
            rate_hz = 1000 / (message.param2 // 1000)
            granted = rate_hz <= 0.8 * self.loop_hz
            if granted:
                self.rates_hz[int(message.param1)] = rate_hz
            asker = message.get_srcSystem(), message.get_srcComponent()
            self._link.mav.command_ack_send(message.command, _ACCEPTED if granted else _DENIED, 0, 0, *asker)

    def _send_parameter(self, name):
        if self.parameters.get(name) is not None:
            self._link.mav.param_value_send(name.encode(), self.parameters[name], 9, len(self.parameters), 65535)
