"""Closed-loop runs. `python -m rig.autopilot.scenarios NAME SEED FOLDER` prints one run's figures as JSON."""

import json
import math
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import numpy as np

from rig.autopilot.simulator import SPARE_URL
from rig.autopilot.voyage import Voyage
from rig.autopilot.waters import Waters, covered, with_leaf
from rig.processes import wait_for

STOPPED_M_S, UNDER_WAY_M_S, CRUISING_M_S = 0.2, 0.5, 1.85
_ARRIVED_M = 3.0
_FAR_GOAL_M = 120

DEFEATING_VALUES = {
    "PRX1_MIN": 1,
    "PRX1_MAX": 2,
    "PRX1_ORIENT": 1,
    "PRX1_YAW_CORR": 180,
    "PRX_FILT": 0.05,
    "AVOID_ENABLE": 1,
    "AVOID_BEHAVE": 0,
    "AVOID_MARGIN": 0.4,
    "AVOID_BACKUP_SPD": 0.75,
    "AVOID_ACCEL_MAX": 0.2,
    "ATC_BRAKE": 0,
    "SCR_ENABLE": 0,
    "PRX1_TYPE": 0,
}


class Run:
    """The seed picks the clouds, the ripples, the buoy's colour and place, and the direction of the waves."""

    def __init__(self, seed, folder):
        self.seed, self._folder = seed, folder
        self.aside_m = (0.0, 0.6, -0.6, 1.2, -1.2)[seed % 5]

    @contextmanager
    def voyage(self, buoys=(), banks=(), is_slow=False, **parameters):
        parameters["SIM_WAVE_DIR"] = (30 + 67 * self.seed) % 360
        with Voyage(self._folder, Waters(self.seed, buoys, banks), parameters, is_slow) as voyage:
            try:
                yield voyage
            finally:
                voyage.write_logs()


def ranges(run):
    """Lying in waves, 10 m from a buoy."""
    with run.voyage(buoys=[(10.0, run.aside_m)]) as voyage:
        voyage.boat.set_mode("LOITER")
        wait_for(voyage.boat.arm, 90)  # the simulator has waves only while it is armed
        voyage.sail(3)
        voyage.waters.buoys[0, 0] += voyage.now.north_m  # it has drifted meanwhile
        voyage.sail(1)
        first, voyage.cable.attitude_count = len(voyage.reports), 0
        track = voyage.sail(15)
        attitude_hz, reports = voyage.cable.attitude_count / 15, voyage.reports[first:]
    exposed_s = [report["unix_time_s"] - time.time() + time.monotonic() for report in reports]
    true_m = np.interp(exposed_s, [truth.time_s for truth in track], list(map(voyage.waters.clearance_m, track)))
    errors = [_range_error(*pair, math.degrees(run.aside_m / 10)) for pair in zip(reports, true_m, strict=True)]
    return {
        "attitude_hz": attitude_hz,
        "error_90_percent": 100 * np.percentile(errors, 90),
        "roll_deg": max(abs(truth.roll_deg) for truth in track),
        "pitch_deg": max(abs(truth.pitch_deg) for truth in track),
        "complaints": sum("too fast" in text for _, text in voyage.boat.texts),
    }


def _range_error(report, true_m, bearing_deg):
    """A report without a scan, or without the buoy, is wholly wrong."""
    scan = report["scan"] or {"bearings_deg": [], "ranges_m": []}
    beams = zip(scan["bearings_deg"], scan["ranges_m"], strict=True)
    nearest_m = min((range_m for beam_deg, range_m in beams if abs(beam_deg - bearing_deg) <= 3), default=0)
    return min(abs(nearest_m / true_m - 1), 1)


def _passage(voyage, goal_m, mode, limit_s):
    def has_arrived(truth):
        return math.hypot(truth.north_m - goal_m, truth.east_m) < _ARRIVED_M

    voyage.set_off(goal_m, mode)
    first, track = len(voyage.reports), voyage.sail(limit_s, until=has_arrived)
    return {
        "nearest_m": min(map(voyage.waters.clearance_m, track)),
        "arrived": has_arrived(track[-1]),
        "took_s": track[-1].time_s - track[0].time_s,
        "blind_percent": 100 * np.mean([report["status"] != "ok" for report in voyage.reports[first:]]),
    }


def buoy(run, mode, **settings):
    with run.voyage(buoys=[(15, run.aside_m)], **settings) as voyage:
        return _passage(voyage, 27, mode, limit_s=45)


def shore(run, mode, **settings):
    """The goal lies beyond a bank that crosses the course at 35 degrees."""
    side = 1 if run.seed % 2 else -1
    along = np.array([math.cos(math.radians(35)), side * math.sin(math.radians(35))])
    crossing = np.array([18 + run.aside_m, 0])
    with run.voyage(banks=[(crossing - 40 * along, crossing + 80 * along)], **settings) as voyage:
        return _passage(voyage, 45, mode, limit_s=25)


def canal(run):
    banks = [((-40, east_m), (120, east_m)) for east_m in (-12, 12)]
    with run.voyage(buoys=[(20, run.aside_m)], banks=banks) as voyage:
        return _passage(voyage, 40, "AUTO", limit_s=75)


