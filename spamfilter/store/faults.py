"""Database errors as sentences that name the remedy."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError

from spamfilter.errors import UNREADABLE, DamageError, LockedError, StoreError

LOCKED = "is locked by another process. Wait for that to finish, or stop it, and try again."
FULL = "cannot be written: the disk is full or failing. Free some space and try again."
DAMAGED = (
    "is damaged, or is not a spamfilter store. Run `spamfilter repair`. If that fails, restore a "
    "backup into an empty data folder."
)
FORBIDDEN = "cannot be opened for writing. Check that its folder exists, and their permissions."
REPAIR = "Run `spamfilter repair` to rebuild it from the stored mail."

# SQLite's error names, and PostgreSQL's SQLSTATE codes.
REMEDIES = {
    "SQLITE_BUSY": LOCKED,
    "SQLITE_LOCKED": LOCKED,
    "SQLITE_FULL": FULL,
    "SQLITE_IOERR": FULL,
    "SQLITE_CORRUPT": DAMAGED,
    "SQLITE_NOTADB": DAMAGED,
    "SQLITE_CANTOPEN": FORBIDDEN,
    "SQLITE_READONLY": FORBIDDEN,
    "55P03": LOCKED,
    "53100": FULL,
    "25006": "is read-only. Connect to a database that takes writes.",
    "XX001": DAMAGED,
    "XX002": DAMAGED,
}


def unreadable(what: str, remedy: str = REPAIR) -> DamageError:
    """Return the error for a stored value that cannot be unpacked."""
    return DamageError(f"{what} in the store is damaged. {remedy}")


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Take any failure to make sense of stored values as damage that a repair mends."""
    try:
        yield
    except UNREADABLE:
        raise unreadable(what) from None
    except (DBAPIError, sqlite3.Error) as error:
        if is_damage(error):
            raise unreadable(what) from None
        raise


@contextmanager
def explained(store_name: str) -> Iterator[None]:
    """Turn a database's errors into a StoreError that names the remedy."""
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        remedy = _remedy(error)
        kind = {DAMAGED: DamageError, LOCKED: LockedError}.get(remedy, StoreError)
        raise kind(f"The store {store_name} {remedy}") from error


def is_damage(error: DBAPIError | sqlite3.Error) -> bool:
    """Return whether a database's error says that what it read is damaged."""
    return _remedy(error) == DAMAGED


def _remedy(error: DBAPIError | sqlite3.Error) -> str:
    cause = error.orig if isinstance(error, DBAPIError) else error
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
    for start, remedy in REMEDIES.items():
        if code.startswith(start):
            return remedy
    if str(cause).startswith("Could not decode"):  # the rest of it quotes the text
        return DAMAGED
    first_line = str(cause).partition("\n")[0]  # later lines may quote mail
    return f"cannot be used: {first_line}. Check the database and SPAMFILTER_DATABASE."
