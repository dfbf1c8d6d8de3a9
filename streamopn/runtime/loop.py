"""The run loop, which every command and `analyze` share."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from streamopn.model.records import Frame, Record, Status
from streamopn.model.stream import Block, StreamEnd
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
        sinks = [*sinks, *(stack.enter_context(sink) for sink in network_sinks(job))]
        with abandonable():
            if job.is_live:
                warm_up(job.settings)
            source = stack.enter_context(open_source(job.source, job.options, eeg_only=True))
        monitor = Monitor(source, job)
        store.attach(monitor)
        for records in _batches(monitor, store, sinks, stop or threading.Event()):
            for sink in sinks:
                sink.write(records)
            yield records


def _batches(
    monitor: Monitor, store: Store, sinks: list[Sink], stop: threading.Event
) -> Iterator[list[Record]]:
    sessions = monitor.sessions
    give_up = time.monotonic() + _AFTERWORD if sessions and all(s.ended for s in sessions.values()) else None
    if sessions:
        words = (
            "the checkpoint says that this run has finished" if give_up else "resuming from the checkpoint"
        )
        yield [*monitor.headers(), Status("", "notice", words)]
    flush_at = status_at = 0.0
    for event in monitor.events():
        records = monitor.take(event)
        store.write(event, records)
        if records:
            yield _with_detail(records, monitor, sinks)
        if isinstance(event, StreamEnd) and all(session.ended for session in reversed(sessions.values())):
            # The source releases its sender next, so what it sent has to be safe by then.
            store.checkpoint()
        elif isinstance(event, Block):
            give_up = None
        if (now := time.monotonic()) >= flush_at:
            if now >= status_at:
                yield monitor.statuses()
                status_at = now + max(_STATUS, len(sessions) / _STATUSES_A_SECOND)
            store.flush()
            for sink in sinks:
                sink.flush()
            flush_at = now + _FLUSH
        if stop.is_set() or (give_up and now > give_up):
            break
    # Before the end records, so that a run that was only stopped carries on without them.
    store.checkpoint()
    records = monitor.stop()
    store.write(None, records)
    yield records


def _with_detail(records: list[Record], monitor: Monitor, sinks: list[Sink]) -> list[Record]:
    frame = next((record for record in reversed(records) if isinstance(record, Frame)), None)
    if frame and any([sink.wants_detail(frame.stream) for sink in sinks]):  # noqa: C419 (each sink is asked)
        engine = monitor.sessions[frame.stream].engine
        if engine and engine.sample >= frame.sample and not monitor.sessions[frame.stream].ended:
            return [*records, engine.detail()]
    return records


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
