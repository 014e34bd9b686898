"""Reading files that people write by hand, whichever editor saved them."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from shorelinenet.core.errors import ShorelineError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 1_000_000
# What word processors and web pages turn plain characters into, and the backslash of a Windows path.
_PLAIN = str.maketrans("\u201c\u201d\u201e\u2018\u2019\u2212\u2013\u00a0\\", '"""\'\'-- /', "\u200b\ufeff\x1a")
# The parser's memory grows with the square of the parts in a key such as a.b.c, and no setting has more than two.
_ENDLESS_KEY = re.compile(r"(?m)^[^.=#\n]*(?:\.[^.=#,\n]+){100}")


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise ShorelineError(f"{path} is not a file: check the path")
    if path.stat().st_size > MAX_BYTES:
        raise ShorelineError(f"{path} is too large to be a settings file: check the path")
    return path.read_bytes()


def read_text(path: Path) -> str:
    data = read_bytes(path)
    return data.decode(json.detect_encoding(data), errors="replace")


def plain(text: str) -> str:
    """The text with plain quotes, dashes, spaces, slashes and line ends."""
    return "\n".join(text.translate(_PLAIN).splitlines()) + "\n"


def toml_readings(text: str, path: Path) -> list[dict[str, Any]]:
    """What the text can mean: first as TOML defines it, then with every character made plain.

    Both are needed because a Windows path can be valid TOML by chance: "boat\\new.png" holds a line end.

    Args:
        text: The file's text.
        path: Names the file in a message.
    """
    try:
        as_written = _parse(text)
    except ValueError:
        # Lines that are valid stay as they are, so that one curly quote does not change a name elsewhere.
        mended = "".join(line + "\n" if _is_toml(line) else plain(line) for line in text.splitlines())
        try:
            as_written = _parse(mended)
        except ValueError as error:
            raise _syntax_error(path, mended, error) from None
    readings = [as_written]
    with suppress(ValueError):
        readings.append(_parse(plain(text)))
    return readings


def _parse(text: str) -> dict[str, Any]:
    if _ENDLESS_KEY.search(text):
        raise ValueError("a key has too many parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("its brackets are nested too deeply") from None


def _is_toml(line: str) -> bool:
    try:
        _parse(line)
    except ValueError:
        return False
    return True


def _syntax_error(path: Path, text: str, error: ValueError) -> ShorelineError:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1].strip()[:60] if place else ""
    return ShorelineError(
        f"{path}: cannot read {line or 'it'!r}: {error}. Save plain text with each key once, like "
        'height_m = 1.5 (a decimal point, no unit) or mask = "hull.png"'
    )
