"""The run loop from Python."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from streamopn.model.errors import InputError
from streamopn.model.records import Frame, Record, Status
from streamopn.model.results import Results
from streamopn.model.source_options import SourceOptions
from streamopn.runtime.job import Job, with_config
from streamopn.runtime.loop import steps
from streamopn.runtime.store import Store
from streamopn.sinks.base import Sink
from streamopn.sinks.notices import Notices
from streamopn.sources.described import Choice
from streamopn.sources.results import is_results, read_records

_log = logging.getLogger("streamopn")


class Analysis(Results):
    """Results that can also be saved and drawn."""

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a results file: .jsonl, .csv or .parquet."""
        with ExitStack() as stack:
            Store(Job.of(self, {"out": path, "overwrite": overwrite}), stack).write(self.records)

    def plot(self) -> Any:
        """Show the dashboard's panels in a notebook."""
        from streamopn.view.report import plot

        return plot(self.records)

    def report(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the panels as one self-contained HTML file."""
        from streamopn.view.report import write_report

        write_report(self.records, Path(path), overwrite=overwrite)


def analyze(source: Any, **options: Any) -> Analysis:
    """Analyse a path, URL, array, DataFrame or mne Raw to its end. Keywords are the flags of `streamopn run`.

    >>> results = analyze("sim://rossler3?kappa=0.08&seconds=500&seed=1")
    >>> results.h_t[-1].round(2), results.frames[-1].sync[0].clusters[0].channels
    (array([2.58]), ['x1', 'x2', 'x3'])
    """
    job = _job(source, options, spread_details=True)
    records: list[Record] = []
    try:
        for record in _records(job):
            records.append(record)
    except KeyboardInterrupt:
        # Interrupting is how a live stream is ended, and its samples cannot be had again.
        if not (job.is_live and records):
            raise
    return Analysis(records)


def watch(source: Any, **options: Any) -> Iterator[Frame]:
    """Like `analyze`, but yield each frame as soon as it is complete, and keep none."""
    return (record for record in _records(_job(source, options)) if isinstance(record, Frame))


def load(path: str | os.PathLike[str], *, stream: str | None = None) -> Analysis:
    """Read a results file back. One that holds several streams needs the name of one."""
    return Analysis(record for record in read_records(Path(path)) if stream in (None, record.stream))


def records_of(source: str, options: Mapping[str, Any], sinks: Sequence[Sink] = ()) -> Iterator[Record]:
    """The records in a results file, or else those from analysing a recording, with details for displays."""
    if "://" in source or not is_results(Path(source)):
        return _records(Job.of(source, options, spread_details=True), sinks)
    if given := [name for name, value in options.items() if value is not None and name != "stream"]:
        raise InputError(
            f"{source} holds finished results, so --{given[0]} cannot apply: give the recording instead"
        )
    choice = Choice(SourceOptions.among(options))
    return (record for record in read_records(Path(source)) if choice.wants(record.stream))


def _job(source: Any, options: dict[str, Any], **fields: Any) -> Job:
    if isinstance(options.get("baseline"), Results):
        fields["earlier"] = options.pop("baseline").records
    config = options.pop("config", None)
    return Job.of(source, with_config(options, config), **fields)


def _records(job: Job, sinks: Sequence[Sink] = ()) -> Iterator[Record]:
    for records in steps(job, [*sinks, Notices(_log.info, alerts=False)]):
        yield from (record for record in records if not isinstance(record, Status))
