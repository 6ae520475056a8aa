"""A file's columns, and what each one holds: numbers, text or IDs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spamfilter.bayes.core import Ints, Numbers
from spamfilter.errors import SpamFilterError
from spamfilter.lab.wording import listed, quoted
from spamfilter.tables.numbers import Readings, readings

MAX_BYTES = 10 << 20
MAX_ROWS = 100_000
MAX_COLUMNS = 200

BLANKS = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "?", "\\n"}
# In a column of text, these may well be meant.
_BLANKS_AMONG_NUMBERS = BLANKS | {"none", "nil", "missing", "n.a.", "-", "--", "–", "—", ".", ".."}
_ID_WORDS = {"id", "uid", "uuid", "userid", "customerid", "identifier", "unnamed"}
_SERIAL_WORDS = {"#", "no", "nr", "sno", "number", "index", "row", "key", "code", "serial"}
_SUMMARY = re.compile(r"(?i)(?:grand |sub)?totals?:?|sum|average|mean")
_UNIT = re.compile(r"[-+−]?[\d.,]+ ?((?:[^\W\d]|°)[^\d\s]{0,9})")
_ID_DIGITS = 7
_MIN_ROWS = 4  # two classes of two


@dataclass(frozen=True, eq=False)
class Column:
    """One column. Row n holds `texts[codes[n]]`, so each distinct text is read only once."""

    name: str
    place: int  # counted from 1
    texts: list[str]
    codes: Ints

    @cached_property
    def readings(self) -> Readings:
        """Its distinct texts as numbers, without their unit."""
        return readings(text.removesuffix(self.unit) for text in self.texts)

    @cached_property
    def unit(self) -> str:
        """What follows the number in every filled cell, as in "5.1 cm"."""
        filled = (text for text in self.texts if text.casefold() not in _BLANKS_AMONG_NUMBERS)
        found = _UNIT.fullmatch(next(filled, ""))
        return found[1] if found and all(text.endswith(found[1]) for text in filled) else ""

    @cached_property
    def blank(self) -> Numbers:
        """Whether each row's cell is empty or stands for a missing value."""
        return self.rows_where(text.casefold() in _BLANKS_AMONG_NUMBERS for text in self.texts)

    @cached_property
    def numeric(self) -> Numbers:
        """Whether each row's cell is a number."""
        return self.readings.is_number[self.codes]

    @cached_property
    def per_cent(self) -> Numbers:
        """Whether each row's cell has a per cent sign."""
        return self.rows_where("%" in text or "％" in text for text in self.texts)

    @cached_property
    def variety(self) -> int:
        """How many different texts its filled cells hold."""
        return sum(text.casefold() not in BLANKS for text in self.texts)

    @property
    def is_nameless(self) -> bool:
        """Whether the file gives it no heading."""
        return re.fullmatch(r"column \d+", self.name) is not None

    @property
    def holds_numbers(self) -> bool:
        """Whether most of its filled cells are numbers. The others then count as faults."""
        return bool(self.numeric.sum() > (~self.blank).sum() / 2)

    @cached_property
    def is_id(self) -> bool:
        """Whether its name or its values mark it as identifying the rows."""
        spaced = re.sub(r"(?<=[a-z])(?=I[dD]$)", " ", self.name)
        words = re.findall(r"[^\W_]+|#", spaced.casefold()) or [""]
        if _ID_WORDS & {words[0], words[-1]}:
            return True
        if len(self.texts) < len(self.codes) or not all(map(str.isdecimal, self.texts)):
            return False
        if self.is_nameless and self.place == 1:
            counts_up = self.texts[0] in ("0", "1") and self.texts[1:2] in (["1"], ["2"])
            return counts_up or min(map(len, self.texts)) >= _ID_DIGITS
        return words[-1] in _SERIAL_WORDS

    def rows_where(self, by_text: Iterable[bool]) -> Numbers:
        """Spread one flag for each distinct text into one for each row."""
        return np.fromiter(by_text, bool, len(self.texts))[self.codes]

    def cell(self, position: int | np.integer) -> str:
        """Return the text in a row."""
        return self.texts[int(self.codes[position])]


@dataclass(frozen=True)
class Reading:
    """What the user said about a file: which sheet to read, and whether it has a header."""

    sheet: str | None = None
    header: bool | None = None


AUTOMATIC = Reading()


