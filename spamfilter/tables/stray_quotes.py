"""Rows that two stray quotes have made into one cell, which is valid CSV and so raises nothing."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from spamfilter.tables.column_names import WORDS, key
from spamfilter.tables.delimited import Cells
from spamfilter.tables.header import NUMBER

_SAMPLE_ROWS = 1000
_MAX_CATEGORIES = 20
_LABEL, _NUMBER = " label", " number"  # no key holds a space


class Swallowed(NamedTuple):
    """A row with a cell that holds other rows, and its first and last line in the file."""

    row: int
    first_line: int
    last_line: int

    @property
    def reason(self) -> str:
        """What is wrong, and the remedy."""
        lines = self.last_line - self.first_line + 1
        return (
            f"A quote opens on line {self.first_line} and closes on line {self.last_line}, which "
            f"makes one row of {lines:,} lines that look like rows of their own. "
            "Remove both quotes, or save the table again from a spreadsheet."
        )


def swallowed_rows(rows: Mapping[int, Cells], separator: str) -> Iterator[Swallowed]:
    """Yield each row that has a cell whose lines look like the table's other rows."""
    breaks = {number: _line_breaks("\0".join(row)) for number, row in rows.items()}
    if not separator or not any(breaks.values()):
        return
    columns = _regular_columns(list(rows.values())[:_SAMPLE_ROWS])
    breaks_above = 0
    for number, row in rows.items():
        cells = enumerate(row) if breaks[number] else ()
        if any(_holds_rows(cell, place, columns, separator) for place, cell in cells):
            first = number + breaks_above
            yield Swallowed(number, first, first + breaks[number])
        breaks_above += breaks[number]


def _line_breaks(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _kind(cell: str) -> str:
    name = key(cell)
    return _LABEL if name in WORDS else _NUMBER if NUMBER.fullmatch(cell.strip()) else name


def _regular_columns(rows: list[Cells]) -> list[set[str]]:
    """Return the kinds of value in each column: labels, numbers or categories. Prose has none."""
    width = sorted(map(len, rows))[len(rows) // 2]
    found = [{_kind(row[n]) for row in rows if n < len(row)} - {""} for n in range(width)]
    most = min(_MAX_CATEGORIES, max(1, len(rows) // 3))
    columns = [kinds if len(kinds) <= most else set() for kinds in found]
    while columns and not found[len(columns) - 1]:  # empty columns at the end
        columns.pop()
    return columns


def _holds_rows(cell: str, place: int, columns: list[set[str]], separator: str) -> bool:
    if not _line_breaks(cell):
        return False
    # Text may hold separators, so the columns after this one are counted from a line's end.
    regular = {
        n if n <= place else n - len(columns): kinds
        for n, kinds in enumerate(columns)
        if kinds and n != place
    }
    lines = [line for line in cell.splitlines() if line.strip()][:_SAMPLE_ROWS]
    split = (line.rstrip(separator).split(separator) for line in lines)
    like_rows = sum(
        len(cells) >= len(columns) and all(_kind(cells[n]) in kinds for n, kinds in regular.items())
        for cells in split
    )
    # One line of prose may well begin with a number and a comma.
    least = 1 if any(_LABEL in kinds for kinds in regular.values()) else 2
    return bool(regular) and like_rows >= max(least, len(lines) / 2)
