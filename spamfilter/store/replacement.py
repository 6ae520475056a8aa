"""Putting a new store in the place of a live one, in one commit that every process then sees.

Writers wait from before the new store is built until that commit, so no label falls between them.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import sqlalchemy as sa

from spamfilter.errors import LockedError, StoreError
from spamfilter.store import dump, search
from spamfilter.store.database import Database, Transaction
from spamfilter.store.faults import LOCKED
from spamfilter.store.schema import list_sizes
from spamfilter.store.whole_schema import metadata
from spamfilter.terms import NOBODY

DEADLOCK = "40P01"


def replace(live: Database, new: Database, build: Callable[[], None]) -> None:
    """Call `build`, which fills the SQLite store `new`, and give `live` those contents."""
    if live.file:
        with live.rewriting():
            _replace_pages(live, new, build)
        with suppress(StoreError):  # The log is as large as the store by now.
            live.empty_log()
    else:
        _replace_rows(live, new, build)


def _replace_pages(live: Database, new: Database, build: Callable[[], None]) -> None:
    """Overwrite every page with SQLite's backup API, which reads none of the old ones.

    Renaming a file would race with the processes that have its log open. The API takes the write
    lock in its first step, and starts again if its source changes. So `build` runs after that step.
    """
    is_built = False

    def after_a_step(status: int, *_: int) -> None:
        nonlocal is_built
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise LockedError(f"The store {live.name} {LOCKED}")
        if not is_built:
            build()
            is_built = True

    with live.connect() as target, new.connect() as source:
        driver: Any = source.connection.driver_connection
        driver.backup(target.connection.driver_connection, pages=1, progress=after_a_step)


def _replace_rows(live: Database, new: Database, build: Callable[[], None]) -> None:
    """Load PostgreSQL's tables anew. TRUNCATE gives them new files, and reads no old page."""
    with live.transaction(write=True) as target:
        target.exec_driver_sql("LOCK TABLE accounts IN EXCLUSIVE MODE")
        build()
        names = ", ".join([*metadata.tables, search.message_words.name])
        while not _locked(target, names):
            pass
        target.exec_driver_sql(f"TRUNCATE {names}")
        tables = [table for table in metadata.sorted_tables if table is not list_sizes]
        with new.transaction() as source, closing(dump.pages(source, tables)) as pages:
            for page in pages:
                # Unless the rows are frozen, a reader that began earlier finds empty tables.
                dump.load(target, page, frozen=True)
            dump.continue_after(target, dump.last_ids(source))
            for words in search.all_words(source):
                search.add(Transaction(target, NOBODY), dict(words))
        dump.analyze(target)


def _locked(connection: sa.Connection, names: str) -> bool:
    """Shut readers out of these tables. Return False if one of them had to be let through first."""
    try:
        with connection.begin_nested():
            connection.exec_driver_sql(f"LOCK TABLE {names}")
    except sa.exc.DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) != DEADLOCK:
            raise
        return False
    return True
