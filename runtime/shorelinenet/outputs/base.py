"""What every output offers."""

from abc import ABC, abstractmethod
from typing import TypeVar

from shorelinenet.perception.report import Report

_Self = TypeVar("_Self", bound="Output")


class Output(ABC):
    has_failed = False  # something was lost, and the user has been told
    has_ended = False  # nothing more can be written

    @abstractmethod
    def write(self, report: Report) -> None:
        """Takes every report, with a picture or without, one at a time. Must never hold up a live source."""

    def flush(self) -> None:  # noqa: B027 - most outputs hold nothing back
        """Wait until all that must not be lost is out, however long that takes."""

    @abstractmethod
    def close(self) -> None:
        """Returns within seconds, whatever the other end does."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
