"""Whom the owner wrote to, from which addresses, and under which Message-IDs."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import among, execute_many, insert
from spamfilter.store.database import Transaction
from spamfilter.store.senders.schema import correspondents, sent_messages


class Correspondent(NamedTuple):
    """What sent mail has shown of an address."""

    is_recipient: bool = False
    is_own: bool = False
    written_at: datetime | None = None


def of(tx: Transaction, addresses: Iterable[str]) -> dict[str, Correspondent]:
    """Return those of these addresses that are on record."""
    query = sa.select(correspondents.c.address, *correspondents.c[Correspondent._fields])
    query = query.where(tx.owns(correspondents), among(tx, correspondents.c.address, addresses))
    return {address: Correspondent(*rest) for address, *rest in tx.rows(query)}


def everybody(tx: Transaction) -> list[str]:
    """Return every address that is on record."""
    query = sa.select(correspondents.c.address).where(tx.owns(correspondents))
    return list(tx.execute(query).scalars())


def save(tx: Transaction, by_address: Mapping[str, Correspondent]) -> None:
    """Add or replace these addresses."""
    row = insert(tx, correspondents).values(account_id=tx.account_id)
    replaced = {name: row.excluded[name] for name in Correspondent._fields}
    upsert = row.on_conflict_do_update(index_elements=["account_id", "address"], set_=replaced)
    if by_address:
        tx.execute(upsert, [{"address": key} | new._asdict() for key, new in by_address.items()])


def add_sent(tx: Transaction, rows: set[tuple[str, str]]) -> int:
    """Store pairs of a Message-ID's key and a domain, and return how many were new."""
    query = sa.select(sent_messages.c.key, sent_messages.c.domain).where(tx.owns(sent_messages))
    known = tx.rows(query.where(among(tx, sent_messages.c.key, {key for key, _ in rows})))
    new = sorted(rows - set(map(tuple, known)))
    sql = "INSERT INTO sent_messages (account_id, key, domain) VALUES (?, ?, ?)"
    execute_many(tx, sql, ((tx.account_id, *row) for row in new))
    return len(new)


def count(tx: Transaction) -> int:
    """Return the number of addresses that the owner wrote to."""
    query = sa.select(sa.func.count()).where(tx.owns(correspondents), correspondents.c.is_recipient)
    return int(tx.execute(query).scalar_one())
