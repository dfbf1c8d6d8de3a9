"""The run loop, which every command and `analyze` share."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from streamopn.model.records import Record, Status
from streamopn.model.stream import Block, StreamEnd
from streamopn.runtime.details import LiveDetails
from streamopn.runtime.job import Job
from streamopn.runtime.monitor import Monitor
from streamopn.runtime.signals import abandonable
from streamopn.runtime.store import Store
from streamopn.runtime.warm_up import warm_up
from streamopn.sinks.base import Sink
from streamopn.sources.catalog import open_source

# In seconds: between flushes, between one stream's status records, and how long a finished run that is
# started again listens for a sender that still waits to be released.
_FLUSH, _STATUS, _AFTERWORD = 0.1, 0.5, 3.0
_STATUSES_A_SECOND = 500


def run(job: Job, sinks: Sequence[Sink] = (), stop: threading.Event | None = None) -> None:
    """Run a job until its source ends or `stop` is set."""
    for _ in steps(job, sinks, stop):
        pass


def steps(
    job: Job, sinks: Sequence[Sink] = (), stop: threading.Event | None = None
) -> Iterator[list[Record]]:
    """Run a job, yielding each batch of records once the job's outputs and `sinks` have it."""
    with ExitStack() as stack:
        store = Store(job, stack)
        network = [stack.enter_context(sink) for sink in network_sinks(job)]
        with abandonable():
            if job.is_live:
                warm_up(job.settings)
            source = stack.enter_context(open_source(job.source, job.options, eeg_only=True))
        monitor = Monitor(source, job)
        store.attach(monitor)
        # Those who wait on the network get a frame before the disk does.
        yield from _Loop(monitor, store, [*network, store, *sinks]).run(stop or threading.Event())


class _Loop:
    def __init__(self, monitor: Monitor, store: Store, sinks: list[Sink]) -> None:
        self._monitor, self._store, self._sinks = monitor, store, sinks
        self._details = LiveDetails(sinks)
        self._flush_at = self._status_at = 0.0

    def run(self, stop: threading.Event) -> Iterator[list[Record]]:
        monitor, store, sessions = self._monitor, self._store, self._monitor.sessions
        give_up = time.monotonic() + _AFTERWORD if sessions and self._all_ended() else math.inf
        if sessions:
            yield self._greet(finished=give_up < math.inf)
        for event in monitor.events():
            records = monitor.take(event)
            store.record(event)
            if records:
                yield self._deliver(self._details.added(records, sessions))
            if isinstance(event, Block):
                give_up = math.inf
            elif isinstance(event, StreamEnd) and self._all_ended():
                # The source releases its sender next, so what it sent has to be safe by then.
                store.checkpoint()
            if (now := time.monotonic()) >= self._flush_at:
                yield self._flush(now)
            if stop.is_set() or now > give_up:
                break
        # Before the end records, so that a run that was only stopped carries on without them.
        store.checkpoint()
        early = stop.is_set() and not monitor.source.live and not self._all_ended()
        notices = [Status("", "notice", "stopped before the end, so the results cover only a part")] * early
        yield self._deliver([*monitor.stop(), *notices])

    def _all_ended(self) -> bool:
        return all(session.ended for session in reversed(self._monitor.sessions.values()))

    def _greet(self, finished: bool) -> list[Record]:
        """After a resume, tell the headers again to all but the files, which have them."""
        words = (
            "the checkpoint says that this run has finished" if finished else "resuming from the checkpoint"
        )
        records: list[Record] = [*self._monitor.headers(), Status("", "notice", words)]
        for sink in self._sinks:
            if sink is not self._store:
                sink.write(records)
        return records

    def _deliver(self, records: list[Record]) -> list[Record]:
        for sink in self._sinks:
            sink.write(records)
        return records

    def _flush(self, now: float) -> list[Record]:
        statuses: list[Record] = []
        if now >= self._status_at:
            self._status_at = now + max(_STATUS, len(self._monitor.sessions) / _STATUSES_A_SECOND)
            statuses = self._deliver(self._monitor.statuses())
        for sink in self._sinks:
            sink.flush()
        self._flush_at = now + _FLUSH
        return statuses


def network_sinks(job: Job) -> Iterator[Sink]:
    outputs = job.outputs
    if outputs.publish:
        from streamopn.sinks.feed import Feed

        yield Feed(outputs.publish, job.options)
    if outputs.webhook:
        from streamopn.sinks.webhook import Webhook

        yield Webhook(outputs.webhook)
    if outputs.metrics:
        from streamopn.sinks.prometheus import Prometheus

        yield Prometheus(outputs.metrics, insecure=job.options.insecure)
    if outputs.lsl_outlet:
        from streamopn.sinks.lsl import MetricsOutlet

        yield MetricsOutlet(outputs.lsl_outlet)
