"""A table's rows as messages: which column is the text, which the label, and what means spam."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from spamfilter.errors import Option, SpamFilterError
from spamfilter.importers.entries import Entry, LeftOut, Mail, Skipped
from spamfilter.importers.file import File
from spamfilter.mail.message import from_text
from spamfilter.tables.column_names import (
    FLAGS,
    HAM_NAMES,
    LABEL_NAMES,
    LABEL_VALUES,
    TEXT_NAMES,
    WORDS,
    is_prose,
    key,
)
from spamfilter.tables.delimited import Cells
from spamfilter.tables.formats import TableOptions
from spamfilter.tables.limits import MAX_TABLE_BYTES
from spamfilter.tables.reader import TOO_LARGE, Table, load_tables, named_sheet
from spamfilter.terms import Label, LabelSource


@dataclass(frozen=True)
class _Column:
    place: int
    name: str
    values: list[str]  # the cells that are not empty

    def share(self, known: dict[str, Label]) -> float:
        sample = self.values[:1000]
        return sum(key(value) in known for value in sample) / len(sample)

    def is_prose(self) -> bool:
        sample = self.values[:1000]
        return sum(map(is_prose, sample)) >= 0.4 * len(sample)


def read_table_mail(file: File, options: TableOptions, labelled: bool) -> Iterator[Entry]:
    """Return the rows as messages. Whatever is ambiguous raises at once, before the first row."""
    data = file.read(MAX_TABLE_BYTES)
    if data is None:
        raise SpamFilterError(TOO_LARGE)
    tables = load_tables(data, options)
    named = named_sheet(tables, options.sheet)
    sheet = named or _sheet_of_mail(tables, options)
    columns = _columns(tables[sheet])
    label = _label_column(columns, options) if labelled else None
    meanings = _meanings(label, options.spam_value) if label else {}
    text = _text_column([column for column in columns if column is not label], columns, options)
    reason = (f"only the sheet {sheet!r} looks like mail", ("; name another with ", Option.SHEET))
    passed_over = [
        LeftOut(file.source, f"sheet {other!r}", reason)
        for other, table in tables.items()
        if not named and other != sheet and len(table.rows) > 1
        for _ in table.rows
    ]
    return chain(passed_over, _entries(file.source, tables[sheet], text, label, meanings))


def _sheet_of_mail(tables: dict[str, Table], options: TableOptions) -> str:
    """Return the one sheet that can hold the mail. Its name says nothing about that."""
    found = list(tables)
    if len(found) > 1:
        found = (
            [sheet for sheet in found if _holds_mail(tables[sheet], options)]
            or [sheet for sheet in found if len(tables[sheet].rows) > 1]
            or found
        )
    if len(found) > 1:
        raise SpamFilterError(
            f"The workbook has several tables, on the sheets {', '.join(map(repr, found))}.",
            (" Name the one to read with ", Option.SHEET, "."),
        )
    return found[0]


def _holds_mail(table: Table, options: TableOptions) -> bool:
    """Return whether the table has prose that is headed as a message's text, or has labels."""
    columns = _columns(table)
    prose = {key(column.name) for column in columns if column.is_prose()}
    names = {key(options.text_column)} if options.text_column else TEXT_NAMES
    has_labels = any(column.share(LABEL_VALUES) > 0.5 for column in columns)
    return bool(prose & names or (prose and has_labels))


def _columns(table: Table) -> list[_Column]:
    """Return the columns in use. Those past the table's width hold only text that spilled."""
    columns = []
    for place, name in enumerate(table.names()[: _width(table)]):
        cells = (row[place].strip() for row in table.rows.values() if place < len(row))
        if values := [cell for cell in cells if cell]:
            columns.append(_Column(place, name, values))
    return columns


