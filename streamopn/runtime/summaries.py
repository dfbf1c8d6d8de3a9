"""Summary rows for any number of streams."""

from collections.abc import Iterable
from typing import Any

from streamopn.model.records import Header, Record
from streamopn.model.summary import Summary


def summary_rows(records: Iterable[Record], *, by_channel: bool = False) -> list[dict[str, Any]]:
    """A row for each stream and condition."""
    summaries, current = [], {}
    for record in records:
        if isinstance(record, Header):
            current[record.stream] = Summary(record, by_channel=by_channel)
            summaries.append(current[record.stream])
        elif record.stream in current:
            current[record.stream].take(record)
    return [
        {"stream": summary.header.stream, "condition": condition} | values
        for summary in summaries
        for condition, values in summary.medians().items()
    ]
