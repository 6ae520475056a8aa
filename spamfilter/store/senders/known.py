"""The index of known senders, and the spam that imitates them."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from spamfilter.store.bulk import among, execute_many, rows_among
from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.senders.schema import known_senders as known
from spamfilter.store.senders.schema import sender_claims as claims

_VALUES = sa.select(known.c.key, known.c.value).where(known.c.account_id == ACCOUNT)
_ADD = """
    INSERT INTO known_senders (account_id, key, value, sources) VALUES (?, ?, ?, ?)
    ON CONFLICT (account_id, key, value)
    DO UPDATE SET sources = known_senders.sources + excluded.sources"""
_IMITATED = sa.select(claims.c.imitates, claims.c.message_id).where(claims.c.account_id == ACCOUNT)


def look_up(tx: Transaction, keys: Collection[str]) -> dict[str, list[str]]:
    """Return the values of each of these keys that has any, in alphabetical order."""
    found = defaultdict(list)
    for key, value in (
        sorted(map(tuple, rows_among(tx, _VALUES, known.c.key, keys))) if keys else ()
    ):
        found[key].append(value)
    return dict(found)


def whole(tx: Transaction) -> dict[tuple[str, str], int]:
    """Return the number of sources of every entry."""
    rows = tx.rows(sa.select(known.c.key, known.c.value, known.c.sources).where(tx.owns(known)))
    return {(key, value): sources for key, value, sources in rows}


def add(tx: Transaction, changes: Mapping[tuple[str, str], int]) -> None:
    """Add these numbers to the entries' sources, and delete the entries that have none left."""
    execute_many(tx, _ADD, ((tx.account_id, *entry, n) for entry, n in changes.items() if n))
    if fewer := {key for (key, _), number in changes.items() if number < 0}:
        is_gone = among(tx, known.c.key, fewer), known.c.sources <= 0
        tx.execute(known.delete().where(tx.owns(known), *is_gone))


def imitations_of(tx: Transaction, senders: Collection[str]) -> dict[str, list[int]]:
    """Return the ids of the spam that imitates each of these known senders, where any does."""
    found = defaultdict(list)
    for sender, message_id in rows_among(tx, _IMITATED, claims.c.imitates, senders):
        found[sender].append(message_id)
    return dict(found)


def imitations(tx: Transaction) -> dict[int, str]:
    """Return the known sender whom each spam message imitates, by its id, where it does."""
    query = sa.select(claims.c.message_id, claims.c.imitates).where(tx.owns(claims))
    return dict(map(tuple, tx.rows(query.where(claims.c.imitates.is_not(None)))))


def set_imitations(tx: Transaction, by_message: Mapping[int, str | None]) -> None:
    """Note the known sender whom each of these messages imitates, or with None that it is none."""
    its_row = claims.c.message_id == sa.bindparam("message"), tx.owns(claims)
    if rows := [{"message": key, "imitates": sender} for key, sender in by_message.items()]:
        tx.execute(claims.update().where(*its_row), rows)
