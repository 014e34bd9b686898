"""The short scene that the project renders itself."""

from collections.abc import Iterator

from shorelinenet.core.frame import Frame
from shorelinenet.sources.files import FiniteSource
from shorelinenet.synthetic import DEMO_FRAME_COUNT, demo_boat, demo_frames


class Demo(FiniteSource):
    is_synthetic = True
    frame_count = DEMO_FRAME_COUNT
    own_fps: float = 30.0

    def __init__(self) -> None:
        super().__init__("synthetic demo")
        self.boat = demo_boat()

    def _decode(self, fps: float | None) -> Iterator[Frame]:
        return (Frame(bgr, number / self.own_fps, self.name) for number, bgr in enumerate(demo_frames()))
