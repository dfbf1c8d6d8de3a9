"""How a text table of numbers is written: its separator, its header and its decimal marks."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from streamopn.model.errors import SourceError
from streamopn.sources.tables.cells import ambiguous_number, decimal_mark, may_be_thousands, sort_of
from streamopn.sources.tables.table import Heading

COMMENTS = ("#", "%", "//")
# Runs of blanks; and, for a table of one column, a separator that never occurs.
BLANKS, NO_SEPARATOR = " ", "\x1f"
_UNIT = re.compile(r"[\[(].*[\])]|[mµμunkMGh]?(s|V|A|g|Hz|Pa|W|m|N|T|bar)|°.|deg.?|%|-|sec|rpm|\w+/\w+.?|")
_CELLS_JUDGED = 20_000


@dataclass
class Dialect:
    separator: str
    heading: Heading
    # How many lines come before the first row of data.
    skip: int
    # Per column: "number", "date" or "text"; and the decimal mark, if it is known.
    sorts: list[str]
    marks: list[str | None]
    # The fewest cells in a whole row, and the fewest characters after the mark in a whole last cell.
    least_cells: int
    least_decimals: int

    def split(self, line: str) -> list[str]:
        return split(line, self.separator)


def split(line: str, separator: str) -> list[str]:
    if '"' in line and len(line) < csv.field_size_limit():
        line = line.replace("\t", " ").strip() if separator == BLANKS else line
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(None if separator == BLANKS else separator)


def is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith(COMMENTS) and not line.lstrip(' "').startswith("#N/A")


def decimals(cell: str) -> int:
    """How many characters there are from a number's decimal mark on."""
    return len(cell.strip().lstrip("+-0123456789"))


def sniff(name: str, lines: list[str], decimal: str | None) -> Dialect:
    """The dialect of a table that starts with `lines`. `decimal` is the decimal mark, if the user gave it."""
    lines = _join_quoted(lines)
    filled = [n for n, line in enumerate(lines) if line.strip(' \t,;|"') and not is_comment(line)]
    separator = _separator(name, [lines[n] for n in filled], decimal)
    rows = {n: split(lines[n], separator) for n in filled}
    body = _body(list(rows.values()))
    if not body:
        raise SourceError(f"{name} has no rows of numbers: give a table with a row for each sample")
    width = len(body[0])
    sorts = [_usual_sort(column) for column in zip(*body, strict=True)]
    first = next((n for n, row in rows.items() if _is_data(row, sorts)), filled[0])
    if _is_numbered(rows[first], body) and not any(len(rows[n]) == width for n in filled if n < first):
        rows[first], first = [""] * width, first + 1
    heading, skip = _heading(name, lines[:first], separator, sorts, body)
    sorts += ["missing"] * (len(heading.names) - width)
    data = [row for n, row in rows.items() if n >= skip and len(row) == width]
    columns = list(zip(*data, strict=True))
    always = [n for n, cells in enumerate(columns) if sorts[n] == "number" and all(map(str.strip, cells))]
    last = [cell for cell in columns[-1][:-1] if sort_of(cell) == "number"] if width == len(sorts) else []
    return Dialect(
        separator,
        heading,
        skip,
        sorts,
        [decimal] * len(sorts) if decimal else _marks(name, columns, sorts, separator),
        always[-1] + 1 if always else 1,
        min(map(decimals, last)) if len(last) >= 4 else 0,
    )


def _join_quoted(lines: list[str]) -> list[str]:
    """Mend a header with a line break inside a quoted name, keeping the count of lines."""
    lines = list(lines)
    for n in range(len(lines) - 1):
        if lines[n].count('"') % 2 and '"' in lines[n + 1] and not is_comment(lines[n]):
            lines[n : n + 2] = "", f"{lines[n]} {lines[n + 1]}"
    return lines


