"""What a digest lists, and how far an account's digests have come."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import insert
from spamfilter.store.database import Transaction
from spamfilter.store.deliveries.schema import delivery_records as records
from spamfilter.store.deliveries.schema import digests
from spamfilter.store.schema import messages
from spamfilter.terms import LabelSource, Verdict


class DigestState(NamedTuple):
    """An account's row of `digests`."""

    made_at: datetime | None = None
    last_record_id: int = 0
    error: str | None = None


class DigestEntry(NamedTuple):
    """A message that was junked or unsure."""

    identity: str
    sender: str
    subject: str
    score: float
    is_junked: bool
    message_id: int | None  # if it is stored


def state(tx: Transaction) -> DigestState:
    """Return how far the account's digests have come."""
    query = sa.select(*digests.c[DigestState._fields]).where(tx.owns(digests))
    return DigestState(*(tx.execute(query).first() or ()))


def save(tx: Transaction, new: DigestState) -> None:
    """Replace the account's state."""
    row = insert(tx, digests).values(account_id=tx.account_id, **new._asdict())
    tx.execute(row.on_conflict_do_update(index_elements=["account_id"], set_=new._asdict()))


def last_record_id(tx: Transaction) -> int:
    """Return the id of the account's newest record, or 0."""
    return tx.execute(sa.select(sa.func.max(records.c.id)).where(tx.owns(records))).scalar() or 0


def entries(tx: Transaction, last: DigestState, since: datetime) -> list[DigestEntry]:
    """Return the mail that was junked or unsure since the last digest, and has no label yet.

    A record tells what happened at delivery. Stored mail without one stands under its verdict.
    With no earlier digest, it starts at `since`.
    """
    same = sa.and_(tx.owns(messages), messages.c.identity == records.c.identity)
    is_junked = (records.c.verdict == Verdict.SPAM) | records.c.found_in_junk
    is_new = records.c.id > last.last_record_id if last.made_at else records.c.delivered_at > since
    recorded = (
        sa.select(*records.c["identity", "sender", "subject", "score"], is_junked, messages.c.id)
        .outerjoin_from(records, messages, same)
        .where(tx.owns(records), is_new, is_junked | (records.c.verdict == Verdict.UNSURE))
        .where(messages.c.label.is_(None))
        .order_by(is_junked)  # A junked delivery is read last, and so replaces any other.
    )
    columns = messages.c["identity", "sender_address", "subject", "score"]
    unrecorded = (
        sa.select(*columns, messages.c.verdict == Verdict.SPAM, messages.c.id)
        .where(tx.owns(messages), messages.c.stored_at > (last.made_at or since))
        .where(messages.c.label.is_(None), messages.c.verdict != Verdict.HAM)
        .where(messages.c.origin != LabelSource.SAMPLE)
        .where(~sa.exists().where(tx.owns(records), records.c.identity == messages.c.identity))
    )
    rows = [*tx.rows(unrecorded), *tx.rows(recorded)]
    return list({row.identity: DigestEntry(*row) for row in rows}.values())
