"""The database's own files: scrubbing them."""

from spamfilter.errors import StoreError
from spamfilter.store import accounts, pending, search
from spamfilter.store.database import Database, Transaction
from spamfilter.store.locks import lock
from spamfilter.store.pending import Work

# A scrub holds up every writer. Up to this size it takes a fraction of a second.
MAX_SHARED_BYTES_BY_DAY = 32 << 20


def scrub_if_due(database: Database, *, at_night: bool) -> str | None:
    """Scrub the store if a delete calls for it. Return a warning if that is left for later."""
    with lock(database, "scrub"):
        with database.transaction() as connection:
            marks = pending.by_account(connection, Work.SCRUB)
            is_shared = len(accounts.ids_by_name(connection)) > 1
        if not marks:
            return None
        later = "Traces of the deleted mail stay in the store's files until the nightly job."
        size = database.file.stat().st_size if database.file else 0
        if is_shared and not at_night and size > MAX_SHARED_BYTES_BY_DAY:
            return f"{later} Rewriting them now would hold up the other accounts."
        try:
            scrub(database)
            with database.transaction(write=True) as connection:
                for account_id, marked_at in marks.items():
                    pending.clear(Transaction(connection, account_id), Work.SCRUB, marked_at)
        except StoreError as error:
            return f"{later} {error}"
    return None


def scrub(database: Database) -> None:
    """Rewrite a SQLite file, as deleted text lingers in free space and in the log."""
    if database.file is None:
        return
    with database.transaction(write=True) as connection:
        search.purge(connection)
    database.vacuum()
    database.empty_log()
