"""What `streamopn info` finds out about a source."""

import textwrap
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from streamopn.model.records import Status
from streamopn.model.source_options import SourceOptions
from streamopn.model.stream import Block, Rejected, StreamEnd, StreamInfo
from streamopn.model.text import clock_time, listing, printable
from streamopn.sources.catalog import open_source
from streamopn.sources.selected import narrow
from streamopn.sources.stored import UnknownRateError

# How long to go on listening to a live source after its first stream, in case there are more; in seconds.
_LISTEN = 1.0
_MOST_LISTED = 1000


class Findings(Struct, kw_only=True):
    """One stream. What is unknown is None."""

    name: str
    channels: tuple[str, ...]
    rate: float | None
    # Samples that are there, and seconds that they and the gaps between them last.
    samples: int | None
    duration: float | None = None
    start_time: float | None = None
    kinds: tuple[str, ...]
    units: tuple[str, ...]
    set_aside: dict[str, str]
    left_out_by_run: list[str]
    lost: int = 0
    # The first ones, each with its `sample` and `count`. A count of 0 is a break of unknown length.
    gaps: list[dict[str, int]] = []
    markers: int = 0
    marker_labels: Counter[str]
    rejected: int = 0
    notes: list[str]


def report(
    source: str, options: SourceOptions, say: Callable[[str], None], *, as_json: bool
) -> Iterator[str]:
    """The lines that `info` prints."""
    if source.lower() == "lsl://":
        yield from _lsl_listing(as_json)
        return
    for findings in inspect(source, options, say):
        yield from (
            [msgspec.json.encode(msgspec.to_builtins(findings)).decode()]
            if as_json
            else map(printable, _lines(findings))
        )


def inspect(location: str, options: SourceOptions, say: Callable[[str], None]) -> list[Findings]:
    """Read a file to its end, or listen briefly to a live source."""
    try:
        return _scan(location, options, say)
    except UnknownRateError as error:
        findings = _describe(narrow(error.info, options.channels, False)[0], options)
        findings.rate = findings.duration = None
        findings.notes.append(f"{error}.")
        return [findings]


def _describe(info: StreamInfo, options: SourceOptions) -> Findings:
    kept = narrow(info, (), eeg_only=not options.channels)[0].channels
    return Findings(
        name=info.name,
        channels=info.channels,
        rate=info.rate,
        samples=info.samples,
        duration=info.samples and info.samples / info.rate,
        kinds=info.kinds,
        units=info.units,
        set_aside=info.set_aside,
        left_out_by_run=[name for name in info.channels if name not in kept],
        marker_labels=Counter(),
        notes=list(info.notes),
    )


def _scan(location: str, options: SourceOptions, say: Callable[[str], None]) -> list[Findings]:
    streams: dict[str, Findings] = {}
    stops: dict[str, int] = {}
    deadline = float("inf")
    with open_source(location, options) as source:
        for event in source.events({}):
            if isinstance(event, StreamInfo):
                streams[event.name], stops[event.name] = _describe(event, options), 0
                # A simulator has no faults to find, and perhaps no end.
                if location.lower().startswith("sim://"):
                    break
                deadline = min(deadline, time.monotonic() + _LISTEN) if source.live else deadline
            elif isinstance(event, Block):
                # What a live sender sent before we joined is no gap.
                stop = stops[event.stream] or (event.start if source.live else 0)
                _count(streams[event.stream], event, stop)
                stops[event.stream] = event.stop
            elif isinstance(event, StreamEnd) and event.stream in streams:
                findings = streams[event.stream]
                findings.lost += event.stop - stops[event.stream]
                findings.samples, findings.duration = (
                    event.stop - findings.lost,
                    event.stop / (findings.rate or 1),
                )
            elif isinstance(event, Rejected) and event.stream in streams:
                streams[event.stream].rejected += event.count
                _note(streams[event.stream], event.reason)
            elif isinstance(event, Status) and event.state == "notice" and event.stream in streams:
                _note(streams[event.stream], event.message)
            elif isinstance(event, Rejected):
                say(event.reason)
            elif isinstance(event, Status) and event.message:
                say(event.message)
            # A pipe that keeps delivering is read to its end.
            if time.monotonic() > deadline and (event is None or location != "-"):
                break
    return list(streams.values())


