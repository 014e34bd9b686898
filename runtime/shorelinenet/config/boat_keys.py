"""Every key of the boat file, with its type, bounds, default and cure."""

import difflib
import reprlib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import FieldInfo, fields

from shorelinenet.core.errors import ShorelineError

MAX_MAVLINK_RANGE_M = 600.0

# A key's description completes "give ..." in the message about a wrong value.
# A default that is outside the key's bounds stands for "not given".
_Pixels = Annotated[float, Meta(gt=0)]


class CameraTable(Struct, omit_defaults=True):
    height_m: Annotated[float, Meta(ge=0.1, le=20, description="metres above the water")]
    hfov_deg: Annotated[float, Meta(ge=10, le=140, description="degrees (a wider lens needs a calibration file)")] = 0
    calibration: Annotated[str, Meta(min_length=1, description="a file's name, in quotes")] = ""
    pitch_deg: Annotated[float, Meta(ge=-60, le=45, description="degrees")] = 0.0
    roll_deg: Annotated[float, Meta(ge=-45, le=45, description="degrees")] = 0.0
    yaw_deg: Annotated[float, Meta(ge=-180, le=360, description="degrees")] = 0.0
    latency_s: Annotated[float, Meta(ge=0, le=0.9, description="seconds")] = 0.0


class HullTable(Struct, omit_defaults=True):
    polygon: Annotated[
        tuple[tuple[float, float], ...], Meta(min_length=3, description="three or more [x, y] corners")
    ] = ()
    frame_size: Annotated[tuple[_Pixels, _Pixels], Meta(description="[width, height] in pixels")] = (1, 1)
    mask: Annotated[str, Meta(min_length=1, description="a picture's name, in quotes")] = ""


class ScanTable(Struct, omit_defaults=True):
    min_range_m: Annotated[float, Meta(ge=0.05, le=50, description="metres")] = 0.5
    max_range_m: Annotated[float, Meta(ge=1, le=MAX_MAVLINK_RANGE_M, description="metres")] = MAX_MAVLINK_RANGE_M


class MavlinkTable(Struct, omit_defaults=True):
    when_blind: Annotated[Literal["block", "silence"], Meta(description="block or silence, in quotes")] = "block"
    system: Annotated[int, Meta(ge=1, le=255, description="the autopilot's system id, a whole number")] = 0


class Ros2Table(Struct, omit_defaults=True):
    # No frame's name holds a backslash or a control character: they come of typing \ for /.
    frame_id: Annotated[str, Meta(pattern=r"^[^\\\x00-\x1f]+\Z", description="a name, in quotes")] = "base_link"


class BoatKeys(Struct):
    """What a boat file says."""

    camera: CameraTable
    hull: HullTable
    scan: ScanTable
    mavlink: MavlinkTable
    ros2: Ros2Table


def checked_keys(document: dict[str, Any], path: Path) -> BoatKeys:
    """The keys of a parsed boat file, or a ShorelineError that names the first wrong one.

    Args:
        document: The parsed TOML.
        path: Names the file in a message.
    """
    tables = {table.name: table.type for table in fields(BoatKeys)}
    for name, table in tables.items():
        if stray := [key for key in table.__struct_fields__ if key in document]:
            raise ShorelineError(f"{path}: [{name}] is missing above {stray[0]}: add that line")
    if unknown := [name for name in document if name not in tables]:
        raise ShorelineError(f"{path}: {_printable(unknown[0])} is not known here: the choices are {', '.join(tables)}")
    checked = {}
    for name, table in tables.items():
        try:
            checked[name] = _checked_table(table, document.get(name, {}))
        except ShorelineError as error:
            raise ShorelineError(f"{path}: [{name}] {error}") from None
    return BoatKeys(**checked)


def _checked_table(table: type[Struct], values: object) -> Any:
    if not isinstance(values, dict):
        raise ShorelineError("must be a table: put that name, in its brackets, on a line of its own above its keys")
    keys = {key.name: key for key in fields(table)}
    for name in values:
        if name not in keys:
            similar = difflib.get_close_matches(name.lower(), keys, 1)
            guess = f"did you mean {similar[0]}, in that unit? " if similar else ""
            raise ShorelineError(f"{_printable(name)} is not known here: {guess}The choices are {', '.join(keys)}")
    for key in keys.values():
        if key.required and key.name not in values:
            raise ShorelineError(f"{key.name} is missing: add it, in {get_args(key.type)[1].description}")
    return table(**{name: _checked_value(keys[name], value) for name, value in values.items()})


def _checked_value(key: FieldInfo, value: object) -> Any:
    try:
        # Drawing tools export the corners of a polygon as strings.
        return msgspec.convert(value, key.type, strict=not isinstance(value, list))
    except msgspec.ValidationError:
        kind, meta = get_args(key.type)
    given = f"{key.name} = {reprlib.repr(value)}"
    if kind not in (int, float):
        raise ShorelineError(f"{given} is wrong: give {meta.description}")
    if type(value) not in (int, float):
        raise ShorelineError(f"{given} is not a number: give {meta.description}, without quotes or a unit")
    raise ShorelineError(f"{given} is out of range: give {meta.description}, from {meta.ge:g} to {meta.le:g}")


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)
