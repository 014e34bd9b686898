"""Reading files that people write by hand, and naming what is wrong in them."""

import difflib
import json
import re
import sys
from pathlib import Path
from typing import Any

from shorelinenet.core.errors import ShorelineError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_MAX_BYTES = 1_000_000
# What word processors and web pages turn plain characters into. A backslash can only be part of a Windows path.
_PLAIN = str.maketrans("\u201c\u201d\u201e\u2018\u2019\u2212\u2013\u00a0\\", '"""\'\'-- /', "\u200b\ufeff\x1a")


def read_text(path: Path) -> str:
    """The text, whichever editor saved it."""
    if not path.is_file():
        raise ShorelineError(f"{path} is not a file: check the path")
    if path.stat().st_size > _MAX_BYTES:
        raise ShorelineError(f"{path} is too large to be a settings file: check the path")
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), errors="replace")


def plain(text: str) -> str:
    return "\n".join(text.translate(_PLAIN).splitlines()) + "\n"


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    text = plain(text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1].strip()[:60] if place else ""
        raise ShorelineError(
            f"{path}: cannot read {line or 'it'!r}: {error}. Save plain text with each key once, like "
            'height_m = 1.5 (a decimal point, no unit) or mask = "hull.png"'
        ) from None


class Table:
    """One table of a TOML file, which may hold only the given keys."""

    def __init__(self, path: Path, name: str, values: object, keys: list[str]) -> None:
        self._path, self._place = path, f"{path}: [{name}] " if name else f"{path}: "
        if not isinstance(values, dict):
            raise self.error(f"must be a table: put [{name}] on a line of its own, above its keys")
        self.values = values
        for key in values:
            if key not in keys:
                similar = difflib.get_close_matches(key.lower(), keys, 1)
                guess = f"did you mean {similar[0]}, in that unit? " if similar and name else ""
                raise self.error(f"{key} is not known here: {guess}The choices are {', '.join(keys)}")

    def error(self, message: str) -> ShorelineError:
        return ShorelineError(self._place + message)

    def number(self, key: str, low: float, high: float, unit: str, default: float | None = None) -> float:
        value = self.values.get(key, default)
        if value is None:
            raise self.error(f"{key} is missing: add it, in {unit}")
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.error(f"{key} = {value!r} is not a number: give {unit}, without quotes or a unit")
        if key in self.values and not low <= value <= high:
            raise self.error(f"{key} = {value} is out of range: give {unit}, from {low:g} to {high:g}")
        return float(value)

    def text(self, key: str, default: str = "", choices: tuple[str, ...] = ()) -> str:
        value = self.values.get(key, default)
        if not isinstance(value, str) or not value or (choices and value not in choices):
            raise self.error(f"{key} = {value!r} is wrong: give {' or '.join(choices) or 'a name'}, in quotes")
        return value

    def file(self, key: str) -> Path:
        """Relative to the TOML file, so that the folder can move as a whole."""
        path = self._path.parent / Path(self.text(key)).expanduser()
        if not path.is_file():
            raise self.error(f"{key}: {path} is not a file; a relative path starts at the folder of {self._path.name}")
        return path
