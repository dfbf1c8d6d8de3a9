"""Finding a text table's header among the titles, comments and units above its rows."""

import re

from streamopn.model.errors import SourceError
from streamopn.sources.tables.cells import BLANKS, is_comment, sort_of, split
from streamopn.sources.tables.table import Heading

_UNIT = re.compile(r"[\[(].*[\])]|[mµμunkMGh]?(s|V|A|g|Hz|Pa|W|m|N|T|bar)|°.|deg.?|%|-|sec|rpm|\w+/\w+.?|")


def mismatches(row: list[str], sorts: list[str]) -> int:
    """How many cells hold something else where their column has numbers or dates."""
    pairs = zip(map(sort_of, row), sorts, strict=False)
    return sum(usual in ("number", "date") and sort not in (usual, "missing") for sort, usual in pairs)


def find_heading(
    name: str, above: list[str], separator: str, sorts: list[str], body: list[list[str]]
) -> tuple[Heading, int]:
    """The heading in the lines `above` the first faultless row, and how many of them are not rows."""
    width = len(sorts)
    last = max((n for n, line in enumerate(above) if line.strip()), default=-1)
    found: dict[int, list[str]] = {}
    units: dict[int, list[str]] = {}
    for n, line in enumerate(above):
        cells = _cells(line, separator, sorts)
        if n - 1 in found and len(cells) >= width and all(map(_UNIT.fullmatch, cells)):
            units[n] = cells
        elif _names_columns(cells, sorts) and not (is_comment(line) and re.search(r"[=:]", line)):
            cells = _fitted(cells, sorts, body) if n == last and not found else cells
            # Rows may leave their last cells out, so the line right above them may be wider.
            if len(cells) == width or (len(cells) > width > 1 and (n == last or not any(cells[width:]))):
                found[n] = cells
    if not found:
        cells = split(above[last], separator) if last >= 0 and not is_comment(above[last]) else []
        if separator != BLANKS and len(cells) > 1 and _names_columns(cells, sorts):
            raise SourceError(
                f"{name}: the header has {len(cells)} names but the rows have {width} cells: "
                "mend the header, or save the table with semicolons if it has decimal commas"
            )
        return Heading([""] * width, [""] * width, above), _first_row(above, separator, 0)
    at = max(found, key=lambda n: (not is_comment(above[n]), mismatches(found[n], sorts), n))
    names = found[at]
    while len(names) > width and not names[-1]:
        names.pop()
    symbols = [unit.strip("[]()-") for unit in units.get(at + 1, [])] + [""] * len(names)
    heading = Heading(names, symbols[: len(names)], above[:at])
    return heading, _first_row(above, separator, at + 1 + (at + 1 in units))


def _cells(line: str, separator: str, sorts: list[str]) -> list[str]:
    if is_comment(line) and line.lstrip("#%/ ")[:1] != separator:
        line = line.lstrip("#%/ ")
    cells = split(line, separator)
    if separator == BLANKS:
        if len(cells) > len(sorts):
            # Names hold blanks, so either wider spaces part them, or the blanks come before units.
            cells = re.split(r"\s{2,}" if "  " in line.strip() else r"\s(?![\[(])", line.strip())
        if len(cells) == len(sorts) - 1 and sorts[:2] == ["date", "date"]:
            cells.insert(0, "date")
        cells = cells if len(cells) == len(sorts) else []
    return [" ".join(cell.replace("\u200b", "").split()) for cell in cells]


def _names_columns(cells: list[str], sorts: list[str]) -> bool:
    """Whether the cells are neither a title, which fills only the first, nor a row with a fault."""
    if len(sorts) > 1 and not any(cell.strip() for cell in cells[1:]):
        return False
    words, numbers = mismatches(cells, sorts), sum(sort_of(cell) == "number" for cell in cells)
    # Channels may be named by numbers, such as wavelengths, after a first column named by a word.
    return words > 0 and (words >= numbers or not re.search(r"\d|^$", cells[0]))


def _fitted(cells: list[str], sorts: list[str], body: list[list[str]]) -> list[str]:
    """Add the name that is missing for an empty last column or, as R writes tables, for the row numbers."""
    if len(cells) == len(sorts) - 1:
        if sorts[-1] == "missing":
            return [*cells, ""]
        firsts = [row[0].strip() for row in body]
        if firsts[0].isdecimal() and firsts == [str(int(firsts[0]) + n) for n in range(len(firsts))]:
            return ["", *cells]
    return cells


def _first_row(above: list[str], separator: str, start: int) -> int:
    """The first line from `start` on that is mostly numbers, and so a row with a fault."""
    for n in range(start, len(above)):
        sorts = [sort_of(cell) for cell in split(above[n], separator)]
        if not is_comment(above[n]) and sorts.count("number") > sorts.count("text"):
            return n
    return len(above)
