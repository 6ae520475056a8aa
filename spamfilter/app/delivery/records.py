"""Searching the record of deliveries, and letting it expire."""

from datetime import timedelta

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.accounts.settings import load_settings
from spamfilter.app.messages.query import parse_query
from spamfilter.errors import SpamFilterError
from spamfilter.store import messages, pending
from spamfilter.store.database import Database, Transaction
from spamfilter.store.deliveries import records, sightings
from spamfilter.store.deliveries.records import DeliveryRecord, Envelope
from spamfilter.store.pending import Work
from spamfilter.terms import NOBODY, now

SIGHTINGS_KEPT = timedelta(days=30)  # about as long as mail waits in a Trash


def own_deliveries(
    account: Account, query: str, offset: int, limit: int
) -> list[tuple[DeliveryRecord, int | None]]:
    """Return the account's records that a query finds, each with its message's id if stored."""
    with account.read() as tx:
        found = records.own(tx, parse_query(query), offset, limit)
        stored = messages.find(tx, (record.identity for record in found))
    return [(record, stored.get(record.identity)) for record in found]


def all_deliveries(store: Store, query: str, offset: int, limit: int) -> list[Envelope]:
    """Return the envelopes of every account's deliveries that a query finds, newest first."""
    wanted = parse_query(query)
    if wanted.subjects:  # or an operator could find a subject out by guessing
        raise SpamFilterError("Subjects cannot be searched across accounts. Leave subject: out.")
    with store.database.transaction() as connection:
        return records.envelopes(connection, wanted, offset, limit)


def has_deliveries(account: Account) -> bool:
    """Return whether any of the account's deliveries is on record."""
    with account.read() as tx:
        return records.exist(tx)


def count_expiring(database: Database, account_id: int, days: int) -> int:
    """Return how many of an account's records, or of NOBODY's, are older than so many days."""
    with database.read(account_id) as tx:
        return records.count_before(tx, now() - timedelta(days=days))


def delete_expired_records(account: Account) -> None:
    """Delete the account's records that are past `record_days`, and those of no account."""
    with account.write() as tx:
        sightings.delete_before(tx, now() - SIGHTINGS_KEPT)
        deleted = 0
        for whose in (tx, Transaction(tx.connection, NOBODY)):
            days = load_settings(whose).record_days
            deleted += records.delete_before(whose, now() - timedelta(days=days))
        if deleted:
            pending.mark(tx, Work.SCRUB)
