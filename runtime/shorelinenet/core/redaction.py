"""Keeps cameras' passwords out of logs, records and pages."""

import re

# A password may hold any character, so all up to the last @ goes.
_USER_INFO = re.compile(r"(?<=://).*@", re.DOTALL)
_SETTING = re.compile(r"""((?:pass\w*|pwd?|loginpas|token|secret|key|auth\w*)\s*=\s*)("[^"]*"|'[^']*'|[^\s&]+)""", re.I)


def redact(text: str) -> str:
    """`text` with a URL's user and password, and settings such as `password=` or `user-pw=`, as ***."""
    return _SETTING.sub(r"\1***", _USER_INFO.sub("***@", text))
