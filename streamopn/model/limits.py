"""Stated limits, each checked before anything is allocated."""

from streamopn.model.errors import InputError

MAX_CHANNELS = 8192
MAX_STREAMS = 10_000
MAX_MESSAGE_BYTES = 64 * 2**20
MAX_WINDOW_BYTES = 4 * 2**30
MAX_MATRIX_VALUES = 20_000_000
MAX_NETWORK_PATTERNS = 5040
MAX_ORDER = 9
MAX_SAMPLE = 2**53
# Past this size squares overflow, so a value counts as missing.
MAX_VALUE = 1e150


def check_memory(size: float, what: str) -> None:
    """Refuse `what` if its `size` bytes pass the limit on window memory."""
    if size > MAX_WINDOW_BYTES:
        raise InputError(
            f"{what} would need {size / 2**30:,.1f} GiB, over the limit of {MAX_WINDOW_BYTES // 2**30} GiB: "
            "use a shorter window or fewer channels"
        )
