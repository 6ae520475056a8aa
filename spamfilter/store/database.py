"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from spamfilter.errors import NotFoundError, StoreError, missing_extra
from spamfilter.store import read_only
from spamfilter.store.compiled import compiled_statement
from spamfilter.store.faults import explained
from spamfilter.store.schema import accounts
from spamfilter.terms import DEFAULT_SITE, NOBODY, SiteSettings

URL_EXAMPLES = "sqlite:////path/to/mail.db or postgresql://user@host/database"
MIN_SQLITE = (3, 35)  # the first with RETURNING
CHECKPOINT_SECONDS = 5.0
CHECKPOINT_TRY_SECONDS = 0.1

# Building a statement takes longer than running it, so those of every classification and every
# label are built once. They name the account by this parameter.
ACCOUNT = sa.bindparam("account", type_=sa.Integer)
LOCK_ACCOUNT = sa.select(accounts.c.id).where(accounts.c.id == ACCOUNT).with_for_update()


@dataclass(frozen=True)
class Transaction:
    """A transaction on behalf of one account."""

    connection: sa.Connection
    account_id: int
    site: SiteSettings = DEFAULT_SITE

    @property
    def on_sqlite(self) -> bool:
        """Whether the store is SQLite, and not PostgreSQL."""
        return self.connection.dialect.name == "sqlite"

    def execute(self, statement: sa.Executable, parameters: Any = None) -> sa.CursorResult[Any]:
        """Run a statement."""
        return self.connection.execute(statement, parameters)

    def run(self, statement: sa.Executable, **parameters: Any) -> Sequence[Any]:
        """Run a statement that was built once, with this account for ACCOUNT, and return its rows.

        An INSERT gets no defaults from Python.
        """
        parameters["account"] = self.account_id
        if self.on_sqlite:
            return compiled_statement(statement, tuple(parameters)).run(self.connection, parameters)
        result = self.connection.execute(statement, parameters)
        return result.all() if result.returns_rows else []

    def rows(self, query: sa.Executable) -> Sequence[Any]:
        """Return all the rows of a query."""
        return self.connection.execute(query).all()

    def owns(self, table: sa.FromClause) -> sa.ColumnElement[bool]:
        """Return the condition that keeps a query of this table to the account's rows."""
        return table.c.account_id == self.account_id


class Database:
    """A store's pool of connections. Threads may share it, and processes the store.

    If the store is removed and made anew, as by a restore, the next transaction uses the new one.
    """

    def __init__(
        self,
        location: str | Path,
        lock_timeout: float,
        site: SiteSettings = DEFAULT_SITE,
        *,
        tolerant: bool = False,
    ) -> None:
        """Take a URL, or the path of a SQLite file, and open nothing yet.

        A `tolerant` one also opens a SQLite file whose end is missing.
        """
        self.url = _url(location)
        self.lock_timeout = lock_timeout
        self.site = site
        self.file: Path | None = None
        if self.url.get_backend_name() == "sqlite":
            self.file = Path(str(self.url.database))
            self.engine = _sqlite_engine(self.url, self.file, lock_timeout, tolerant)
            self._read_only_engine = read_only.engine_for(self.file)
        else:
            self.engine = _postgresql_engine(self.url, lock_timeout)

    @property
    def name(self) -> str:
        """The store's name for messages to people, with no password in it."""
        return str(self.file or self.url.set(query={}))

    @property
    def location(self) -> str | Path:
        """What opens the same store again. It may hold a password."""
        return self.file or self.url.render_as_string(hide_password=False)

    def close(self) -> None:
        """Close the connections."""
        self.engine.dispose()

    def vacuum(self) -> None:
        """Rewrite a SQLite file. From then on, it gives freed pages back to the disk."""
        with self.rewriting(), self.connect() as connection:
            connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
            connection.exec_driver_sql("VACUUM")

    @contextmanager
    def rewriting(self) -> Iterator[None]:
        """Empty the log if a large write fails, as it would otherwise keep the disk full."""
        try:
            yield
        except StoreError:
            with suppress(StoreError):
                self.empty_log()
            raise

    def empty_log(self) -> None:
        """Copy SQLite's write-ahead log into the file, and cut it to nothing.

        Writers wait while this waits for readers, so it makes many short tries. A try also fails at
        once while another process is making a checkpoint of its own.
        """
        if not self.file:
            return
        deadline = time.monotonic() + min(CHECKPOINT_SECONDS, self.lock_timeout)
        with self.connect() as connection:
            connection.detach()  # The pool must not hand on a connection with this short timeout.
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {CHECKPOINT_TRY_SECONDS * 1000:.0f}")
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() > deadline:
                    raise StoreError("Another process is reading the store, as a backup does.")
                time.sleep(CHECKPOINT_TRY_SECONDS)

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """Open a connection on which every statement commits by itself."""
        with explained(self.name), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sa.Connection]:
        """Open a transaction on the whole store. A reader sees one snapshot and blocks nobody."""
        if self.file:
            begin = "BEGIN IMMEDIATE" if write else "BEGIN"
        else:
            begin = "BEGIN" if write else "BEGIN ISOLATION LEVEL REPEATABLE READ"
        opened = self.connect() if write else self._connect_to_read()
        with opened as connection, connection.begin():
            driver: Any = connection.connection.driver_connection
            (driver.execute if self.file else connection.exec_driver_sql)(begin)
            yield connection

    @contextmanager
    def _connect_to_read(self) -> Iterator[sa.Connection]:
        """Open a connection, even if the disk is full or read-only."""
        with explained(self.name):
            opened: AbstractContextManager[sa.Connection]
            try:
                opened = self.engine.connect()
            except sa.exc.DBAPIError as error:
                if not (self.file and read_only.may_help(error)):
                    raise
                opened = read_only.connect(self._read_only_engine, self.file)
            with opened as connection:
                yield connection

    @contextmanager
    def read(self, account_id: int) -> Iterator[Transaction]:
        """Open a snapshot for an account."""
        with self.transaction() as connection:
            yield Transaction(connection, account_id, self.site)

    @contextmanager
    def write(self, account_id: int) -> Iterator[Transaction]:
        """Open a transaction as the account's only writer, which keeps its counts exact."""
        with self.transaction(write=True) as connection:
            tx = Transaction(connection, account_id, self.site)
            if not tx.run(LOCK_ACCOUNT):
                raise NotFoundError("This account was removed. See `spamfilter account list`.")
            yield tx

    @contextmanager
    def write_site(self) -> Iterator[Transaction]:
        """Open a transaction for what belongs to the whole site, and to no account."""
        with self.transaction(write=True) as connection:
            if not self.file:  # A repair or a restore locks this table to hold up every writer.
                connection.exec_driver_sql("LOCK TABLE accounts IN ROW SHARE MODE")
            yield Transaction(connection, NOBODY, self.site)


