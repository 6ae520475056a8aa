"""Reading a SQLite store whose disk is full or read-only.

Even a reader needs to make the index of the write-ahead log, a file beside the store. Where that
fails, a connection keeps the index in memory. It then has no locks, so it checks afterwards that
nobody wrote meanwhile.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from spamfilter.errors import StoreError

CANNOT_WRITE = ("SQLITE_IOERR", "SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_READONLY")


def may_help(error: sa.exc.DBAPIError) -> bool:
    """Return whether a connection failed as it could not write."""
    return getattr(error.orig, "sqlite_errorname", "").startswith(CANNOT_WRITE)


def engine_for(file: Path) -> sa.Engine:
    """Return an engine that writes nothing. It keeps no connection, as the disk may recover."""

    def open_file() -> sqlite3.Connection:
        options = "mode=ro&vfs=unix-none" if _log_of(file).exists() else "immutable=1"
        connection = sqlite3.connect(f"{file.as_uri()}?{options}", uri=True, isolation_level=None)
        connection.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY")
        return connection

    return sa.create_engine(
        "sqlite://", creator=open_file, poolclass=sa.NullPool, hide_parameters=True
    )


@contextmanager
def connect(engine: sa.Engine, file: Path) -> Iterator[sa.Connection]:
    """Open a connection of that engine, and raise afterwards if the store changed under it."""
    before = _state(file)
    with engine.connect() as connection:
        yield connection
    if _state(file) != before:
        raise StoreError(f"The store {file} changed while it was read without locks. Try again.")


def _log_of(file: Path) -> Path:
    return Path(f"{file.resolve()}-wal")


def _state(file: Path) -> list[tuple[int, int]]:
    found = (path.stat() for path in (file, _log_of(file)) if path.exists())
    return [(stat.st_size, stat.st_mtime_ns) for stat in found if stat.st_size]
