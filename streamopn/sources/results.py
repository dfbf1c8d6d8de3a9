"""Reading results files back as records."""

import csv
import heapq
import math
from collections.abc import Iterator
from pathlib import Path

from streamopn.model.errors import SourceError
from streamopn.model.records import End, Frame, Header, Record, decode
from streamopn.model.table import Table, events_path, table_path
from streamopn.model.text import cell


def is_results(path: Path) -> bool:
    """Whether a file holds results, rather than samples."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b'{"type":"header"' or events_path(path).exists()


def read_records(path: Path) -> Iterator[Record]:
    """Every record, each stream's in the order written. A last line that a crash cut short is left out."""
    is_table = path.suffix.lower() in (".csv", ".parquet")
    if is_table and path.exists() and not events_path(path).exists():
        raise SourceError(f"{path} cannot be read as results without {events_path(path).name} beside it")
    try:
        yield from _from_tables(path) if is_table else _from_lines(path)
    except OSError as error:
        raise SourceError(f"cannot read {error.filename or path}: {error.strerror or error}") from None
    except (ValueError, csv.Error) as error:
        raise SourceError(f"{path} has changed since streamopn wrote it: {error}") from None


def _from_lines(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield decode(line)
            except SourceError as error:
                if line.endswith(b"\n") or number == 1:
                    raise SourceError(f"{path}, line {number}: {error}") from None


def _from_tables(path: Path) -> Iterator[Record]:
    runs: list[list[Record]] = []
    latest: dict[str, list[Record]] = {}
    for record in _from_lines(events_path(path)):
        if isinstance(record, Header):
            runs.append([])
            latest[record.stream] = runs[-1]
        latest[record.stream].append(record)
    layouts: list[list[str]] = []
    seen: list[tuple[str, int]] = []
    for header, *events in runs:
        assert isinstance(header, Header)
        table = Table(header)
        if table.columns not in layouts:
            layouts.append(table.columns)
        key = header.stream, layouts.index(table.columns)
        yield header
        frames = _frames(table_path(path, key[1]), table, seen.count(key))
        yield from heapq.merge(frames, events, key=lambda r: math.inf if isinstance(r, End) else r.sample)  # type: ignore[union-attr]
        seen.append(key)


def _frames(path: Path, table: Table, skipped: int) -> Iterator[Frame]:
    """One stream's frames, after `skipped` earlier streams of its name, whose clocks each began anew."""
    count, last = len(table.number_columns), 0
    stream = table.header.stream
    for row in _csv_rows(path, table.columns) if path.suffix.lower() == ".csv" else _parquet_rows(path):
        if row[count] in (stream, cell(stream)):
            skipped, last = skipped - (int(row[0]) <= last), int(row[0])
            if skipped == 0:
                yield table.frame(
                    [math.nan if v in ("", None) else float(v) for v in row[:count]], row[count:]
                )


def _csv_rows(path: Path, columns: list[str]) -> Iterator[list]:
    csv.field_size_limit(2**30)
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(line for line in file if line.endswith("\n"))
        if next(rows, None) != columns:
            raise ValueError("its columns are different")
        yield from (row for row in rows if len(row) == len(columns))


def _parquet_rows(path: Path) -> Iterator[tuple]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(1024):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
