"""The sheets of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from collections.abc import Callable

import pandas as pd

from spamfilter.errors import SpamFilterError
from spamfilter.tables.delimited import Cells
from spamfilter.tables.limits import MAX_TABLE_BYTES, MAX_TABLE_CELLS

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,7})(\d{1,12})["'][^<>]*(?<!/)>""")
_TOO_LARGE = (
    f"The workbook is over the limit of {MAX_TABLE_CELLS:,} cells or {MAX_TABLE_BYTES >> 20} MB "
    "unpacked. Copy the table alone into a new file, or split it."
)


def workbook_sheets(data: bytes, spell: Callable[[float], str] = str) -> dict[str, list[Cells]]:
    """Return each sheet's rows as text, by its name. `spell` writes the fractional numbers."""
    try:
        if data.startswith(b"PK"):
            _check_size(data)
        sheets = pd.read_excel(
            io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except (SpamFilterError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise SpamFilterError(
            "The workbook is damaged or protected by a password. Save it again, or as CSV."
        ) from error
    return {
        str(name): [[_text(cell, spell) for cell in row] for row in sheet.to_numpy().tolist()]
        for name, sheet in sheets.items()
    }


def _check_size(data: bytes) -> None:
    """Refuse an oversize workbook. Sheets load as rectangles, so one far-off cell may do it."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_TABLE_BYTES:
            raise SpamFilterError(_TOO_LARGE)
        cells = 0
        for member in archive.infolist():
            with archive.open(member) as stream:
                content = stream.read(member.file_size)
            height = width = 0
            for letters, row in map(re.Match.groups, _CELL.finditer(content)):
                column = sum((letter - 64) * 26**n for n, letter in enumerate(reversed(letters)))
                height, width = max(height, int(row)), max(width, column)
            cells += height * width
    if cells > MAX_TABLE_CELLS:
        raise SpamFilterError(_TOO_LARGE)


def _text(cell: object, spell: Callable[[float], str]) -> str:
    if cell is None or cell != cell:
        return ""
    return spell(cell) if isinstance(cell, float) else str(cell)
