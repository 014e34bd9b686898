"""The real `shoreline-run` steers ArduPilot Rover's simulator. `make test-autopilot` runs these, in real time."""

import json
import os
import subprocess
import sys

import pytest

from helpers import ROOT
from rig.isolation import ISOLATED, can_isolate
from rig.rover_double import SHIPPED_PARAMETERS

LEAST_CLEARANCE_M = SHIPPED_PARAMETERS["AVOID_MARGIN"] - 0.5
pytestmark = pytest.mark.slow


@pytest.fixture(params=range(int(os.environ.get("SHORELINE_RUNS", 1))), ids="seed{}".format)
def run(request, tmp_path):
    """Runs a scenario of rig/autopilot/scenarios.py and returns its figures. Its logs stay in pytest's folder."""
    if not os.environ.get("SHORELINE_SITL"):
        pytest.skip("needs ArduPilot Rover's simulator: set SHORELINE_SITL to its ardurover program")
    if not can_isolate():
        pytest.skip("needs unshare, iproute2 and the right to make a network namespace")

    def run(scenario):
        command = [*ISOLATED, sys.executable, "-m", "rig.autopilot.scenarios", scenario, str(request.param), tmp_path]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        print(scenario, request.param, result.stdout.strip())
        return json.loads(result.stdout)

    return run


def test_ranges_hold_in_waves_without_a_horizon(run):
    figures = run("ranges")
    assert max(figures["roll_deg"], figures["pitch_deg"]) > 2, "the boat must really rock"
    assert figures["attitude_hz"] >= 20 and figures["complaints"] == 0
    assert figures["error_90_percent"] <= 10


@pytest.mark.parametrize("scenario", ["buoy_auto", "buoy_guided", "slow_computer", "canal"])
def test_it_gets_round_a_buoy_and_keeps_its_margin(run, scenario):
    figures = run(scenario)
    assert figures["nearest_m"] >= LEAST_CLEARANCE_M
    assert figures["arrived"]


@pytest.mark.parametrize("scenario", ["shore_auto", "shore_guided", "buoy_without_bendyruler"])
def test_it_keeps_its_margin_where_it_cannot_get_round(run, scenario):
    assert LEAST_CLEARANCE_M <= run(scenario)["nearest_m"] < 9, "it must also have gone near"


@pytest.mark.parametrize("scenario", ["blind", "leaf"])
def test_without_a_view_it_stops_and_stays_and_then_goes_on(run, scenario):
    figures = run(scenario)
    assert figures["speed_m_s"] > 1.5
    assert figures["stopped_s"] <= 2.5 and figures["astern_m_s"] <= 0.3
    assert figures["strayed_m"] <= 1
    assert figures["under_way_s"] <= 5 and figures["resumed"]


def test_blind_in_a_current_it_holds_its_place_and_then_goes_on(run):
    figures = run("current")
    assert figures["strayed_m"] <= 5 and figures["resumed"]


def test_it_does_not_set_off_past_an_obstacle_that_has_faded_from_memory(run):
    figures = run("alongside")
    assert figures["told"] and figures["gained_m"] < 1


def test_it_does_not_arm_while_blind_or_with_a_parameter_that_defeats_the_stop(run):
    figures = run("arming")
    assert figures["armed_with"] == figures["unnamed"] == []


def test_an_autopilot_that_ignores_scans_does_not_arm_and_the_check_says_why(run):
    figures = run("deaf")
    assert not figures["armed"] and figures["refused_by_script"]
    assert [line.split()[:2] for line in figures["listed"]] == [["WRONG", "PRX1_TYPE"]]


def test_it_stops_when_the_program_is_killed_and_can_be_called_home(run):
    figures = run("killed")
    assert figures["speed_m_s"] > 1.5 and figures["nearest_m"] >= LEAST_CLEARANCE_M
    assert figures["recall_mode"] == "RTL"
