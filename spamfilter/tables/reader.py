"""CSV, TSV, Excel and JSON Lines, as people save them, read into a table of strings."""

import codecs
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from spamfilter.errors import Option, SpamFilterError
from spamfilter.mail.encodings import detect_charset
from spamfilter.tables import delimited
from spamfilter.tables.delimited import Cells
from spamfilter.tables.formats import OLE_MAGIC, TableOptions
from spamfilter.tables.header import NUMBER, find_start
from spamfilter.tables.limits import (
    MAX_TABLE_BYTES,
    MAX_TABLE_CELLS,
    MAX_TABLE_COLUMNS,
    MAX_TABLE_ROWS,
)
from spamfilter.tables.numbers import unambiguous
from spamfilter.tables.stray_quotes import Swallowed, swallowed_rows

if TYPE_CHECKING:
    import pandas as pd

TOO_LARGE = (
    f"The table is over the limit of {MAX_TABLE_BYTES >> 20} MB, {MAX_TABLE_ROWS:,} rows, "
    f"{MAX_TABLE_CELLS:,} cells or {MAX_TABLE_COLUMNS:,} columns. Split it into smaller files."
)
_NO_ROWS = "The table has no rows. Check that it was saved with its data."
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_WORD = re.compile(rb'[A-Za-z\x80-\xff][^\s,;"]*')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_JSON = re.compile(r"\s*+(?>(?://|#).*+\s*+)*+[{\[]")
_CODE_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")


@dataclass
class Table:
    """Cells exactly as written. A row may be longer or shorter than the header."""

    header: Cells | None
    rows: dict[int, Cells]  # by row number in the file
    separator: str = ""
    damaged: list[int] = field(default_factory=list)  # lines that are not JSON
    swallowed: list[Swallowed] = field(default_factory=list)  # left out of `rows`

    def names(self) -> list[str]:
        """Return a distinct name for every column."""
        header = [" ".join(cell.split()) for cell in self.header or []]
        width = max(len(header), max(map(len, self.rows.values()), default=0))
        names: dict[str, None] = {}
        for number, name in enumerate(header + [""] * (width - len(header)), 1):
            name = name or f"column {number}"
            while name in names:
                name = f"{name} ({number})"
            names[name] = None
        return list(names)


def read_table(
    data: bytes,
    name: str,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
) -> "pd.DataFrame":
    """Return a table of measurements as stripped strings, indexed by row number in the file.

    Titles, empty rows and empty nameless columns are dropped. A column that has no name is called
    "column 3". Unless a workbook's `sheet` is named, it is the one with the most rows of numbers.

    `attrs` holds the `separator` of a text file, whether the table `has_header`, its `sheet`,
    all the `sheets`, and a `name` for messages, which includes the sheet if there are several.
    """
    import pandas as pd

    try:
        options = TableOptions(encoding=encoding)
        tables = load_tables(data, options, measurements=True, header=header)
        sheet = named_sheet(tables, sheet) or max(tables, key=lambda n: _rows_of_numbers(tables[n]))
    except SpamFilterError as error:
        raise SpamFilterError(f"{name}: ", error.wording) from error
    table = tables[sheet]
    if len(tables) > 1:
        name = f'{name}, sheet "{sheet}"'
    if table.damaged:
        raise SpamFilterError(f"{name}: line {table.damaged[0]} is no JSON object. Correct it.")
    if table.swallowed:
        raise SpamFilterError(f"{name}: {table.swallowed[0].reason}")
    names = table.names()
    cells = [
        [cell.strip() for cell in row] + [""] * (len(names) - len(row))
        for row in table.rows.values()
    ]
    frame = pd.DataFrame(cells, index=list(table.rows), columns=names, dtype=str)
    if table.header is None and len(cells) == 1 and not any(map(NUMBER.fullmatch, cells[0])):
        raise SpamFilterError(f"{name}: {_NO_ROWS}")  # the one row is the header
    unused = [
        column
        for number, column in enumerate(names, 1)
        if column == f"column {number}" and (frame[column] == "").all()
    ]
    frame = frame.drop(columns=unused)
    frame.attrs = {
        "separator": table.separator,
        "has_header": table.header is not None,
        "sheet": sheet,
        "sheets": list(tables),
        "name": name,
    }
    return frame


def _rows_of_numbers(table: Table) -> int:
    return sum(any(NUMBER.match(cell.strip()) for cell in row) for row in table.rows.values())


def named_sheet(tables: dict[str, Table], wanted: str | None) -> str | None:
    """Return the sheet of that name, in any letter case. Return None if there is none to name."""
    if not wanted or "" in tables:
        return None
    for sheet in (wanted, *tables):
        if sheet in tables and sheet.strip().casefold() == wanted.strip().casefold():
            return sheet
    raise SpamFilterError(
        f"It has no sheet {wanted!r} with rows in it. Choose one of {', '.join(map(repr, tables))}."
    )


