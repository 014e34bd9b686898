"""ArduPilot Rover's simulator as a motorboat in waves, and the ground station that commands it."""

import math
import os
import select
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from rig.processes import running, wait_for
from rig.rover_double import SHIPPED_PARAMETERS

DEPLOY = Path(__file__).parents[2] / "deploy"
SPARE_URL = "tcp:127.0.0.1:5763"  # the simulator's SERIAL2
MODES = {"MANUAL": 0, "HOLD": 4, "LOITER": 5, "AUTO": 10, "RTL": 11, "GUIDED": 15}

_GROUND_STATION_ADDRESS = "127.0.0.1", 5760
_COMPUTER_ADDRESS = "127.0.0.1", 5762  # the simulator's SERIAL1
_METRES_PER_DEGREE = 111_319.5
_HOME_DEG = 0.5, -30.0  # near the equator, where a degree east is as long as a degree north
_BOOT_SPEEDUP = 10

# The hull and the sea. A real boat has values of its own for these, so they are not in the shipped file.
_BOAT = {
    "FRAME_CLASS": 2,
    "CRUISE_SPEED": 2,
    "CRUISE_THROTTLE": 5,
    "WP_SPEED": 2,
    "ATC_SPEED_P": 0.1,
    "ATC_STR_RAT_FF": 0.75,
    "SERVO1_MIN": 1000,
    "SERVO1_MAX": 2000,
    "SERVO3_MIN": 1000,
    "SERVO3_MAX": 2000,
    "SIM_WAVE_ENABLE": 1,
    "SIM_WAVE_AMP": 0.4,
    "SIM_WAVE_LENGTH": 8,
    "SIM_WAVE_SPEED": 3,
    "SIM_RATE_HZ": 200,  # the least work that still feeds the 50 Hz control loop well
    "LOG_BACKEND_TYPE": 0,
    # Any value but the default marks an accelerometer as calibrated.
    **{f"INS_ACC{unit}OFFS_{axis}": 0.001 for unit in ("", 2) for axis in "XYZ"},
    **{f"INS_ACC{unit}SCAL_{axis}": 1.001 for unit in ("", 2) for axis in "XYZ"},
}


class Truth(NamedTuple):
    """The simulated boat as it really is. It starts at 0 m north and 0 m east, facing north."""

    time_s: float  # on the time.monotonic() clock
    north_m: float
    east_m: float
    roll_deg: float
    pitch_deg: float
    heading_deg: float
    speed_m_s: float  # over the ground
    ahead_m_s: float  # the part of it along the keel


