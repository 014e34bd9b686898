"""The command lines of training and evaluation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from shorelinenet import ShorelineError
from shorelinenet.inference.libraries import without_chatter


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Wraps the imports that `extra` installs: they start quietly, and a missing one gets a line with the cure."""
    try:
        with without_chatter():
            yield
    except ModuleNotFoundError as error:
        raise ShorelineError(f"{error.name} is not installed: in the clone, run pip install '.[{extra}]'") from error


def distinct_names(roots: Sequence[Path]) -> list[str]:
    """Each folder's name, numbered where two share one."""
    names = [root.resolve().name for root in roots]
    return [f"{name}-{number}" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]