def load_tables(
    data: bytes, options: TableOptions, *, measurements: bool = False, header: bool | None = None
) -> dict[str, Table]:
    """Return a workbook's tables by sheet. JSON Lines and delimited text have one, named "".

    In a table of `measurements`, a cell that is stored as a number must keep its value.
    """
    spell: Callable[[float], str] = unambiguous if measurements else json.dumps
    if len(data) > MAX_TABLE_BYTES:
        raise SpamFilterError(TOO_LARGE)
    if data.startswith((b"PK\x03\x04", OLE_MAGIC)):
        from spamfilter.tables.workbooks import workbook_sheets

        sheets = workbook_sheets(data, spell).items()
        tables = {sheet: _from_rows(rows, "", options, header) for sheet, rows in sheets}
    else:
        text = _CODE_FENCE.sub("", decoded(data, options.encoding))
        if max(text.count("\n"), text.count("\r")) > MAX_TABLE_CELLS:
            raise SpamFilterError(TOO_LARGE)
        table = _from_json(text, spell) or _from_rows(*delimited.split(text), options, header)
        if table.swallowed and not table.rows:
            raise SpamFilterError(table.swallowed[0].reason)
        tables = {"": table}
    if not any(table.rows for table in tables.values()):
        raise SpamFilterError(_NO_ROWS)
    return {sheet: table for sheet, table in tables.items() if table.rows}


def decoded(data: bytes, encoding: str | None) -> str:
    """Return a text file's text, in the named encoding or else the detected one."""
    examples = "such as utf-8, latin-1, cp1251 or shift_jis"
    try:
        text = data.decode(encoding or detect_charset(_distinct_words(data)))
    except (LookupError, ValueError) as error:
        if encoding:
            raise SpamFilterError(
                f"It cannot be read as {encoding!r}. ",
                ("Give ", Option.ENCODING, f" another name, {examples}."),
            ) from error
        raise SpamFilterError(
            "It is not text in any usual encoding. Save it as UTF-8",
            (", or name its encoding with ", Option.ENCODING, f", {examples}"),
            ".",
        ) from error
    if len(_CONTROL.findall(text, 0, 4096)) > max(2, min(len(text), 4096) // 20):
        raise SpamFilterError("It is a binary file, not a table. Save it as CSV or Excel.")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\0", "")


def _distinct_words(data: bytes) -> bytes:
    """Return each word once, since numbers and repeated cells would mislead the detector."""
    if data.startswith(_WIDE_MARKS):  # UTF-16 and UTF-32 cannot be split at single bytes.
        return data
    return b" ".join(dict.fromkeys(word[0] for word in _WORD.finditer(data))) + b" "


def _from_rows(
    rows: Iterable[Cells], separator: str, options: TableOptions, declared: bool | None
) -> Table:
    numbered = _within_limits(enumerate(rows, 1))
    if not numbered:
        return Table(None, {})
    columns = (options.text_column, options.label_column)
    names = {name for name in columns if name and not name.strip().isdigit()}
    start, has_header = find_start(list(numbered.values()), names, declared)
    body = list(numbered.items())[start:]
    header = body[0][1] if has_header else None
    # Files that were joined end to end repeat their header.
    kept = {number: row for number, row in body if row != header}
    swallowed = list(swallowed_rows(kept, separator))
    for found in swallowed:
        del kept[found.row]
    return Table(header, kept, separator, swallowed=swallowed)


def _within_limits(rows: Iterable[tuple[int, Cells]]) -> dict[int, Cells]:
    kept = {}
    width = 0
    for number, row in rows:
        if any(map(str.strip, row)):
            kept[number] = row
            width = max(width, len(row))
            _check_size(len(kept), width)
    return kept


def _check_size(rows: int, columns: int) -> None:
    if rows > MAX_TABLE_ROWS or columns > MAX_TABLE_COLUMNS or rows * columns > MAX_TABLE_CELLS:
        raise SpamFilterError(TOO_LARGE)


def _from_json(text: str, spell: Callable[[float], str]) -> Table | None:
    """Read one object a line, or one array of objects. Return None if the text is neither."""
    if not _JSON.match(text):
        return None
    whole = _parsed(text)
    if isinstance(whole, list | dict):
        values = list(enumerate(whole if isinstance(whole, list) else [whole], 1))
    else:
        lines = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
        values = [
            (number, _parsed(line.strip().rstrip(",")))
            for number, line in lines
            if line.strip() and not line.lstrip().startswith(("//", "#"))
        ]
    records = {number: value for number, value in values if isinstance(value, dict)}
    if not records:
        return None
    header = list(dict.fromkeys(name for record in records.values() for name in record))
    _check_size(len(records), len(header))
    rows = _within_limits(
        (number, [_cell(record.get(name), spell) for name in header])
        for number, record in records.items()
    )
    return Table(header, rows, damaged=[number for number, _ in values if number not in records])


def _parsed(text: str) -> object:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _cell(value: object, spell: Callable[[float], str]) -> str:
    if isinstance(value, float):
        return spell(value)
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can spell half a surrogate pair
    return "" if value is None else json.dumps(value)
