"""Timing shared by the benchmark suites. A suite is a module whose `rows(quick)` yields `Row`s."""

import time
from dataclasses import dataclass


@dataclass
class Row:
    """Seconds for the same work, ours and (if there is one) a peer's, and the ratio to reach."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None
    remark: str = ""


def best(call, seconds=0.5):
    """The shortest time of `call`, after a warm-up, over at least three runs and about `seconds`."""
    call()
    times, deadline = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < deadline:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)
