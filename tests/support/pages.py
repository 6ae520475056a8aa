"""Zeroing the pages of a SQLite file, as a failing disk does."""

import sqlite3
from contextlib import closing

PAGE = 4096


def pages_of(file, table, kind="%"):
    """The numbers of a table's or an index's pages, which are then in the file, not in its log."""
    with closing(sqlite3.connect(file)) as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        query = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype LIKE ? ORDER BY path"
        return [page for (page,) in store.execute(query, (table, kind))]


def zero(file, pages):
    with file.open("r+b") as stream:
        for page in pages:
            stream.seek((page - 1) * PAGE)
            stream.write(bytes(PAGE))
