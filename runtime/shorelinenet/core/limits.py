"""Limits on size and time that several layers keep to."""

from shorelinenet.core.errors import ShorelineError

SILENCE_S = 0.4  # a camera that sends nothing for this long has stopped; one at 3 fps has not
NOTICE_EVERY_S = 1.0


MAX_SIDE_PX = 16384
MAX_PIXELS = 64_000_000


def check_frame_size(width: int, height: int, what: object) -> None:
    if max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
        raise ShorelineError(
            f"{what} is {width}x{height}, beyond the limit of {MAX_PIXELS // 10**6} megapixels "
            f"and {MAX_SIDE_PX} pixels a side: shrink it"
        )
