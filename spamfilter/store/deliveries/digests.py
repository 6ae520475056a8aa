"""What a digest lists, and how far an account's digests have come."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import among, insert
from spamfilter.store.database import Transaction
from spamfilter.store.deliveries.schema import delivery_records as records
from spamfilter.store.deliveries.schema import digests
from spamfilter.store.imap.schema import deliveries as imap_deliveries
from spamfilter.store.schema import messages
from spamfilter.terms import LabelSource, Verdict


class DigestState(NamedTuple):
    """An account's row of `digests`."""

    made_at: datetime | None = None
    last_record_id: int = 0
    error: str | None = None


class DigestEntry(NamedTuple):
    """A new message that has no label. Its score and verdict are today's, if it is stored."""

    identity: str
    sender: str
    subject: str
    score: float
    verdict: str
    message_id: int | None  # if it is stored
    marked_as_spam: bool  # spamd or the milter told the mail server so
    found_in_junk: bool
    sides: frozenset[str] = frozenset()  # of the IMAP mailboxes, where it was last seen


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
    """Return the mail that came since the last digest, and has no label yet.

    With no earlier digest, it starts at `since`.
    """
    same = sa.and_(tx.owns(messages), messages.c.identity == records.c.identity)
    is_marked = (records.c.verdict == Verdict.SPAM) & (records.c.door != "imap")
    is_new = records.c.id > last.last_record_id if last.made_at else records.c.delivered_at > since
    latest = (sa.func.coalesce(messages.c[name], records.c[name]) for name in ("score", "verdict"))
    recorded = (
        sa.select(*records.c["identity", "sender", "subject"], *latest, messages.c.id)
        .add_columns(is_marked, records.c.found_in_junk)
        .outerjoin_from(records, messages, same)
        .where(tx.owns(records), is_new, messages.c.label.is_(None))
        # Of a message's deliveries, the harshest is read last, and so replaces the others.
        .order_by(records.c.found_in_junk, is_marked, records.c.score)
    )
    columns = messages.c["identity", "sender_address", "subject", "score", "verdict", "id"]
    unrecorded = (
        sa.select(*columns, sa.false(), sa.false())
        .where(tx.owns(messages), messages.c.stored_at > (last.made_at or since))
        .where(messages.c.label.is_(None), messages.c.origin != LabelSource.SAMPLE)
        .where(~sa.exists().where(tx.owns(records), records.c.identity == messages.c.identity))
    )
    found = {row.identity: DigestEntry(*row) for row in (*tx.rows(unrecorded), *tx.rows(recorded))}
    identity, side = imap_deliveries.c["identity", "side"]
    seen = sa.select(identity, side).where(tx.owns(imap_deliveries), side.is_not(None))
    for key, its_side in tx.rows(seen.where(among(tx, identity, found))):
        found[key] = found[key]._replace(sides=found[key].sides | {its_side})
    return list(found.values())
