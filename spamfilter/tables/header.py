"""Where a table starts below its titles, and whether it has a header."""

import re
from collections import Counter
from itertools import pairwise

from spamfilter.tables.column_names import LABEL_NAMES, LABEL_VALUES, TEXT_NAMES, is_prose, key
from spamfilter.tables.delimited import Cells

_MAX_TITLES = 30
_SAMPLE_ROWS = 200
NUMBER = re.compile(r"[-+−(]?[$€£]? ?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)? ?[%$€£)]?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_FRACTION = re.compile(r"\d[.,]\d")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"}


def find_start(rows: list[Cells], names: set[str], header: bool | None = None) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that row is a header.

    None of the rows may be empty. One that holds all the `names` given by the user is the header.
    `header` is what the user said of the first row below the titles, if anything.
    """
    rows = [[cell.strip() for cell in row] for row in rows[: _MAX_TITLES + _SAMPLE_ROWS]]
    for place, row in enumerate(rows[:_MAX_TITLES] if names else []):
        if set(map(key, names)) <= set(map(key, row)):
            return place, True
    filled = [sum(map(bool, row)) for row in rows]
    widths = Counter(count for count in filled if count > 1)
    if not widths or (
        not _has_label_name(rows[0]) and filled[-1] == 1 and widths.total() < len(rows) / 2
    ):
        start, found = _start_of_one_column(rows)
        return start, found if header is None else header
    usual = max(widths, key=lambda count: (widths[count], count))
    first: int | None = None
    best, best_votes = 0, 0.0
    for place, row in enumerate(rows[:_MAX_TITLES]):
        votes = _header_votes(row, rows[place + 1 :])
        if filled[place] < 2:  # a title, unless it is a row with its other cells missing
            if first is None and votes < 0 and len(row) >= usual:
                first = place
            continue
        if votes < 0 and filled[place] >= usual / 2:
            first = place if first is None else first
            break
        if filled[place] >= usual and first is None:
            first = place
        if votes > best_votes:
            best, best_votes = place, votes
    if header is None:
        return (best, True) if best_votes else (first or 0, False)
    is_title = filled[best] <= usual / 2
    return best if best_votes and not is_title else first or 0, header


def _has_label_name(row: Cells) -> bool:
    return len(row) > 1 and any(key(cell) in LABEL_NAMES for cell in row)


def _start_of_one_column(rows: list[Cells]) -> tuple[int, bool]:
    cells = ["".join(row) for row in rows[:_MAX_TITLES]]
    for place, cell in enumerate(cells):
        if key(cell) in TEXT_NAMES:
            return place, True
        if NUMBER.fullmatch(cell) and all(map(NUMBER.fullmatch, cells[place:])):
            return max(place - 1, 0), place > 0
    return 0, False


def _header_votes(row: Cells, below: list[Cells]) -> float:
    """Return above zero if the cells look like column names, and below zero if like data."""
    if len(row) > 2 and row == [str(number) for number in range(len(row))]:
        return 1  # as pandas writes a table whose columns have no names
    abstaining = _MISSING | _numbered_names(row, below)
    votes = 0.0
    for column, cell in enumerate(row):
        if cell.casefold() not in abstaining:
            values = [other[column] for other in below if column < len(other) and other != row]
            votes += _vote(cell, [value for value in values if value.casefold() not in _MISSING])
    return votes


def _numbered_names(row: Cells, below: list[Cells]) -> set[str]:
    """Return the row's numbers if they could name columns.

    Those are years, a series like 10, 20, 30, or whole numbers above columns of fractions.
    """
    numbers = [cell for cell in row if NUMBER.fullmatch(cell)]
    if not all(cell.isdecimal() and len(cell) < 7 for cell in numbers):
        return set()
    steps = {int(after) - int(before) for before, after in pairwise(numbers)}
    is_series = len(numbers) > 2 and len(steps) == 1 and steps != {0}
    under = [
        value
        for other in below
        for cell, value in zip(row, other, strict=False)
        if cell.isdecimal() and value
    ]
    fractions = sum(bool(_FRACTION.search(value)) for value in under)
    are_alone_whole = len(numbers) > 1 and fractions > 0.9 * len(under)
    are_years = all(map(_YEAR.fullmatch, numbers))
    return set(numbers) if is_series or are_years or are_alone_whole else set()


def _vote(cell: str, values: list[str]) -> float:
    name = key(cell)
    if values and sum(bool(NUMBER.fullmatch(value)) for value in values) >= 0.6 * len(values):
        return -1 if NUMBER.fullmatch(cell) else 1
    keys = {key(value) for value in values}
    if name == "y":  # short for yes, but also the usual name of a target
        return -0.5 if keys & {"y", "n"} or not keys else 1
    if name in LABEL_VALUES:
        # "spam" heads a column of true and false, but is a value among "ham".
        return 1 if name in ("spam", "ham") and keys & {"true", "false", "yes", "no"} else -2
    if name in TEXT_NAMES or name in LABEL_NAMES:
        return 1.5
    if name in keys or (is_prose(cell, 4) and sum(map(is_prose, values)) >= 0.4 * len(values)):
        return -1
    labels = sum(key(value) in LABEL_VALUES for value in values)
    if values and labels >= 0.6 * len(values):
        return 1 if len(cell) < 40 else 0
    return 0.5 if 0 < len(keys) <= len(values) / 2 and len(cell) < 40 else 0