def _body(rows: list[list[str]]) -> list[list[str]]:
    """The last rows of the commonest width, among those that hold a number."""
    recent = rows[-max(min(_CELLS_JUDGED // max(len(rows[-1]), 1), 200), 4) :] if rows else []
    recent = [row for row in recent if any(sort_of(cell) == "number" for cell in row)]
    widths = Counter(map(len, recent))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return [row for row in recent if len(row) == width]


def _separator(name: str, lines: list[str], decimal: str | None) -> str:
    recent, texts = lines[-16:], {}
    for separator in ("\t", ";", "|", ",", BLANKS):
        body = _body([split(line, separator) for line in recent])
        if (
            body
            and len(body[0]) > 1
            and 3 * len(body) >= min(len(recent), 3 * len(body) * (len(recent) < 8) or 16)
        ):
            cells = [cell for row in body for cell in row]
            texts[separator] = sum(sort_of(cell) == "text" for cell in cells) / len(cells)
    if not texts:
        return NO_SEPARATOR
    if (best := next(iter(texts))) != ",":
        return best
    if texts.get(BLANKS, 1) < texts[","] or (decimal == "," and BLANKS in texts):
        return BLANKS
    numbers = [line for line in lines if sort_of(line) == "number"]
    titles = [line for line in lines if sort_of(line) != "number"]
    if (
        len(titles) < len(numbers)
        and not any("," in line for line in titles)
        and not any("." in n for n in numbers)
    ):
        # Lines such as 12,5 are two whole numbers, or one with a decimal comma.
        if decimal is None and not titles:
            raise SourceError(
                f"{name}: {numbers[0].strip()!r} may be one number or two: give --decimal comma or --decimal point"
            )
        return "," if decimal == "." else NO_SEPARATOR
    return ","


def _usual_sort(cells: tuple[str, ...]) -> str:
    sorts = Counter(map(sort_of, cells))
    del sorts["missing"]
    return max(("number", "date", "text"), key=sorts.__getitem__) if sorts else "missing"


def _mismatches(row: list[str], sorts: list[str]) -> int:
    pairs = zip(map(sort_of, row), sorts, strict=False)
    return sum(usual in ("number", "date") and sort not in (usual, "missing") for sort, usual in pairs)


def _is_data(row: list[str], sorts: list[str]) -> bool:
    return len(row) == len(sorts) and not _mismatches(row, sorts) and "number" in map(sort_of, row)


def _is_numbered(row: list[str], body: list[list[str]]) -> bool:
    """Whether `row` only numbers the columns, as pandas does for a frame without names."""
    cells = [cell.strip() for cell in row[not row[0].strip() :]]
    counts = any(cells == [str(n) for n in range(start, start + len(cells))] for start in (0, 1))
    return counts and not all(cell.strip().lstrip("-").isdigit() for cell in body[-1][-len(cells) :])


def _heading(
    name: str, above: list[str], separator: str, sorts: list[str], body: list[list[str]]
) -> tuple[Heading, int]:
    """The heading in the lines `above` the first clean row, and how many of them are not data."""
    width, found = len(sorts), []
    for n, line in enumerate(above):
        cells = _header_cells(line, separator, sorts)
        is_units = bool(found) and all(_UNIT.fullmatch(cell) for cell in cells)
        if cells and is_comment(line) and (len(cells) != width or re.search(r"[=:]", line)):
            continue
        if len(cells) == width - 1 and not found and _mismatches(cells, sorts) and n == len(above) - 1:
            # No name for an empty last column, or, as R writes it, for the row names.
            if sorts[-1] == "missing":
                cells = [*cells, ""]
            elif all(row[0].strip().isdigit() for row in body) and len({row[0] for row in body}) == len(body):
                cells = ["", *cells]
        if len(cells) >= width and (is_units or _mismatches(cells, sorts)):
            found.append((n, cells, is_units))
    titled = [(n, cells) for n, cells, is_units in found if not is_units and _fits(cells, width, n, above)]
    if not titled:
        last = next((line for line in reversed(above) if line.strip()), "#")
        count = len(split(last, separator))
        if (
            separator != BLANKS
            and not is_comment(last)
            and count > 1
            and _mismatches(split(last, separator), sorts)
        ):
            raise SourceError(
                f"{name}: the header has {count} names but the rows have {width} cells: "
                "mend the header, or save the table with semicolons if it has decimal commas"
            )
        return Heading([""] * width, [""] * width, above), _after_preamble(above, separator, 0)
    # Titles fill fewer cells than the header does, and rows with a bad cell have fewer words.
    line, names = max(titled, key=lambda t: (not is_comment(above[t[0]]), _mismatches(t[1], sorts), t[0]))
    while len(names) > width and not names[-1]:
        names.pop()
    units = next((cells for n, cells, is_units in found if is_units and n == line + 1), None)
    bare = [unit.strip("[]()-") for unit in units or []]
    heading = Heading(names, [*bare, *[""] * len(names)][: len(names)], above[:line])
    return heading, _after_preamble(above, separator, line + 1 + (units is not None))


def _fits(cells: list[str], width: int, line: int, above: list[str]) -> bool:
    """A header may be wider than rows that leave their last cells out, if it comes right before them."""
    return len(cells) == width or not any(cells[width:]) or (line == len(above) - 1 and width > 1)


def _after_preamble(above: list[str], separator: str, start: int) -> int:
    """The first line from `start` on that is mostly numbers: a row of data with a fault."""
    for n in range(start, len(above)):
        sorts = [sort_of(cell) for cell in split(above[n], separator)]
        if sorts and sorts[0] != "text" and sorts.count("number") > sorts.count("text"):
            return n
    return len(above)


def _header_cells(line: str, separator: str, sorts: list[str]) -> list[str]:
    line = line.lstrip("#%/ ") if is_comment(line) and line.lstrip("#%/ ")[:1] != separator else line
    cells = split(line, separator)
    if separator == BLANKS:
        if len(cells) > len(sorts):
            cells = re.split(
                r"\s{2,}|\t|(?<![\s])\s(?![\[(])" if "  " not in line else r"\s{2,}|\t", line.strip()
            )
        if len(cells) == len(sorts) - 1 and sorts[:2] == ["date", "date"]:
            cells.insert(0, "date")
        if len(cells) != len(sorts):
            return []
    return [" ".join(cell.replace("\u200b", "").split()) for cell in cells]


def _marks(name: str, columns: list[tuple[str, ...]], sorts: list[str], separator: str) -> list[str | None]:
    numbers = {n: cells for n, cells in enumerate(columns) if sorts[n] == "number"}
    own = {n: decimal_mark(cells) for n, cells in numbers.items()}
    votes = Counter(mark for mark in own.values() if mark)
    usual = votes.most_common(1)[0][0] if votes else None
    for cells in numbers.values() if usual is None and separator == ";" else ():
        # 1.234 among whole numbers such as 987, in a table from a land of decimal commas.
        doubtful = [cell for cell in cells if may_be_thousands(cell)]
        if doubtful and any(cell.strip().lstrip("-").isdigit() and float(cell) for cell in cells):
            raise ambiguous_number(name, doubtful[0])
    return [own.get(n) or usual for n in range(len(sorts))]
