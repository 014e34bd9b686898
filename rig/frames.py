"""Waiting for a live source's frames."""

import time


def next_frame(frames, wanted=lambda frame: frame.bgr is not None, timeout_s=30):
    """The next of `frames` that `wanted` accepts. A camera yields at least a notice a second, so this ends."""
    deadline_s = time.monotonic() + timeout_s
    while not wanted(frame := next(frames)):
        assert time.monotonic() < deadline_s, f"waited in vain; last came {frame.status}: {frame.reason}"
    return frame
