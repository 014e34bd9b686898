import pytest

from rig.processes import free_port
from rig.rover_double import RoverDouble
from shorelinenet.commands import check, check_autopilot

pytest.importorskip("pymavlink", reason="needs the mavlink extra")


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setattr(check_autopilot, "_LISTEN_S", 0.5)
    return f"127.0.0.1:{free_port()}"


def test_a_rightly_set_autopilot_passes_and_is_left_as_it_was(address, capsys):
    with RoverDouble(f"udpin:{address}") as rover:
        assert check.main(["--mavlink", f"udpout:{address}"]) == 0
    assert "passed" in capsys.readouterr().out
    assert {message.get_type() for message in rover.heard} == {"HEARTBEAT", "PARAM_REQUEST_READ"}


def test_each_wrong_parameter_is_listed_with_its_right_value(address, capsys):
    with RoverDouble(f"udpin:{address}", PRX1_MIN=1, AVOID_BACKUP_SPD=0.75, OA_DB_SIZE=100) as rover:
        rover.script_value = None
        assert check.main(["--mavlink", f"udpout:{address}"]) == 1
    lines = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [(words[1], words[3], words[-1]) for words in lines[:-1]] == [
        ("PRX1_MIN", "1,", "0"),
        ("AVOID_BACKUP_SPD", "0.75,", "0"),
        ("OA_DB_SIZE", "100,", "1000"),
    ]
    assert lines[-1][:2] == ["MISSING", "deploy/shoreline.lua"]
