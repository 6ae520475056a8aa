"""Named locks on a whole store. The system frees one as soon as its holder dies."""

import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import sqlalchemy as sa

from spamfilter.errors import BusyError, StoreError
from spamfilter.store.database import Database
from spamfilter.store.ownership import make_if_missing

POLL_SECONDS = 0.05


def lock(database: Database, name: str, *, wait: bool = True) -> AbstractContextManager[None]:
    """Hold the store's lock of that name. With `wait` off, a held one raises BusyError at once.

    It is not re-entrant.
    """
    if database.file:
        return _file_lock(database.file.resolve(), name, wait)
    return _advisory_lock(database, name, wait)


def is_held(database: Database, name: str) -> bool:
    """Return whether anybody holds the store's lock of that name."""
    try:
        with lock(database, name, wait=False):
            return False
    except BusyError:
        return True


def _busy(name: str) -> BusyError:
    return BusyError(f"Another {name} is running on this store. Try again when it has finished.")


@contextmanager
def _file_lock(store: Path, name: str, wait: bool) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to import, and most commands take no lock

    path = store.with_name(f"{store.name}.{name}.lock")
    try:
        make_if_missing(path, store, 0o666)
        held = FileLock(path).acquire(blocking=wait, poll_interval=POLL_SECONDS)
    except Timeout:
        raise _busy(name) from None
    except OSError as error:
        raise StoreError(
            f"Cannot write {path}: {error.strerror}. Check the folder's permissions and free space."
        ) from error
    with held:
        yield


@contextmanager
def _advisory_lock(database: Database, name: str, wait: bool) -> Iterator[None]:
    key = zlib.crc32(f"spamfilter {name}".encode())
    with database.connect() as connection:
        while not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(key))):
            if not wait:
                raise _busy(name)
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            connection.execute(sa.select(sa.func.pg_advisory_unlock(key)))
