"""A run as the command line shows it."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from streamopn.model.socket_options import Access
from streamopn.runtime.job import Job
from streamopn.runtime.loop import run
from streamopn.runtime.warm_up import announce_compiling
from streamopn.sinks.base import Sink
from streamopn.sinks.notices import Notices
from streamopn.sinks.results import StandardOutput

Say = Callable[[str], None]
_LARGE = 5e8


def run_in_console(
    job: Job, say: Say, stop: threading.Event, others: Sequence[Sink], *, pipe: bool = True
) -> None:
    """A terminal gets the live view. A pipe gets JSON Lines, unless the results go to a file."""
    announce_compiling(say)
    if os.path.isfile(job.location) and (size := Path(job.location).stat().st_size) > _LARGE:
        say(f"opening {size / 1e9:.1f} GB; a table is read through once first, for its length and rate")
    with ExitStack() as stack:
        sinks = [Notices(say, alerts=not sys.stdout.isatty()), *others]
        if sys.stdout.isatty():
            from streamopn.view.terminal import TerminalView

            sinks.append(stack.enter_context(TerminalView()))
        else:
            if pipe and not job.outputs.out:
                sinks.append(StandardOutput())
            if sys.stderr.isatty() and not job.is_live:
                from streamopn.view.progress import ProgressView

                sinks.append(stack.enter_context(ProgressView()))
        run(job, sinks, stop)


@contextmanager
def dashboard_sinks(wanted: bool, say: Say, stop: threading.Event) -> Iterator[list[Sink]]:
    """What feeds a dashboard of the run's own. For someone at a terminal, the page outlasts the run."""
    if not wanted:
        yield []
        return
    from streamopn.runtime.dashboard import dashboard_process
    from streamopn.sinks.feed import Feed

    # A feed of its own, so that the keys that guard --publish need not admit the dashboard.
    with Feed("tcp://127.0.0.1:*") as feed, dashboard_process(feed.url, Access()) as address:
        say(f"dashboard: {address}")
        yield [feed]
        if sys.stderr.isatty() and not stop.is_set():
            say(f"finished; the dashboard stays at {address} until Ctrl-C")
            while not stop.wait(0.1):
                feed.flush()
