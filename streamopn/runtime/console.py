"""A run as the command line shows it."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from streamopn.model.socket_options import Access
from streamopn.runtime.job import Job
from streamopn.runtime.loop import run
from streamopn.runtime.warm_up import announce_compiling
from streamopn.sinks.base import Sink
from streamopn.sinks.notices import Notices
from streamopn.sinks.results import StandardOutput


def run_in_console(
    job: Job,
    say: Callable[[str], None],
    stop: threading.Event,
    *,
    dashboard: bool = False,
    instead_of_pipe: Sequence[Sink] = (),
) -> None:
    """A terminal gets the live view. A pipe gets JSON Lines, unless the records have somewhere else to go."""
    announce_compiling(say)
    with ExitStack() as stack:
        sinks = [Notices(say, alerts=not sys.stdout.isatty()), *instead_of_pipe]
        if sys.stdout.isatty():
            from streamopn.view.terminal import TerminalView

            sinks.append(stack.enter_context(TerminalView()))
        else:
            if not (job.outputs.out or instead_of_pipe):
                sinks.append(StandardOutput())
            if sys.stderr.isatty() and not job.is_live:
                from streamopn.view.progress import ProgressView

                sinks.append(stack.enter_context(ProgressView()))
        if dashboard:
            from streamopn.runtime.dashboard import dashboard_process
            from streamopn.sinks.feed import Feed

            # A feed of its own, so that the keys that guard --publish need not admit the dashboard.
            feed = stack.enter_context(Feed("tcp://127.0.0.1:*", Access()))
            say(f"dashboard: {stack.enter_context(dashboard_process(feed.url, Access()))}")
            sinks.append(feed)
        run(job, sinks, stop)
