"""The database's own files: scrubbing and checking them."""

from spamfilter.errors import StoreError
from spamfilter.store.database import Database, Transaction
from spamfilter.store.migrate import safety_copy


def scrub(database: Database) -> None:
    """Rewrite a SQLite file, as deleted text lingers in free space and in the log."""
    if database.file is None:
        return
    safety_copy(database.file).unlink(missing_ok=True)
    with database.connect() as connection:
        # FTS5 keeps deleted words until its segments are merged.
        connection.exec_driver_sql("INSERT INTO message_words (message_words) VALUES ('optimize')")
        connection.exec_driver_sql("VACUUM")
        busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    if busy:
        raise StoreError(
            "The mail is deleted, but another process is reading the store, so traces remain in "
            "its files. Run the same delete again when that process has finished."
        )


def damage(tx: Transaction) -> list[str]:
    if not tx.on_sqlite:
        return []
    findings = tx.connection.exec_driver_sql("PRAGMA quick_check(5)").scalars()
    return [finding for finding in findings if finding != "ok"]
