"""Which kind of source a name stands for."""

import re
from pathlib import Path

from shorelinenet.config.boat import Boat, load_boat
from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.limits import SILENCE_S
from shorelinenet.sources.base import Source
from shorelinenet.sources.files import open_input

# A number, a device, an address with a scheme, a CSI camera or a GStreamer pipeline.
_CAMERA_ADDRESS = re.compile(r"\d+|/dev/.*|\w+:.*|csi|.*!.*", re.DOTALL)


def open_source(
    name: str | Path | int,
    size_wh: tuple[int, int] | None,
    camera_fps: float | None,
    max_age_s: float | None,
    boat: str | Path | Boat | None = None,
) -> Source:
    """A file or folder, if one has that name; otherwise a camera, or the demo. The rest is for cameras."""
    is_stored = not isinstance(name, int) and (Path(name).is_file() or Path(name).is_dir())
    if not is_stored and _CAMERA_ADDRESS.fullmatch(str(name)):
        return open_camera(str(name), size_wh, camera_fps, max_age_s, boat)
    if size_wh or camera_fps:
        raise ShorelineError("camera_size and camera_fps go with a camera; fps paces files")
    return open_demo() if name == "demo" and not is_stored else open_input(str(name))


def open_camera(
    address: str,
    size_wh: tuple[int, int] | None,
    camera_fps: float | None,
    max_age_s: float | None,
    boat: str | Path | Boat | None = None,
) -> Source:
    """A live camera, in a mode for which the boat file holds. The arguments are as `watch` takes them."""
    silence_s = max(SILENCE_S, max_age_s or 0)
    if address.startswith("ros2:"):
        if size_wh or camera_fps:
            raise ShorelineError("a ROS 2 camera's size and rate are set in its own node: --fps takes fewer frames")
        from shorelinenet.sources.ros2_camera import Ros2Camera

        return Ros2Camera(address.removeprefix("ros2:"), silence_s)
    from shorelinenet.sources.camera import Camera  # a file's run starts sooner without it

    return Camera(
        address, size_wh, camera_fps, silence_s, boat=load_boat(boat) if isinstance(boat, str | Path) else boat
    )


def open_demo() -> Source:
    from shorelinenet.sources.demo import Demo

    return Demo()
