"""The work that changes have left to do. It is kept in the store, so any process can do it."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa

from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.schema import pending_work
from spamfilter.terms import now

# Every label runs it, and SQLAlchemy compiles its own upserts anew each time.
MARK = sa.text("""
    INSERT INTO pending_work (account_id, kind, marked_at) VALUES (:account, :kind, :now)
    ON CONFLICT (account_id, kind) DO UPDATE SET marked_at = excluded.marked_at""").bindparams(
    sa.bindparam("now", type_=pending_work.c.marked_at.type)
)
MARKS = sa.select(*pending_work.c["kind", "marked_at"]).where(pending_work.c.account_id == ACCOUNT)


class Work(StrEnum):
    """The work that follows a delete. The marks of stale verdicts are in app/staleness.py."""

    DELETE_TOKENS = "delete_tokens"  # the vocabulary may hold words of deleted mail
    SCRUB = "scrub"  # the database's files may hold deleted bytes


def mark(tx: Transaction, work: str, at: datetime | None = None) -> None:
    """Note that the work is needed, as of that time or of now."""
    tx.run(MARK, kind=str(work), now=at or now())


def marks(tx: Transaction) -> dict[str, datetime]:
    """Return when each kind of work that is not done was last called for."""
    return {row.kind: row.marked_at for row in tx.run(MARKS)}


def clear(tx: Transaction, work: str, seen: datetime) -> None:
    """Note that the work is done, unless it was called for again after the mark `seen`."""
    its_mark = pending_work.c.kind == work, pending_work.c.marked_at == seen
    tx.execute(pending_work.delete().where(tx.owns(pending_work), *its_mark))


def by_account(connection: sa.Connection, *kinds: str) -> dict[int, datetime]:
    """Return the newest mark of these kinds, by the id of each account that has one."""
    query = sa.select(pending_work.c.account_id, pending_work.c.marked_at)
    query = query.where(pending_work.c.kind.in_(kinds)).order_by(pending_work.c.marked_at)
    return {row.account_id: row.marked_at for row in connection.execute(query)}