def _url(location: str | Path) -> sa.URL:
    if isinstance(location, Path):
        return sa.URL.create("sqlite", database=str(location))
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise StoreError(
            f"The database setting is not a URL. Write it as {URL_EXAMPLES}."
        ) from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise StoreError(f"The store must be a SQLite file or PostgreSQL: {URL_EXAMPLES}.")
    return sa.URL.create("sqlite", database=str(Path(str(url.database)).expanduser().absolute()))


# Both drivers are left in autocommit, and `transaction` says BEGIN itself: left alone, sqlite3
# begins too late for a snapshot or a write lock. Parameters are hidden as they hold mail.
# Pools have no cap, since a thread that holds a lock's connection needs another.


def _sqlite_engine(url: sa.URL, file: Path, lock_timeout: float, tolerant: bool) -> sa.Engine:
    if sqlite3.sqlite_version_info < MIN_SQLITE:
        raise StoreError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and the store needs 3.35 or later. "
            "Install spamfilter with a Python that brings its own SQLite, such as one from "
            "`uv python install`, or set SPAMFILTER_DATABASE to a PostgreSQL database."
        )
    engine = sa.create_engine(url, hide_parameters=True, max_overflow=-1)

    @sa.event.listens_for(engine, "do_connect")
    def open_file(_dialect: object, record: Any, *_: object) -> sqlite3.Connection:
        record.info["file"] = _identity(file)
        if not record.info["file"]:
            raise StoreError(
                f"The store {file} has been removed or emptied. "
                "Restore a backup with `spamfilter restore FILE`."
            )
        uri = f"{file.absolute().as_uri()}?mode=rw"  # Only a migration makes a store.
        return sqlite3.connect(
            uri, lock_timeout, isolation_level=None, check_same_thread=False, uri=True
        )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.executescript(
            f"PRAGMA writable_schema = {tolerant:d};"
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST;"
            "PRAGMA cache_size = -65536;"
            "PRAGMA wal_autocheckpoint = 12000; PRAGMA journal_size_limit = 67108864"
        )

    @sa.event.listens_for(engine, "checkout")
    def follow_file(connection: Any, record: Any, _proxy: object) -> None:
        # SQLite would go on reading and writing a file that has been removed.
        if record.info["file"] != (found := _identity(file)):
            with suppress(sqlite3.Error, OSError):
                if found or not file.exists():
                    # If it was only moved, its last commits are in a log that a restore removes.
                    connection.execute("PRAGMA wal_checkpoint")
            raise sa.exc.DisconnectionError  # The pool then connects again.

    return engine


def _identity(file: Path) -> tuple[int, int] | None:
    """Return what tells a file from a later one of its name, or None if it is missing or empty."""
    try:
        found = file.stat()
    except OSError:
        return None
    return (found.st_dev, found.st_ino) if found.st_size else None


def _postgresql_engine(url: sa.URL, lock_timeout: float) -> sa.Engine:
    # A prepared query soon gets one plan for any account and any array, which can take a hundred
    # times as long. With this threshold, unlike with None, executemany still prepares.
    options = {"autocommit": True, "connect_timeout": 10, "prepare_threshold": sys.maxsize}
    try:
        engine = sa.create_engine(
            url, connect_args=options, hide_parameters=True, pool_pre_ping=True, max_overflow=-1
        )
    except ImportError:
        raise StoreError(missing_extra("PostgreSQL", "postgresql")) from None

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # The timeout is set by a statement, as PgBouncer refuses it as a start-up parameter.
        connection.execute(f"SET lock_timeout = {round(lock_timeout * 1000)}")

    return engine
