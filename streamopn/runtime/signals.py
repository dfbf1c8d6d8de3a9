"""Ending a loop at a clean point."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Set while the main thread does something long that leaves nothing to flush.
_abandonable = threading.local()


class _Abandoned(KeyboardInterrupt):
    pass


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """An event that Ctrl-C or SIGTERM sets. A second signal interrupts at once."""
    stop = threading.Event()

    def request_stop(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        if getattr(_abandonable, "now", False):
            raise _Abandoned

    earlier = {number: signal.signal(number, request_stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with suppress(_Abandoned):
            yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def abandonable() -> Iterator[None]:
    """Inside this, the first signal already leaves the block of `stop_on_signal`."""
    _abandonable.now = True
    try:
        yield
    finally:
        _abandonable.now = False
