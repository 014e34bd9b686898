"""A network with nothing but loopback, for ROS 2 and ArduPilot's simulator, which both multicast."""

import shutil
import subprocess

ISOLATED = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def can_isolate():
    return bool(shutil.which("unshare")) and subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0
