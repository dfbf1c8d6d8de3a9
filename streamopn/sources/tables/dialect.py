"""How a text table of numbers is written: its separator, its columns and its decimal marks."""

from collections import Counter
from dataclasses import dataclass

from streamopn.model.errors import SourceError
from streamopn.sources.tables.cells import (
    BLANKS,
    NO_SEPARATOR,
    ambiguous_number,
    decimal_mark,
    decimals,
    is_comment,
    join_quoted,
    may_be_thousands,
    sort_of,
    split,
)
from streamopn.sources.tables.header import find_heading, mismatches
from streamopn.sources.tables.table import Heading, no_rows

_CELLS_JUDGED = 4000


@dataclass
class Dialect:
    separator: str
    heading: Heading
    # How many lines come before the first row of data.
    skip: int
    # Per column: what `sort_of` says of most cells; and the decimal mark, if it is known.
    sorts: list[str]
    marks: list[str | None]
    # The fewest cells in a whole row, and the fewest `decimals` in a whole last cell.
    least_cells: int
    least_decimals: int


def sniff(name: str, lines: list[str], decimal: str | None) -> Dialect:
    """The dialect of a table that starts with `lines`. `decimal` is the decimal mark, if the user gave it.

    >>> found = sniff("plant", ["Line 3", "time;flow", "0,0;1,5", "0,5;1,25"], None)
    >>> found.separator, found.heading.names, found.skip, found.marks
    (';', ['time', 'flow'], 2, [',', ','])
    """
    lines = join_quoted(lines)
    filled = [n for n, line in enumerate(lines) if line.strip(' \t,;|"') and not is_comment(line)]
    separator = _separator(name, [lines[n] for n in filled], decimal)
    rows = {n: split(lines[n], separator) for n in filled}
    body = _body(list(rows.values()))
    if not body:
        raise no_rows(name)
    width = len(body[0])
    sorts = [_usual_sort(column) for column in zip(*body, strict=True)]
    first = next((n for n, row in rows.items() if _is_data(row, sorts)), filled[0])
    if _is_numbered(rows[first], body) and not any(len(rows[n]) == width for n in filled if n < first):
        first += 1
        heading, skip = Heading([""] * width, [""] * width, lines[: first - 1]), first
    else:
        heading, skip = find_heading(name, lines[:first], separator, sorts, body)
    sorts += ["missing"] * (len(heading.names) - width)
    columns = list(zip(*(row for n, row in rows.items() if n >= skip and len(row) == width), strict=True))
    always = [n for n, cells in enumerate(columns) if sorts[n] == "number" and all(map(str.strip, cells))]
    # The very last cell may be the one that was cut.
    ends = [
        cell for cells in columns[len(sorts) - 1 :] for cell in cells[-200:-1] if sort_of(cell) == "number"
    ]
    return Dialect(
        separator,
        heading,
        skip,
        sorts,
        [decimal] * len(sorts) if decimal else _marks(name, columns, sorts, separator),
        always[-1] + 1 if always else 1,
        min(map(decimals, ends)) if len(ends) >= 4 else 0,
    )


def _body(rows: list[list[str]]) -> list[list[str]]:
    """The last rows of the commonest width, among those that hold a number."""
    recent = rows[-min(max(_CELLS_JUDGED // max(len(rows[-1]), 1), 8), 64) :] if rows else []
    recent = [row for row in recent if "number" in map(sort_of, row)]
    widths = Counter(map(len, recent))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return [row for row in recent if len(row) == width]


def _separator(name: str, lines: list[str], decimal: str | None) -> str:
    """The first separator that makes a table of numbers. Commas and blanks, which cells hold, go last."""
    recent, shares_of_text = lines[-16:], {}
    for separator in ("\t", ";", "|", ",", BLANKS):
        body = _body([split(line, separator) for line in recent])
        if len(body) > len(recent) // 4 and len(body[0]) > 1:
            if separator not in (",", BLANKS):
                return separator
            shares_of_text[separator] = list(map(sort_of, body[-1])).count("text") / len(body[-1])
    if not shares_of_text:
        return NO_SEPARATOR
    if min(shares_of_text, key=shares_of_text.__getitem__) == BLANKS or (
        decimal == "," and BLANKS in shares_of_text
    ):
        return BLANKS
    # Lines such as 12,5 are two whole numbers, or one with a decimal comma.
    numbers = [line for line in lines if "." not in line and sort_of(line) == "number"]
    titles = [line for line in lines if sort_of(line) != "number"]
    if 2 * len(numbers) <= len(lines) or any("," in line for line in titles) or decimal == ".":
        return ","
    if decimal is None and not titles:
        raise SourceError(f"{name}: {numbers[0]!r} may be one number or two: give --decimal comma or point")
    return NO_SEPARATOR


def _usual_sort(cells: tuple[str, ...]) -> str:
    sorts = Counter(map(sort_of, cells))
    del sorts["missing"]
    # Faulty cells are reported one by one, unless they are nearly all of the column.
    weights = {"number": sorts["number"], "date": sorts["date"], "text": sorts["text"] / 3}
    return max(weights, key=weights.__getitem__) if sorts else "missing"


def _is_data(row: list[str], sorts: list[str]) -> bool:
    return len(row) == len(sorts) and not mismatches(row, sorts) and "number" in map(sort_of, row)


def _is_numbered(row: list[str], body: list[list[str]]) -> bool:
    """Whether `row` only numbers the columns of fractions below it, as pandas does if they have no names."""
    cells = [cell.strip() for cell in row[not row[0].strip() :]]
    counts = any(cells == [str(n) for n in range(start, start + len(cells))] for start in (0, 1))
    return counts and len(cells) > 1 and all(decimals(each[-1]) for each in body[1:]) and row != body[-1]


def _marks(name: str, columns: list[tuple[str, ...]], sorts: list[str], separator: str) -> list[str | None]:
    numbers = {n: cells for n, cells in enumerate(columns) if sorts[n] == "number"}
    own = {n: decimal_mark(cells) for n, cells in numbers.items()}
    votes = Counter(mark for mark in own.values() if mark)
    usual = votes.most_common(1)[0][0] if votes else None
    if usual is None and separator == ";":
        # 1.234 among whole numbers such as 987, in a table from a land of decimal commas.
        for cells in numbers.values():
            doubtful = [cell for cell in cells if may_be_thousands(cell)]
            if doubtful and any(cell.strip().lstrip("-0").isdecimal() for cell in cells):
                raise ambiguous_number(name, doubtful[0])
    return [own.get(n) or usual for n in range(len(sorts))]
