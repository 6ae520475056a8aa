"""Reading all the rows of a table that can still be read, around its damaged pages."""

import sqlite3
import struct
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from spamfilter.store import dump
from spamfilter.store.dump import RowBatch
from spamfilter.store.faults import is_damage

# See https://sqlite.org/fileformat.html for the kinds of page, and for the pointer map.
INTERIOR_PAGES = b"\x02", b"\x05"
POINTER = struct.Struct(">BI")  # a page's role, and its parent
CHILD_OF_A_TREE = 5
MAX_DEPTH = 20
MAX_ROWID = 2**62
MAX_ROWS_IN_A_POSTGRESQL_PAGE = 291


def text_or_bytes(data: bytes) -> str | bytes:
    """Return SQLite's text, or its bytes if they are no longer UTF-8."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def of_postgresql(connection: sa.Connection, table: sa.TableClause) -> Iterator[RowBatch]:
    """Yield a table's rows page by page, and those of a page that fails one by one."""

    def between(first: tuple[int, int], last: tuple[int, int]) -> list[RowBatch] | None:
        where = sa.text("ctid BETWEEN CAST(:first AS tid) AND CAST(:last AS tid)")
        where = where.bindparams(first="({},{})".format(*first), last="({},{})".format(*last))
        try:
            with connection.begin_nested():
                return list(dump.pages(connection, [table], where))
        except sa.exc.DBAPIError as error:
            if not is_damage(error):
                raise
            return None

    size = "SELECT pg_relation_size(CAST(:name AS regclass)) / current_setting('block_size')::int"
    for page in range(connection.scalar(sa.text(size), {"name": table.name})):
        if (found := between((page, 1), (page, MAX_ROWS_IN_A_POSTGRESQL_PAGE))) is not None:
            yield from found
            continue
        for row in range(1, MAX_ROWS_IN_A_POSTGRESQL_PAGE + 1):
            yield from between((page, row), (page, row)) or ()


def of_sqlite(copy: Path, table: sa.TableClause) -> Iterator[RowBatch]:
    """Yield a table's rows from a copy of the damaged file, which is left as it is.

    SQLite finds no page below a damaged one. So each such page is named as the table's root in
    turn, in a transaction that is rolled back.
    """
    with closing(sqlite3.connect(copy, isolation_level=None)) as file:
        file.text_factory = text_or_bytes
        file.executescript("PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON")
        query = "SELECT rowid, rootpage, sql FROM sqlite_master WHERE name = ? LIMIT 1"
        entry, root, definition = file.execute(query, [table.name]).fetchone()
        keys = ["rowid"]
        if "WITHOUT ROWID" in definition:
            query = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
            keys = [name for (name,) in file.execute(query, [table.name])]
        (page_size,) = file.execute("PRAGMA page_size").fetchone()
        for top in [root, *_cut_off(copy, page_size, root)]:
            file.execute("BEGIN")
            file.execute("UPDATE sqlite_master SET rootpage = ? WHERE rowid = ?", (top, entry))
            # SQLite reads its schema again when this number changes.
            file.execute(f"PRAGMA schema_version = {-top:d}")
            for row in _Tree(file, table, keys).rows():
                yield RowBatch(table.name, table.c.keys(), [row])
            file.rollback()


def _cut_off(file: Path, page_size: int, root: int) -> list[int]:
    """Return a tree's pages whose parent is damaged, by the map of parents that SQLite keeps."""
    parents: dict[int, int] = {}
    with file.open("rb") as stream:

        def read(page: int, length: int) -> bytes:
            stream.seek((page - 1) * page_size)
            return stream.read(length)

        def is_below_root(page: int) -> bool:
            for _ in range(MAX_DEPTH):
                page = parents.get(page, page)
            return page == root

        if not any(read(1, 56)[52:]):  # A file that was never vacuumed has no map.
            return []
        entries = page_size // POINTER.size
        for start in range(2, file.stat().st_size // page_size + 1, entries + 1):
            pointers = enumerate(
                POINTER.iter_unpack(read(start, entries * POINTER.size)), start + 1
            )
            parents |= {page: up for page, (role, up) in pointers if role == CHILD_OF_A_TREE and up}
        mine = filter(is_below_root, parents)
        return [page for page in mine if read(parents[page], 1) not in INTERIOR_PAGES]


class _Tree:
    """A SQLite table, read a row at a time, as a query that fails loses what it had found."""

    def __init__(self, file: sqlite3.Connection, table: sa.TableClause, keys: list[str]) -> None:
        self._file, self._table, self._keys = file, table, keys
        self._seen: set[Sequence[Any]] = set()

    def rows(self) -> Iterator[Sequence[Any]]:
        """Walk in from both ends. Then look for rows between two damaged pages, in longer leaps."""
        stopped_at = yield from self._walk(">", None)
        if stopped_at is None:
            return
        yield from self._walk("<", None)
        leap = 1
        while self._keys == ["rowid"] and stopped_at is not None and leap < MAX_ROWID:
            start = (min(sum(stopped_at) + leap, MAX_ROWID),)
            yield from self._walk("<", (start[0] + 1,))
            reached = yield from self._walk(">", start)
            if reached == start:
                leap += 1 + leap // 20
            else:
                stopped_at, leap = reached, 1

    def _walk(
        self, sign: str, key: Sequence[Any] | None
    ) -> Generator[Sequence[Any], None, Sequence[Any] | None]:
        """Yield the new rows beyond a key. Return the last key if damage stops that, else None."""
        keys = ", ".join(f'"{name}"' for name in self._keys)
        order = ", ".join(f'"{name}" {"ASC" if sign == ">" else "DESC"}' for name in self._keys)
        columns = ", ".join(f'"{column.name}"' for column in self._table.c)
        with suppress(sqlite3.DatabaseError):
            while True:
                where = f"WHERE ({keys}) {sign} ({', '.join('?' * len(key))})" if key else ""
                query = f"SELECT {keys}, {columns} FROM {self._table.name} NOT INDEXED {where}"
                row = self._file.execute(f"{query} ORDER BY {order} LIMIT 1", key or ()).fetchone()
                if row is None or row[: len(self._keys)] in self._seen:
                    return None
                self._seen.add(key := row[: len(self._keys)])
                yield row[len(key) :]
        return key or ()