@dataclass(frozen=True, eq=False)
class Sheet:
    """A file's columns, with notes on what was left out of it."""

    name: str  # the file's, and the sheet's too if there are several
    columns: list[Column]
    row_numbers: Ints  # as in the file
    separator: str
    notes: list[str]
    has_header: bool
    title: str  # its name in its workbook, or ""
    titles: list[str]  # those of all the file's sheets

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that its columns of numbers prove."""
        return {m for column in self.columns if column.holds_numbers for m in column.readings.marks}

    def column(self, name: str) -> Column:
        """Return the column of that name, ignoring case and punctuation if none matches exactly."""
        found = [column for column in self.columns if column.name == name] or [
            column for column in self.columns if name_key(column.name) == name_key(name)
        ]
        if len(found) != 1:
            names = listed([column.name for column in self.columns])
            raise SpamFilterError(f"{self.name} has no column {quoted(name)}. Use one of {names}.")
        return found[0]


def name_key(name: str) -> str:
    """Return the name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def read_sheet(
    data: bytes, name: str, encoding: str | None = None, reading: Reading = AUTOMATIC
) -> Sheet:
    """Read a table's columns, leaving out rows of units, totals and footnotes."""
    if len(data) > MAX_BYTES:
        raise _too_large(name, f"{MAX_BYTES >> 20} MB")
    from spamfilter.tables.reader import read_table

    frame = read_table(data, name, encoding, reading.sheet, reading.header)
    about, name = frame.attrs, frame.attrs["name"]
    if len(frame) > MAX_ROWS:
        raise _too_large(name, f"{MAX_ROWS:,} rows")
    if len(frame.columns) > MAX_COLUMNS:
        raise _too_large(name, f"{MAX_COLUMNS} columns")
    notes = []
    unique = frame.index[~frame.iloc[:, 0].duplicated(keep=False)]  # "average" may be a class
    remarks = [r for r in frame.index[-5:] if r in unique and _is_footer(frame.loc[r].tolist())]
    if [_has_digits(cells) for cells in frame.head(2).to_numpy().tolist()] == [False, True]:
        remarks.insert(0, frame.index[0])
    if remarks:
        numbers = ", ".join(map(str, dict.fromkeys(remarks)))
        notes.append(f"Left out row {numbers}: units, a total or a footnote.")
        frame = frame.drop(index=remarks)
    if len(frame) < _MIN_ROWS:
        raise SpamFilterError(f"{name} has fewer than {_MIN_ROWS} rows of data. Add more.")
    columns = []
    for place, heading in enumerate(frame.columns, 1):
        codes, texts = frame[heading].factorize()
        columns.append(Column(heading, place, list(map(str, texts.tolist())), codes))
    sheet = Sheet(
        name,
        columns,
        frame.index.to_numpy(),
        about["separator"],
        notes,
        about["has_header"],
        about["sheet"],
        about["sheets"],
    )
    _leave_out_margin(sheet)
    return sheet


def _has_digits(cells: list[str]) -> bool:
    return any(re.match(r"\W*\d", cell) for cell in cells)


def _is_footer(cells: list[str]) -> bool:
    """Return whether the row is a total, or a footnote: one piece of text on its own."""
    filled = list(filter(None, cells))
    alone = len(filled) == 1 and bool(cells[0]) and not readings(cells[:1]).is_number[0]
    return alone or _SUMMARY.fullmatch(cells[0]) is not None


def _leave_out_margin(sheet: Sheet) -> None:
    """Leave out remarks beyond the header's last name. Refuse cells that were pushed there."""
    named = [column for column in sheet.columns if not column.is_nameless]
    while named and (last := sheet.columns[-1]).is_nameless and last.blank.any():
        pushed = last.numeric | (
            last.rows_where(map(set(named[-1].texts).__contains__, last.texts))
        )
        if (pushed := pushed & ~last.blank).any():
            raise SpamFilterError(
                f"{sheet.name}: row {sheet.row_numbers[pushed.argmax()]} has more cells than the "
                f"header, which ends at {quoted(named[-1].name)}. Put numbers that hold a comma "
                "in quotes, or give the last column a name."
            )
        sheet.notes.append(f"Left out {sheet.columns.pop().name}: it has no name and no numbers.")


def _too_large(name: str, limit: str) -> SpamFilterError:
    return SpamFilterError(f"{name} is over the limit of {limit}. Save a part of it, and use that.")
