"""The command lines, and the manners that they share."""

import argparse
import logging
import math
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.redaction import redact_arguments
from shorelinenet.core.version import __version__


class _StoreOnce(argparse.Action):
    """argparse would let a second `--input` replace the first in silence."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: object, flag: str | None = None
    ) -> None:
        if getattr(options, self.dest) is not self.default:
            parser.error(f"{flag} is given twice: it takes one value, so run the command once for each")
        setattr(options, self.dest, value)


class Parser(argparse.ArgumentParser):
    """Has `--version`, and reports a mistake in one line. `action="once"` refuses a repeated option."""

    def __init__(self, prog: str | None = None, description: str | None = None, **settings: Any) -> None:
        super().__init__(prog, description=description, **settings)
        self.arguments: Sequence[str] = ()  # as given; any of them may hold a camera's password
        self.register("action", "once", _StoreOnce)
        self.add_argument("--version", action="version", version=f"%(prog)s {__version__}")

    def error(self, message: str) -> NoReturn:
        message = redact_arguments(message, self.arguments)
        # What is left over may be the rest of an address whose password has a space in it.
        message = re.sub(r"(?<=unrecognized arguments: )[^*]*@", "***@", message)
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


class _RedactingFormatter(logging.Formatter):
    def __init__(self, arguments: Sequence[str]) -> None:
        super().__init__()
        self._arguments = arguments

    def format(self, record: logging.LogRecord) -> str:
        return redact_arguments(super().format(record), self._arguments)


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def positive_number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return float(text)


def size_wh(text: str) -> tuple[int, int]:
    width, cross, height = text.lower().partition("x")
    if not cross:
        raise argparse.ArgumentTypeError(f"{text!r} is not WIDTHxHEIGHT, such as 1280x720")
    return positive_int(width), positive_int(height)


def run_command(parser: Parser, job: Callable[[argparse.Namespace], int], argv: Sequence[str] | None) -> int:
    """Run `job` with logs on standard error, and turn a user's mistake into one line and an exit code."""
    parser.arguments = sys.argv[1:] if argv is None else argv
    options = parser.parse_args(parser.arguments)
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter(parser.arguments))
    logging.basicConfig(handlers=[handler])
    for package in ("shorelinenet", "shorelinenet_train", "shorelinenet_export"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        return job(options)
    except (ShorelineError, OSError) as error:
        print(f"{parser.prog}: {redact_arguments(str(error), parser.arguments)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