def _width(table: Table) -> int:
    lengths = sorted(map(_length, table.rows.values()))
    whole = [length for length in lengths if length > 1] or [1]
    # Without a header, the shortest rows are those whose text holds no separator.
    shortest = whole[len(whole) // 20]
    if table.header is None:
        return shortest
    return max(_length(table.header), whole[0] if whole[0] == whole[-1] and len(whole) > 2 else 0)


def _length(row: Cells) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def _label_column(columns: list[_Column], options: TableOptions) -> _Column:
    if options.label_column:
        return _named(columns, options.label_column, Option.LABEL_COLUMN)
    if options.spam_value:
        wanted = key(options.spam_value)
        found = [column for column in columns if wanted in map(key, column.values)]
        found = [column for column in found if len(set(column.values)) <= 20] or found
    else:
        found = [column for column in columns if column.share(WORDS) > 0.5]
        found = found or [column for column in columns if column.share(FLAGS) > 0.8]
    named = [column for column in found or columns if key(column.name) in LABEL_NAMES]
    if len(found) == 1:
        return found[0]
    if len(named) == 1:
        return named[0]
    if len(columns) == 1:
        raise SpamFilterError(
            "It brings no labels: it is not a table with a label and a text column. ",
            ("Say what it is ", Option.LABEL_FOR_PATH, "."),
        )
    raise SpamFilterError(
        f"It is not clear which column holds the labels. {_listing(columns)} ",
        ("Name it with ", Option.LABEL_COLUMN),
        (", and with ", Option.SPAM_VALUE, " the value that means spam"),
        ("; or give the whole table ", Option.LABEL, "."),
    )


def _meanings(column: _Column, spam_value: str | None) -> dict[str, Label]:
    counts = Counter(map(key, column.values))
    seen = ", ".join(repr(_short(value)) for value, _ in Counter(column.values).most_common(6))
    if spam_value:
        if key(spam_value) not in counts and (
            len(counts) > 1 or not counts.keys() <= LABEL_VALUES.keys()
        ):
            raise SpamFilterError(
                f"The column {column.name!r} never says {spam_value!r}. ",
                ("Give ", Option.SPAM_VALUE, f" one of its values: {seen}."),
            )
        return {value: WORDS.get(value, Label.HAM) for value in counts} | {
            key(spam_value): Label.SPAM
        }
    known = WORDS if column.share(WORDS) > 0.5 else FLAGS
    unknown = [count for value, count in counts.items() if value not in LABEL_VALUES]
    # A stray value costs its own row, but a recurring one is a class that needs explaining.
    third_class = max(unknown, default=0) > max(1, len(column.values) / 20)
    reversed_flags = known is FLAGS and key(column.name) in HAM_NAMES
    if third_class or reversed_flags or column.share(known) <= 0.5:
        raise SpamFilterError(
            f"It is not clear which value of the column {column.name!r} means spam: "
            f"it has {seen}. ",
            ("Say which with ", Option.SPAM_VALUE),
            (", or name another column with ", Option.LABEL_COLUMN, "."),
        )
    return LABEL_VALUES


def _text_column(
    candidates: list[_Column], columns: list[_Column], options: TableOptions
) -> _Column:
    if options.text_column:
        column = _named(columns, options.text_column, Option.TEXT_COLUMN)
        if column not in candidates:
            raise SpamFilterError(
                f"The column {column.name!r} holds the labels. ",
                ("Give ", Option.TEXT_COLUMN, " another one."),
            )
        return column
    candidates = [column for column in candidates if column.share(LABEL_VALUES) < 0.8]
    prose = [column for column in candidates if column.is_prose()]
    named = [column for column in prose or candidates if key(column.name) in TEXT_NAMES]
    found = named or prose
    if len(candidates) == 1 and any(map(str.isalpha, "".join(candidates[0].values[:50]))):
        found = candidates
    if len(found) == 1:
        return found[0]
    raise SpamFilterError(
        f"It is not clear which column holds the text. {_listing(columns)} ",
        ("Name it with ", Option.TEXT_COLUMN, "."),
    )


def _named(columns: list[_Column], wanted: str, option: Option) -> _Column:
    for matches in (
        [column for column in columns if column.name == wanted],
        [column for column in columns if key(column.name) == key(wanted)],
        [column for column in columns if str(column.place + 1) == wanted.strip()],
    ):
        if matches:
            return matches[0]
    raise SpamFilterError(
        f"It has no column {wanted!r} with anything in it. {_listing(columns)} ",
        ("Give ", option, " one of these names or numbers."),
    )


def _listing(columns: list[_Column]) -> str:
    shown = [
        f"{column.place + 1} {_short(column.name)!r} (such as {_short(column.values[0])!r})"
        for column in columns[:30]
    ]
    return f"The columns are: {', '.join(shown)}."


def _short(value: str) -> str:
    return value if len(value) <= 30 else value[:29] + "…"


def _entries(
    source: str, table: Table, text: _Column, label: _Column | None, meanings: dict[str, Label]
) -> Iterator[Entry]:
    width = _width(table)
    for count, (number, row) in enumerate(table.rows.items(), 1):
        where = f"{source}#{count}"
        row = _rejoined(row, text.place, width, table.separator or ",")
        words = row[text.place].strip().replace("\r\n", "\n")
        value = row[label.place].strip() if label else ""
        if not words:
            yield Skipped(where, f"Row {number} has no text. Fill it in, or remove the row.")
        elif label is None:
            yield Mail(where, from_text(words))
        elif key(value) in meanings:
            yield Mail(where, from_text(words), meanings[key(value)], LabelSource.CORPUS)
        else:
            yield Skipped(where, f"Row {number} is labelled {_short(value)!r}. Write spam or ham.")
    for found in table.swallowed:
        yield Skipped(f"{source}, line {found.first_line}", found.reason)
    for number in table.damaged:
        yield Skipped(f"{source}, line {number}", "The line is no JSON object. Correct it.")


def _rejoined(row: Cells, text: int, width: int, separator: str) -> Cells:
    """Return the row with its surplus cells, split off at unquoted separators, back in the text."""
    end = text + 1 + max(_length(row) - width, 0)
    row = row + [""] * (width - len(row))
    return [*row[:text], separator.join(row[text:end]), *row[end:]]
