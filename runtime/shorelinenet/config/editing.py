"""Changing values in a boat file, and nothing else in it."""

import codecs
import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from shorelinenet.config.boat import parse_boat
from shorelinenet.config.settings import read_bytes, toml_readings
from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.errors import ShorelineError

_GAP = r"(?:[^\S\r\n]|[\u200b\ufeff])*"
_QUOTES = "\"'\u201c\u201d\u201e\u2018\u2019"
_VALUE = rf"""(?:"(?:[^"\\\r\n]|\\.)*"|'[^'\r\n]*'|[{_QUOTES}][^\r\n]*?[{_QUOTES}]|[^\s#,}}]+)"""


def change_boat_file(path: Path, changes: Mapping[str, Mapping[str, float | str]]) -> None:
    """Set values in a boat file. Every other byte stays: its encoding, accents, comments and line ends.

    Args:
        path: The boat file. A link to it stays a link.
        changes: Values by table and key, as in `{"camera": {"pitch_deg": -5.2}, "hull": {"mask": "hull.png"}}`.
            Keys and tables that are missing are added. A file that a value names must exist already.

    Raises:
        ShorelineError: If the result would not be a valid boat file. The file is then left as it was.
    """
    data = read_bytes(path)
    encoding = _exact_encoding(data)
    # Accents from a legacy code page pass through as they are.
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    text = data.decode(encoding, errors)
    for table, values in changes.items():
        for key, value in reversed(list(values.items())):  # each new key goes to the top of its table
            text = _with_value(text, table, key, value, path)
    try:
        parse_boat(text, path)
    except ShorelineError as error:
        raise ShorelineError(f"{path} is left as it was: {str(error).removeprefix(f'{path}: ')}") from None
    with replacing(path.resolve()) as scratch:
        scratch.write_bytes(text.encode(encoding, errors))
        shutil.copymode(path, scratch)


def toml_value(value: object) -> str:
    """A number, string or list as TOML in ASCII, which suits a file in any encoding."""
    return re.sub(r"[^ -~]", lambda found: f"\\U{ord(found[0]):08x}", json.dumps(value, ensure_ascii=False))


def _exact_encoding(data: bytes) -> str:
    """The codec that keeps the byte order, and passes a byte-order mark through as a character."""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if data.startswith(codecs.BOM_LE) else "-be")
    return encoding


def _with_value(text: str, table: str, key: str, value: float | str, path: Path) -> str:
    """The parser judges each possible edit, so a key's name in a comment or a string is never mistaken for the key."""
    wanted = toml_readings(text, path)[0]
    values = wanted.setdefault(table, {})
    if isinstance(values, dict):
        if values.get(key) == value:
            return text
        values[key] = value
    for edited in _possible_edits(text, table, key, toml_value(value)):
        with suppress(ShorelineError):
            if toml_readings(edited, path)[0] == wanted:
                return edited
    raise ShorelineError(f"cannot tell where {key} belongs in {path}: put it under [{table}] yourself")


def _possible_edits(text: str, table: str, key: str, value: str) -> Iterator[str]:
    line_end = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    table_name, key_name = (f"{_GAP}[{_QUOTES}]?{name}[{_QUOTES}]?{_GAP}" for name in (table, key))
    assignment = f"{key} = {value}"
    for old in re.finditer(f"{key_name}={_GAP}({_VALUE})", text):
        yield text[: old.start(1)] + value + text[old.end(1) :]
    additions = {
        rf"\[{table_name}\][^\r\n]*": line_end + assignment,  # below [table]
        rf"{table_name}={_GAP}\{{": f" {assignment},",  # in table = { ... }
        rf"{table_name}\.[^\r\n]*": f"{line_end}{table}.{assignment}",  # below table.other = ...
    }
    for pattern, addition in additions.items():
        for place in re.finditer(pattern, text):
            yield text[: place.end()] + addition + text[place.end() :]
    last_line_end = "" if text.endswith(("\r", "\n")) else line_end
    yield text + last_line_end + line_end.join(["", f"[{table}]", assignment, ""])
