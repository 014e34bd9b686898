"""Keeps cameras' passwords out of logs, records and pages.

A password may hold any character, and an address that ends up in a message is often mistyped. So these patterns hide
too much rather than too little.
"""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath

_WORD_START = r"""(?<![^\s='"])"""
_SCHEME = r"[a-z][\w+.-]*[:;]*[/\\]{2,}|[a-z]+[:;][/\\]|[:;]*//"  # as it should be, and as it gets mistyped
_TO_THE_END = r".+?(?=\s+!\s|\s*$)"  # of the text, or of one element of a GStreamer pipeline
_SECRET_NAME = r"pass\w*|p[sa]?wd?|loginpas|token|secret|key|auth\w*|cookies|headers|streamid"
_NO_USER = r"csi:/+base/|\w+://@[^@]*$"  # a Pi's camera and a multicast group have an @ for other reasons
_SECRETS = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        # A user and a password, up to the last @.
        rf"{_WORD_START}(?!{_NO_USER})(?:{_SCHEME}|(?=[^\s=:'\"]*:))(?P<secret>.+)@",
        # A query, since a camera may call its password anything. Some put their settings in the path.
        rf"\?(?=[^\s=]*=)(?P<secret>{_TO_THE_END})",
        rf"(?:{_SCHEME})[^\s=?]*[=?](?P<secret>{_TO_THE_END})",
        # A pipeline's property, such as user-pw.
        rf"""(?:{_SECRET_NAME})\s*=\s*(?P<secret>"(?:\\.|[^"])*"|'[^']*'|["']{_TO_THE_END}|(?:\\.|\S)+)""",
    )
]


def redact(address: str) -> str:
    """An address or a pipeline, with *** for whatever may be a password."""
    spans = sorted(found.span("secret") for pattern in _SECRETS for found in pattern.finditer(address))
    shown, hidden_to = "", -1
    for start, end in spans:
        if start > hidden_to:
            shown += address[max(hidden_to, 0) : start] + "***"
        hidden_to = max(hidden_to, end)
    return shown + address[max(hidden_to, 0) :]


def redact_arguments(message: str, arguments: Iterable[str]) -> str:
    """A message in prose, with `redact` applied wherever it quotes one of a command's arguments."""
    values = [argument.partition("=")[2] if argument.startswith("--") else argument for argument in arguments]
    for value in sorted(values, key=len, reverse=True):
        shown = redact(value)
        if shown == value or os.path.lexists(value):
            continue
        path = PurePath(value)  # an address that is given to the wrong option may be taken for one
        message = message.replace(value, shown).replace(str(path), shown)
        message = message.replace(repr(value)[1:-1], shown).replace(repr(str(path))[1:-1], shown)
        for part in (str(path.parent), *path.parts):
            if len(part) > 1 and part not in shown and re.search("[@=:]", part):
                message = message.replace(part, "***")
    return message
