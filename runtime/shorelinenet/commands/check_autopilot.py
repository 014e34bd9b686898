"""shoreline-check --mavlink: whether the autopilot is set up to stop the boat."""

import math
import time
from collections.abc import Callable
from contextlib import closing

from shorelinenet.config.boat import Boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.links.mavlink_conversation import Conversation, Vehicle

_PATIENCE_S = 4.5  # several heartbeats, and less than the link takes to warn of its own accord
_LISTEN_S = 2.0  # for a second vehicle's heartbeat, and for the script's announcement
_LOOK_EVERY_S = 0.05


def check_autopilot(url: str, boat: Boat | None, say: Callable[[str, str], None]) -> bool:
    """Read the autopilot's parameters, and change nothing.

    Args:
        url: As for `--mavlink`.
        boat: Names the system, and gives the range of a blocked scan.
        say: Takes a topic and a line about it.

    Returns:
        Whether all is right.
    """
    vehicle = _listen(url, boat)
    if vehicle.parameters is None:
        raise ShorelineError(f"system {vehicle.address[0]} is not ArduPilot Rover, the only autopilot that is checked")
    say("autopilot", f"ArduPilot Rover, system {vehicle.address[0]}")
    faults = [("WRONG", str(wrong)) for wrong in vehicle.parameters.wrong]
    faults += [("UNREAD", f"{name}: compare it with deploy/ardurover.param") for name in vehicle.parameters.unread]
    if vehicle.telemetry.script_heard_s == -math.inf:
        faults.append(("MISSING", "deploy/shoreline.lua is not running: copy it to APM/scripts, and reboot"))
    for topic, text in faults or [("passed", "the parameters are right, and shoreline.lua is running")]:
        say(f"  {topic}", text)
    return not faults


def _listen(url: str, boat: Boat | None) -> Vehicle:
    with closing(Conversation(url, boat)) as conversation:
        give_up_s = time.monotonic() + _PATIENCE_S
        while not conversation.rivals:
            vehicle, now_s = conversation.vehicle, time.monotonic()
            if vehicle is None and now_s > give_up_s:
                raise ShorelineError(conversation.describe_absence())
            if (
                vehicle
                and now_s - vehicle.found_s > _LISTEN_S
                and (not vehicle.parameters or vehicle.parameters.is_read)
            ):
                return vehicle
            time.sleep(_LOOK_EVERY_S)
        raise ShorelineError(conversation.describe_rivals())
