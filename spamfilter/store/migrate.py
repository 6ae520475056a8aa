"""Bring a store up to this program's format when it is opened."""

import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import sqlalchemy as sa

from spamfilter.errors import StoreError
from spamfilter.store.database import Database
from spamfilter.store.faults import explained
from spamfilter.store.locks import lock


def known_revisions() -> list[str]:
    """Return the revisions, oldest first, from file names, so that Alembic is not imported."""
    names = (file.name for file in files("spamfilter.migrations.versions").iterdir())
    return sorted(name[:4] for name in names if name[:4].isdigit())


def safety_copy(file: Path) -> Path:
    """Return where a SQLite store is copied to for as long as it is being migrated."""
    return file.with_name(f"{file.name}.before-migration")


def ensure_current(database: Database, *, migrate: bool = True) -> None:
    """Create or migrate the store. With `migrate` off, refuse one that would need it."""
    newest = known_revisions()[-1]
    if _revision(database) == newest:
        return
    if not migrate:
        raise StoreError(
            f"The store {database.name} is missing or out of date. Run `spamfilter check` once."
        )
    with lock(database, "migration"):
        revision = _revision(database)  # another process may have been first
        if revision == newest:
            return
        if database.file:
            _prepare_file(database, database.file, keep_copy=revision is not None)
        upgrade(database)
        if database.file:
            safety_copy(database.file).unlink(missing_ok=True)


def _revision(database: Database) -> str | None:
    if database.file and not database.file.exists():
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


def _prepare_file(database: Database, file: Path, *, keep_copy: bool) -> None:
    try:
        file.touch(mode=0o600)
        if keep_copy:
            safety_copy(file).unlink(missing_ok=True)
            safety_copy(file).touch(mode=0o600)
    except OSError as error:
        raise StoreError(
            f"Cannot write {file}: {error.strerror}. Check the folder's permissions and free space."
        ) from error
    with explained(database.name), closing(sqlite3.connect(file, database.lock_timeout)) as store:
        store.execute("PRAGMA journal_mode = WAL")
        if keep_copy:
            with closing(sqlite3.connect(safety_copy(file))) as copy:
                store.backup(copy)


def upgrade(database: Database, revision: str = "head") -> None:
    """Run the migrations up to a revision, in one transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    folder = str(files("spamfilter.migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    with database.transaction(write=True) as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
