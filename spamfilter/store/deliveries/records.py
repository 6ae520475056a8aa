"""The record of each delivery."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import among
from spamfilter.store.database import Transaction
from spamfilter.store.deliveries.schema import delivery_records as records
from spamfilter.store.lists import Condition, Search, contains, in_period
from spamfilter.store.schema import accounts, messages
from spamfilter.terms import NOBODY


class DeliveryRecord(NamedTuple):
    """A row of `delivery_records`, where the columns are explained."""

    account_id: int | None
    delivered_at: datetime
    door: str
    recipient: str
    identity: str
    sender: str
    header_id: str
    verdict: str
    score: float
    points: float
    found_in_junk: bool
    subject: str
    terms: Sequence[tuple[str, float]]


class Envelope(NamedTuple):
    """All that an operator may see of a delivery."""

    account: str | None
    delivered_at: datetime
    door: str
    recipient: str
    sender: str
    header_id: str
    verdict: str
    score: float
    points: float
    found_in_junk: bool


_ALL_COLUMNS = sa.select(*records.c[DeliveryRecord._fields])
_NEWEST_FIRST = records.c.delivered_at.desc(), records.c.id.desc()


def add(connection: sa.Connection, new: Sequence[DeliveryRecord]) -> None:
    """Store records, but none of an account that has been removed meanwhile."""
    wanted = sorted({record.account_id for record in new if record.account_id})
    query = sa.select(accounts.c.id).where(accounts.c.id.in_(wanted))
    owners = {None, *connection.scalars(query)}
    if rows := [record._asdict() for record in new if record.account_id in owners]:
        connection.execute(records.insert(), rows)


def own(tx: Transaction, wanted: Search, offset: int, limit: int) -> list[DeliveryRecord]:
    """Return the account's records that a search finds, newest first."""
    query = _ALL_COLUMNS.where(tx.owns(records), *_conditions(wanted, records.c.subject))
    query = query.where(*(contains(records.c.subject, text) for text in wanted.subjects))
    rows = tx.rows(query.order_by(*_NEWEST_FIRST).offset(offset).limit(limit))
    return list(map(DeliveryRecord._make, rows))


def envelopes(connection: sa.Connection, wanted: Search, offset: int, limit: int) -> list[Envelope]:
    """Return every account's deliveries that a search finds. No subject is read or searched."""
    query = sa.select(accounts.c.name, *records.c[Envelope._fields[1:]])
    query = query.outerjoin_from(records, accounts).where(*_conditions(wanted, accounts.c.name))
    rows = connection.execute(query.order_by(*_NEWEST_FIRST).offset(offset).limit(limit))
    return list(map(Envelope._make, rows))


def _conditions(wanted: Search, also: sa.Column[str]) -> list[Condition]:
    """Return a search's conditions. A bare word may be in the envelope, or in the column `also`."""
    anywhere = records.c.sender, records.c.recipient, records.c.header_id, also
    addressee = [records.c.recipient, *([also] if also.table is accounts else [])]

    def has(text: str) -> Condition:
        return sa.or_(*(contains(column, text) for column in anywhere))

    return [
        *map(has, [*wanted.words, *wanted.phrases]),
        *(has(text).is_not(True) for text in wanted.excluded),  # An account's name may be null.
        *(contains(records.c.sender, text) for text in wanted.senders),
        *(sa.or_(*(contains(column, text) for column in addressee)) for text in wanted.recipients),
        *(contains(records.c.header_id, text) for text in wanted.header_ids),
        *in_period(records.c.delivered_at, wanted),
    ]


def latest_of(tx: Transaction, identity: str) -> DeliveryRecord | None:
    """Return the newest record of a message."""
    query = _ALL_COLUMNS.where(tx.owns(records), records.c.identity == identity)
    row = tx.execute(query.order_by(records.c.id.desc()).limit(1)).first()
    return DeliveryRecord._make(row) if row else None


def exist(tx: Transaction) -> bool:
    """Return whether the account has any record."""
    return bool(tx.execute(sa.select(sa.exists().where(tx.owns(records)))).scalar())


def senders(tx: Transaction, before: datetime | None) -> list[tuple[int, str]]:
    """Return the id and sender of the account's records, or of those from before a time."""
    query = sa.select(records.c.id, records.c.sender).where(_owned(tx))
    query = query.where(*in_period(records.c.delivered_at, Search(before=before)))
    return [(key, sender) for key, sender in tx.rows(query)]


def ids_of(tx: Transaction, identities: Iterable[str]) -> list[int]:
    """Return the ids of the records of the messages with these identities."""
    query = sa.select(records.c.id).where(_owned(tx), among(tx, records.c.identity, identities))
    return list(tx.execute(query).scalars())


def delete(tx: Transaction, record_ids: Iterable[int]) -> int:
    """Delete records, and return how many."""
    chosen = among(tx, records.c.id, record_ids)
    return tx.execute(records.delete().where(_owned(tx), chosen)).rowcount


def count_before(tx: Transaction, moment: datetime) -> int:
    """Return how many records are from before a time."""
    query = sa.select(sa.func.count()).where(_owned(tx), records.c.delivered_at < moment)
    return int(tx.execute(query).scalar_one())


def oldest(tx: Transaction) -> datetime | None:
    """Return the time of the account's oldest record or, for NOBODY, of the whole site's."""
    query = sa.select(sa.func.min(records.c.delivered_at))
    return tx.execute(query if tx.account_id == NOBODY else query.where(_owned(tx))).scalar()


def delete_before(tx: Transaction, moment: datetime) -> int:
    """Delete the records from before a time, and return how many."""
    return tx.execute(records.delete().where(_owned(tx), records.c.delivered_at < moment)).rowcount


def delete_of_messages(tx: Transaction, message_ids: Iterable[int]) -> None:
    """Delete the records of these stored messages.

    One that was delivered in a wrapper, or before its subject was tagged, had another identity
    then, so its record is known by the sender and the Message-ID.
    """
    chosen = among(tx, messages.c.id, list(message_ids))
    identities = sa.select(messages.c.identity).where(chosen)
    names = sa.select(*messages.c["sender_address", "header_id"]).where(
        chosen, messages.c.header_id != ""
    )
    is_theirs = sa.or_(
        records.c.identity.in_(identities), sa.tuple_(*records.c["sender", "header_id"]).in_(names)
    )
    tx.execute(records.delete().where(tx.owns(records), is_theirs))


def _owned(tx: Transaction) -> Condition:
    """Return the condition for the account's records. NOBODY has those without an owner."""
    return records.c.account_id.is_(None) if tx.account_id == NOBODY else tx.owns(records)