def _count(findings: Findings, block: Block, stop: int) -> None:
    if findings.start_time is None and block.times is not None:
        findings.start_time = float(block.times[0])
    findings.lost += block.start - stop
    if (block.start > stop or block.broken) and len(findings.gaps) < _MOST_LISTED:
        findings.gaps.append({"sample": stop, "count": block.start - stop})
    findings.markers += len(block.markers)
    for marker in block.markers:
        if marker.label in findings.marker_labels or len(findings.marker_labels) < _MOST_LISTED:
            findings.marker_labels[marker.label] += 1


def _note(findings: Findings, text: str) -> None:
    if text not in findings.notes and len(findings.notes) < 25:
        findings.notes.append(text)


def _lines(found: Findings) -> Iterator[str]:
    rate = "an unknown rate" if found.rate is None else f"{found.rate:.6g} Hz"
    yield f"{found.name}: {len(found.channels)} channel{'s' * (len(found.channels) > 1)} at {rate}"
    rows: list[tuple[str, str]] = []
    if found.samples is not None:
        length = f"{found.samples:,} samples" + (f", {found.duration:,.1f} s" if found.duration else "")
        rows.append(
            ("length", length + (f", from {clock_time(found.start_time)}" if found.start_time else ""))
        )
    blank = [""] * len(found.channels)
    sorts = (
        " in ".join(filter(None, pair))
        for pair in zip(found.kinds or blank, found.units or blank, strict=True)
    )
    rows += [
        ("channels", (f"{sort}: " if sort else "") + ", ".join(names))
        for sort, names in _grouped(found.channels, sorts)
    ]
    rows += [
        ("set aside", f"{', '.join(names)}: {why}")
        for why, names in _grouped(found.set_aside, found.set_aside.values())
    ]
    if found.left_out_by_run:
        rows.append(
            ("not EEG", f"`run` leaves out {', '.join(found.left_out_by_run)}; --channels '*' keeps all")
        )
    if found.gaps or found.lost:
        gaps = [
            f"{gap['count']:,} at sample {gap['sample']:,}"
            if gap["count"]
            else f"a break at sample {gap['sample']:,}"
            for gap in found.gaps
        ]
        rows.append(("gaps", f"{found.lost:,} samples lost: {listing(gaps)}"))
    if found.markers:
        labels = [f"{label[:40]} ×{count}" for label, count in found.marker_labels.most_common()]
        rows.append(("markers", f"{found.markers:,}: {listing(labels, 8)}"))
    rows += [("note", note) for note in found.notes]
    for n, (title, text) in enumerate(rows):
        title = "" if n and rows[n - 1][0] == title else title
        yield from textwrap.wrap(
            text, 100, initial_indent=f"  {title:<11}", subsequent_indent=" " * 13, break_on_hyphens=False
        )


def _grouped(items: Any, keys: Any) -> Iterator[tuple[str, list[str]]]:
    groups: dict[str, list[str]] = {}
    for item, key in zip(items, keys, strict=True):
        groups.setdefault(key, []).append(item)
    yield from groups.items()


def _lsl_listing(as_json: bool) -> Iterator[str]:
    from streamopn.sources.lsl import list_streams

    streams = list_streams()
    if as_json:
        yield msgspec.json.encode(streams).decode()
        return
    if not streams:
        yield "No LSL stream answered. Start the sender, or check the network and its firewalls."
    for each in streams:
        rate = f"{each['rate']:g} Hz" if each["rate"] else "no fixed rate"
        yield printable(
            f"lsl://{each['name']}: {each['type']}, {each['channels']} channels at {rate}, on {each['host']}"
        )
