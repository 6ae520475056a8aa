"""Text with one row a line, split at whichever separator it uses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from spamfilter.tables.column_names import LABEL_NAMES, WORDS, key
from spamfilter.tables.limits import MAX_TABLE_BYTES

Cells = list[str]

# A comma also occurs in prose and in decimals, so where two separators fit, the other is meant.
_SEPARATOR_BONUS = {"\t": 0.3, ";": 0.15, "|": 0.1, ",": 0.0}
_SAMPLE_ROWS = 300
_DECLARED = re.compile(r'(?i)"?sep=(.)"?[,;\t]*\r?\n')
_NO_SEPARATOR = "\0"


def split(text: str) -> tuple[Iterator[Cells], str]:
    """Return the rows, and the separator: "" if there is only one column."""
    csv.field_size_limit(MAX_TABLE_BYTES)
    lines = list(io.StringIO(text, newline=""))
    if declared := _DECLARED.match(text):  # Excel's own hint
        return _rows(["", *lines[1:]], declared[1]), declared[1]
    fits = {
        separator: _fit(lines, separator) for separator in _SEPARATOR_BONUS if separator in text
    }
    separator = max(fits, key=lambda candidate: fits[candidate], default="")
    if not separator or fits[separator] <= 0 or _is_list_of_texts(lines, separator):
        return _rows(lines, _NO_SEPARATOR), ""
    return _rows(lines, separator), separator


def _is_list_of_texts(lines: list[str], separator: str) -> bool:
    """Return whether the file is one column of prose under a lone header such as "text"."""
    if key(lines[0]) not in ("text", "message", "body") or not "".join(lines[1:2]).strip():
        return False
    cells = set(map(key, _one_line(lines[1], separator)))
    return cells.isdisjoint(LABEL_NAMES | WORDS.keys())


def _fit(lines: list[str], separator: str) -> float:
    """Return a score that is high if the separator splits all rows evenly and cuts no quotes."""
    rows = list(islice((row for row in _rows(lines, separator) if any(row)), _SAMPLE_ROWS))
    wide = [row for row in rows if len(row) > 1]
    # Titles may outnumber the rows of a very short table.
    if not wide or (len(wide) < len(rows) / 2 and min(map(len, rows[-2:])) == 1):
        return 0
    even = Counter(map(len, wide)).most_common(1)[0][1]
    cut = sum(any(cell.count('"') % 2 for cell in row) for row in wide)
    return (len(wide) + even - cut) / len(rows) + _SEPARATOR_BONUS[separator]


def _rows(lines: list[str], separator: str) -> Iterator[Cells]:
    """Yield the rows. Quoted cells may span lines, but a stray quote swallows no later rows."""
    if separator == "\t" and _quotes_are_text(lines):
        yield from (_plain(line, separator) for line in lines)
        return
    done = 0
    while done < len(lines):
        start = done
        rest = (lines[number] for number in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True)
        try:
            for row in reader:
                end = start + reader.line_num
                by_hand = end == done + 1 and any(cell.startswith(' "') for cell in row)
                yield _one_line(lines[done], separator) if by_hand else row  # spam, "Win, win"
                done = end
        except csv.Error:
            failed = lines[done : start + reader.line_num]
            yield from (_one_line(line, separator) for line in failed)
            done += len(failed)


def _one_line(line: str, separator: str) -> Cells:
    try:
        return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True))
    except csv.Error:
        return _plain(line, separator)


def _plain(line: str, separator: str) -> Cells:
    return line.rstrip("\r\n").split(separator)


def _quotes_are_text(lines: list[str]) -> bool:
    """Return whether the tabs were written with no quoting, so that every line is one row."""
    if len({line.count("\t") for line in lines if "\t" in line}) > 1:
        return False
    try:
        rows = sum(1 for row in csv.reader(lines, delimiter="\t", strict=True) if len(row) > 1)
    except csv.Error:
        return False
    return rows < sum("\t" in line for line in lines)
