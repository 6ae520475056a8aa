"""How a table's file is recognised, and what the user can say about its layout."""

from dataclasses import dataclass

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", *WORKBOOK_SUFFIXES)
OLE_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # begins .xls, and other old Office files


@dataclass(frozen=True)
class TableOptions:
    """What the user said about a table. A column is a name, or a number counted from 1."""

    text_column: str | None = None
    label_column: str | None = None
    spam_value: str | None = None
    encoding: str | None = None
    sheet: str | None = None


NO_OPTIONS = TableOptions()