class Simulator:
    """Runs the program that SHORELINE_SITL names, with the shipped parameters and script, in `folder`."""

    def __init__(self, folder, parameters):
        if [name for _, name in socket.if_nameindex() if name != "lo"]:
            raise RuntimeError("the simulator multicasts: run it in a network namespace that has only loopback")
        self.track, self.texts, self.newest = [], [], {}
        self._acknowledged = {}
        self._start_deg = None  # its motor kicks it some metres astern while the autopilot boots
        self._folder, self._parameters = Path(folder), _BOAT | parameters

    def __enter__(self):
        with ExitStack() as stack:
            log = stack.enter_context((self._folder / "simulator.log").open("w"))
            stack.enter_context(running(self._prepare(), cwd=self._folder, stdout=log, stderr=subprocess.STDOUT))
            self._socket = stack.enter_context(wait_for(_connected))
            self._codec = mavlink.MAVLink(self._socket.makefile("wb", 0), 255, mavlink.MAV_COMP_ID_MISSIONPLANNER)
            self._codec.robust_parsing = True
            threading.Thread(target=self._listen, daemon=True).start()
            self._boot()
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def _prepare(self):
        (self._folder / "scripts").mkdir()
        shutil.copy(DEPLOY / "shoreline.lua", self._folder / "scripts")
        own = self._folder / "boat.param"
        own.write_text("".join(f"{name},{value}\n" for name, value in self._parameters.items()))
        return [
            *(
                Path(os.environ["SHORELINE_SITL"]).expanduser().resolve(),
                "--model",
                "motorboat",
                "--speedup",
                _BOOT_SPEEDUP,
            ),
            *("--home", "{},{},10,0".format(*_HOME_DEG), "--defaults", f"{DEPLOY / 'ardurover.param'},{own}"),
        ]

    def _boot(self):
        """Hurry until the autopilot knows its position, and go on in real time."""
        wait_for(lambda: "HEARTBEAT" in self.newest, 120)
        wait_for(lambda: sum("is using GPS" in text for _, text in self.texts) >= 2, 180)
        for name, value in (SHIPPED_PARAMETERS | self._parameters).items():
            # BendyRuler's own come into being too late for a file of defaults, as they do for a first load by hand.
            if name.startswith("OA_BR_") and self._parameters.get("OA_TYPE", 1):
                self.set_parameter(name, value)
        self.set_parameter("SIM_SPEEDUP", 1)
        assert self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_SIM_STATE, 25_000)
        wait_for(lambda: self.track)

    def _listen(self):
        with suppress(OSError):
            while data := self._socket.recv(65536):
                for message in self._codec.parse_buffer(data) or ():
                    self._take(message)

    def _take(self, message):
        kind = message.get_type()
        if kind == "STATUSTEXT":
            self.texts.append((time.monotonic(), message.text))
        elif message.get_srcComponent() != mavlink.MAV_COMP_ID_AUTOPILOT1:
            return
        elif kind == "SIM_STATE":
            self._start_deg = self._start_deg or (message.lat_int / 1e7, message.lon_int / 1e7)
            self.track.append(_truth(message, self._start_deg))
        elif kind == "COMMAND_ACK":
            self._acknowledged[message.command] = message
        self.newest[message.param_id if kind == "PARAM_VALUE" else kind] = message

    @property
    def mode(self):
        return next(name for name, number in MODES.items() if number == self.newest["HEARTBEAT"].custom_mode)

    def said(self, words, since_s=0.0):
        return any(words in text for time_s, text in self.texts if time_s >= since_s)

    def command(self, command, *arguments):
        """Whether the autopilot accepts it."""
        self._acknowledged.pop(command, None)
        self._codec.command_long_send(1, 1, command, 0, *arguments, *[0] * (7 - len(arguments)))
        return wait_for(lambda: self._acknowledged.get(command)).result == mavlink.MAV_RESULT_ACCEPTED

    def set_parameter(self, name, value):
        self.newest.pop(name, None)
        self._codec.param_set_send(1, 1, name.encode(), value, mavlink.MAV_PARAM_TYPE_REAL32)
        wait_for(lambda: name in self.newest)

    def parameter(self, name):
        self._codec.param_request_read_send(1, 1, name.encode(), -1)
        return wait_for(lambda: self.newest.get(name)).param_value

    def set_mode(self, name):
        assert self.command(mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, MODES[name])

    def arm(self, armed=True):
        """Whether the autopilot's checks allow it."""
        time.sleep(0.5)  # each refusal makes the autopilot talk
        return self.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, int(armed))

    def steer_for(self, north_m, mode):
        """Send the boat to a place due north of its start, in AUTO or GUIDED."""
        place = round((self._start_deg[0] + north_m / _METRES_PER_DEGREE) * 1e7), round(self._start_deg[1] * 1e7), 0
        frame = mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT
        if mode == "AUTO":
            self._upload_mission(frame, place)
        self.set_mode(mode)
        if mode == "GUIDED":
            position_only = 0b110111111000
            self._codec.set_position_target_global_int_send(0, 1, 1, frame, position_only, *place, *[0] * 8)

    def _upload_mission(self, frame, place):
        self._codec.mission_count_send(1, 1, 2)
        for number in range(2):  # the first item stands for home
            wait_for(lambda: self.newest.pop("MISSION_REQUEST", None))
            self._codec.mission_item_int_send(1, 1, number, frame, mavlink.MAV_CMD_NAV_WAYPOINT, *[0] * 6, *place)
        wait_for(lambda: self.newest.pop("MISSION_ACK", None))


class Cable:
    """Joins the computer to the simulator's serial port, and counts the attitudes that go by."""

    def __init__(self):
        self.attitude_count = 0
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"tcp:127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._carry, daemon=True).start()

    def _carry(self):
        codec = mavlink.MAVLink(None)
        codec.robust_parsing = True
        with (
            suppress(OSError),
            self._server.accept()[0] as computer,
            socket.create_connection(_COMPUTER_ADDRESS) as boat,
        ):
            for end in (computer, boat):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([computer, boat], [], [])[0][0]).recv(65536):
                (boat if source is computer else computer).sendall(data)
                if source is boat:
                    self.attitude_count += sum(m.get_type() == "ATTITUDE" for m in codec.parse_buffer(data) or ())

    def close(self):
        self._server.close()


def _connected():
    with suppress(ConnectionError):
        return socket.create_connection(_GROUND_STATION_ADDRESS)


def _truth(state, start_deg):
    return Truth(
        time.monotonic(),
        (state.lat_int / 1e7 - start_deg[0]) * _METRES_PER_DEGREE,
        (state.lon_int / 1e7 - start_deg[1]) * _METRES_PER_DEGREE,
        *map(math.degrees, (state.roll, state.pitch, state.yaw)),
        math.hypot(state.vn, state.ve),
        state.vn * math.cos(state.yaw) + state.ve * math.sin(state.yaw),
    )
