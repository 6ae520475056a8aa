"""The file that an account keeps on a page of the tab, and its study."""

from functools import lru_cache

from spamfilter.app.accounts.accounts import Account
from spamfilter.errors import SpamFilterError
from spamfilter.lab.columns import AUTOMATIC, Reading, Sheet, read_sheet
from spamfilter.lab.datasets import Choice, dataset
from spamfilter.lab.examples import customer_study
from spamfilter.lab.study import Split, Study, study
from spamfilter.store import lab
from spamfilter.store.lab import StoredTable
from spamfilter.tables.formats import NO_OPTIONS, WORKBOOK_SUFFIXES

CUSTOMERS, TABLE = "customers", "table"
_MAX_NAME_LENGTH = 100
# Each keystroke asks again, so the last few files stay read. They are found by their content.
_KEPT_IN_MEMORY = 4


def keep(account: Account, page: str, name: str, data: bytes, encoding: str = "") -> None:
    """Store a page's file. One that cannot be used is refused, and the earlier one stays."""
    name = "".join(filter(str.isprintable, name))[-_MAX_NAME_LENGTH:]
    if encoding and not name.lower().endswith(WORKBOOK_SUFFIXES):
        from spamfilter.tables.reader import decoded

        data = decoded(data, encoding).encode(errors="replace")
    upload = StoredTable(name or "table", data)
    try:
        sheet = read(upload, AUTOMATIC)
    except SpamFilterError:
        if page == CUSTOMERS or len(sheet_titles(upload)) < 2:  # Else another sheet may do.
            raise
    if page == CUSTOMERS:
        customer_study(sheet)
    with account.write() as tx:
        lab.replace(tx, page, upload)


def delete(account: Account, page: str) -> None:
    """Delete a page's file, from the store and from memory."""
    with account.write() as tx:
        lab.delete(tx, page)
    for cached in (read, customer_study, table_study):
        cached.cache_clear()


def find(account: Account, page: str) -> StoredTable | None:
    """Return a page's file, or None if it has none."""
    with account.read() as tx:
        return lab.find(tx, page)


def sheet_titles(upload: StoredTable) -> list[str]:
    """Return the sheets to choose from, for a file of which one could not be read."""
    from spamfilter.tables.reader import load_tables

    try:
        return list(load_tables(upload.data, NO_OPTIONS))
    except SpamFilterError:
        return []


@lru_cache(_KEPT_IN_MEMORY)
def table_study(sheet: Sheet, choice: Choice) -> Study:
    """Return the study of any table, from memory if it is there."""
    return study(dataset(sheet, choice), Split())


@lru_cache(_KEPT_IN_MEMORY)
def read(upload: StoredTable, reading: Reading) -> Sheet:
    """Return a file's columns, from memory if they are there."""
    return read_sheet(upload.data, upload.name, reading=reading)
