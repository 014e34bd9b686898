"""What every output offers."""

from abc import ABC, abstractmethod
from typing import TypeVar

from shorelinenet.report import Report

_Self = TypeVar("_Self", bound="Output")


class Output(ABC):
    @abstractmethod
    def write(self, report: Report) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
