"""Bring a store up to this program's format when it is opened."""

import sqlite3
from contextlib import closing, suppress
from importlib.resources import files
from pathlib import Path

import sqlalchemy as sa

from spamfilter.errors import DamageError, StoreError
from spamfilter.store.database import Database
from spamfilter.store.faults import explained
from spamfilter.store.locks import lock
from spamfilter.store.ownership import make_if_missing


def known_revisions() -> list[str]:
    """Return the revisions, oldest first, from file names, so that Alembic is not imported."""
    names = (file.name for file in files("spamfilter.migrations.versions").iterdir())
    return sorted(name[:4] for name in names if name[:4].isdigit())


def refuse_if_emptied(database: Database, *, is_own_file: bool) -> None:
    """Refuse a SQLite file of 0 bytes that once was a store. SQLite would take it for a new one.

    It was one if its marker or a job's lock lies beside it, or if only spamfilter makes that file.
    """
    file = database.file
    if not (file and _is_empty(file)):
        return
    job_lock = Path(f"{file.resolve()}.job-1.lock")  # A copied store has no marker.
    if not (is_own_file or _marker(file).exists() or job_lock.exists()):
        return
    with lock(database, "migration"):  # another process may be making it this instant
        if _is_empty(file):
            raise DamageError(
                f"The store {file} has been cut to 0 bytes, and has lost all that it held. Remove "
                "that file, then restore a backup with `spamfilter restore FILE`, or start afresh."
            )


def _is_empty(file: Path) -> bool:
    return file.is_file() and not file.stat().st_size


def _marker(file: Path) -> Path:
    """Return the empty file which says that a store was made here."""
    return Path(f"{file.resolve()}.created")


def ensure_current(database: Database, *, migrate: bool = True) -> None:
    """Create or migrate the store. With `migrate` off, refuse one that would need it."""
    newest = known_revisions()[-1]
    if revision_of(database) == newest:
        return
    if not migrate:
        raise StoreError(
            f"The store {database.name} is missing or out of date. Run `spamfilter check` once."
        )
    with lock(database, "migration"):
        if revision_of(database) == newest:  # Another process was first.
            return
        if database.file:  # A migration of an earlier release may have left this copy of the mail.
            Path(f"{database.file}.before-migration").unlink(missing_ok=True)
        upgrade(database)
        if database.file:
            with suppress(OSError):
                _marker(database.file).touch(mode=0o600)
            with suppress(StoreError):  # A vacuum only saves space, and a scrub makes one too.
                database.vacuum()


def revision_of(database: Database) -> str | None:
    """Return the revision of the store's schema, or None if it has none yet."""
    if database.file and (not database.file.exists() or _is_empty(database.file)):
        return None
    with database.transaction() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return None
        version = sa.table("alembic_version", sa.column("version_num"))
        revision: str | None = connection.scalar(version.select())
    if revision is not None and revision not in known_revisions():
        raise StoreError(
            f"The store {database.name} was written by a newer spamfilter. "
            "Upgrade this one; the store was left as it is."
        )
    return revision


def _prepare_file(database: Database, file: Path) -> None:
    is_new = not file.exists()
    try:
        # SQLite would take over the log of a removed store, if a server still has that open.
        for ending in ("-wal", "-shm") if is_new else ():
            Path(f"{file.resolve()}{ending}").unlink(missing_ok=True)
        make_if_missing(file.resolve(), file.resolve(), 0o600)
    except OSError as error:
        raise StoreError(
            f"Cannot write {file}: {error.strerror}. Check the folder's permissions and free space."
        ) from error
    with explained(database.name), closing(sqlite3.connect(file, database.lock_timeout)) as store:
        try:
            store.execute("PRAGMA journal_mode = WAL")
        finally:
            # A full disk leaves an empty file, which would pass for an emptied store.
            if is_new and _is_empty(file):
                file.resolve().unlink()


def upgrade(database: Database, revision: str = "head") -> None:
    """Run the migrations up to a revision, in one transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    folder = str(files("spamfilter.migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    if database.file:
        _prepare_file(database, database.file)
    with database.rewriting(), database.transaction(write=True) as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
