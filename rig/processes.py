"""Running the commands, and waiting for what they write."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

COMMAND = [sys.executable, "-c", "import sys; from shorelinenet.commands.run import main; sys.exit(main())"]
BOAT_FILE = "[camera]\nheight_m = 1.0\nhfov_deg = 90.0\n"


def records(path):
    """The whole lines so far."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.02)
    return result


@contextmanager
def running(command, **options):
    with subprocess.Popen([str(part) for part in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def shoreline_run(*arguments, **options):
    return running([*COMMAND, "--threads", 1, *arguments], **{"stderr": subprocess.PIPE, "text": True} | options)


def descendants(pid):
    lists = Path("/proc", str(pid)).glob("task/*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return [each for child in children for each in (child, *descendants(child))]


def command_line(pid):
    """As the process list shows it; empty once the process has ended."""
    try:
        return Path("/proc", str(pid), "cmdline").read_text()
    except OSError:
        return ""
