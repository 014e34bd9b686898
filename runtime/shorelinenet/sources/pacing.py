"""A steady rate without drift."""

_MAX_CATCH_UP_S = 0.5  # catching up on more would be a burst of frames


class Pacer:
    """Frames fall due on a fixed grid, so a late one does not delay the rest. A long hold-up moves the grid."""

    def __init__(self, fps: float | None) -> None:
        self._period_s = 1 / fps if fps else 0.0
        self.due_s = -float("inf")

    def advance(self, now_s: float) -> None:
        if now_s - self.due_s > _MAX_CATCH_UP_S:
            self.due_s = now_s
        self.due_s += self._period_s
