"""Reports to an autopilot."""

from shorelinenet.links.autopilot import Autopilot
from shorelinenet.outputs.base import Output
from shorelinenet.perception.report import Report


class MavlinkOutput(Output):
    def __init__(self, autopilot: Autopilot) -> None:
        self._autopilot = autopilot

    def write(self, report: Report) -> None:
        self._autopilot.tell(report)

    def close(self) -> None:
        self._autopilot.close()