def spoiled_view(run, spoil, spell_s=8, **parameters):
    """The view is lost at cruising speed, and comes back. Odd seeds are in Guided."""
    with run.voyage(**parameters) as voyage:
        voyage.set_off(_FAR_GOAL_M, "GUIDED" if run.seed % 2 else "AUTO")
        voyage.sail(40, until=lambda truth: truth.ahead_m_s > CRUISING_M_S)
        voyage.spoil = spoil
        blind = voyage.sail(spell_s)
        voyage.spoil = None
        seeing = voyage.sail(25, until=lambda truth: truth.north_m > blind[-1].north_m + 4)
    stop = next((truth for truth in blind if truth.ahead_m_s < STOPPED_M_S), blind[-1])
    stopped = blind[blind.index(stop) :]
    start = next((truth for truth in seeing if truth.ahead_m_s > UNDER_WAY_M_S), seeing[-1])
    return {
        "speed_m_s": blind[0].ahead_m_s,
        "stopped_s": stop.time_s - blind[0].time_s,
        "astern_m_s": max(0, -min(truth.ahead_m_s for truth in blind + seeing)),
        "strayed_m": max(math.hypot(truth.north_m - stop.north_m, truth.east_m - stop.east_m) for truth in stopped),
        "under_way_s": start.time_s - seeing[0].time_s,
        "resumed": seeing[-1].north_m > blind[-1].north_m + 4,
    }


def leaf(run):
    """The seed picks where over the water it sticks."""
    middle_xy = [(0.5, 0.72), (0.35, 0.9), (0.65, 0.65), (0.5, 0.52), (0.15, 0.7)][run.seed % 5]
    return spoiled_view(run, partial(with_leaf, middle_xy=middle_xy))


def current(run):
    """Blind for 25 s in 0.5 m/s of current, which would carry the boat 12 m. The seed picks where it comes from."""
    from_deg = (90, 0, 180, 315, 225)[run.seed % 5]
    return spoiled_view(run, covered, spell_s=25, SIM_TIDE_SPEED=0.5, SIM_TIDE_DIR=from_deg)


def alongside(run):
    """A buoy lies inside the margin at the edge of the view, and then goes from the scan, as a faded memory would."""
    with run.voyage(buoys=[(100.0, 1.6)]) as voyage:
        wait_for(voyage.boat.arm, 90)
        voyage.waters.buoys[0, 0] = voyage.now.north_m + 1.7
        start = voyage.sail(1)[-1]
        voyage.boat.steer_for(_FAR_GOAL_M, "AUTO")
        voyage.sail(20, until=lambda _: voyage.boat.said("take over"))
        voyage.waters.buoys[0, 0] = -100
        end = voyage.sail(25)[-1]
        return {"told": voyage.boat.said("take over"), "gained_m": end.north_m - start.north_m}


def killed(run):
    """The program dies at cruising speed, 25 m from a buoy. Then the operator calls the boat home."""
    with run.voyage(buoys=[(33, 0)]) as voyage:
        voyage.set_off(_FAR_GOAL_M, "AUTO")
        speed_m_s = voyage.sail(40, until=lambda truth: voyage.waters.clearance_m(truth) <= 25)[-1].speed_m_s
        voyage.program.kill()
        track = voyage.sail(15)
        voyage.boat.set_mode("RTL")
        voyage.sail(2.5)
        mode = voyage.boat.mode
    return {"speed_m_s": speed_m_s, "nearest_m": min(map(voyage.waters.clearance_m, track)), "recall_mode": mode}


def arming(run):
    """Each fault in turn must keep the boat from arming, be named, and let it arm once it is mended."""
    with run.voyage() as voyage:
        boat, armed_with, unnamed = voyage.boat, [], []

        def try_with(fault, cause, mend):
            wait_for(boat.arm, 90)
            boat.arm(False)
            voyage.sail(1.2)  # the program learns of it by the next heartbeat
            since_s = time.monotonic()
            cause()
            voyage.sail(3, until=lambda _: boat.said(fault, since_s))
            voyage.sail(0.7)  # the scans take half a second to lapse
            unnamed.extend([] if boat.said(fault, since_s) else [fault])
            armed_with.extend([fault] if boat.arm() else [])
            boat.arm(False)
            mend()

        try_with("blind", partial(setattr, voyage, "spoil", covered), partial(setattr, voyage, "spoil", None))
        for name, value in DEFEATING_VALUES.items():
            right_value = boat.parameter(name)
            try_with(name, partial(boat.set_parameter, name, value), partial(boat.set_parameter, name, right_value))
    return {"faults": 1 + len(DEFEATING_VALUES), "armed_with": armed_with, "unnamed": unnamed}


def deaf(run):
    """The autopilot boots without its proximity driver, so that only the script can refuse to arm."""
    with run.voyage(PRX1_TYPE=0) as voyage:
        wait_for(lambda: voyage.boat.said("PRX1_TYPE") and voyage.boat.said("seeing"))
        command = [sys.executable, "-c", "from shorelinenet.commands.check import main; main()", "--mavlink", SPARE_URL]
        listed = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()[1:]
        since_s = time.monotonic()
        armed = voyage.boat.arm()
        voyage.sail(1)
        return {"armed": armed, "refused_by_script": voyage.boat.said("Arm: Shoreline", since_s), "listed": listed}


SCENARIOS = {
    "ranges": ranges,
    "buoy_auto": partial(buoy, mode="AUTO"),
    "buoy_guided": partial(buoy, mode="GUIDED"),
    "shore_auto": partial(shore, mode="AUTO"),
    "shore_guided": partial(shore, mode="GUIDED"),
    "slow_computer": partial(buoy, mode="AUTO", is_slow=True),
    "buoy_without_bendyruler": partial(buoy, mode="GUIDED", OA_TYPE=0),
    "canal": canal,
    "blind": partial(spoiled_view, spoil=covered),
    "leaf": leaf,
    "current": current,
    "alongside": alongside,
    "killed": killed,
    "arming": arming,
    "deaf": deaf,
}

if __name__ == "__main__":
    name, seed, folder = sys.argv[1:]
    figures = SCENARIOS[name](Run(int(seed), folder))
    print(json.dumps({key: round(value, 2) if isinstance(value, float) else value for key, value in figures.items()}))
