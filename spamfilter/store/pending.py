"""The work that changes have left to do. It is kept in the store, so any process can do it."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa

from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.schema import accounts, pending_work
from spamfilter.terms import now

# Every label runs it, and SQLAlchemy compiles its own upserts anew each time.
MARK = sa.text("""
    INSERT INTO pending_work (account_id, kind, marked_at) VALUES (:account, :kind, :now)
    ON CONFLICT (account_id, kind) DO UPDATE SET marked_at = excluded.marked_at""").bindparams(
    sa.bindparam("now", type_=pending_work.c.marked_at.type)
)
MARKS = sa.select(*pending_work.c["kind", "marked_at"]).where(pending_work.c.account_id == ACCOUNT)


class Work(StrEnum):
    """The kinds of work."""

    RECLASSIFY = "reclassify"  # stored verdicts are stale
    RECLASSIFY_NEAR = "reclassify_near"  # single labels have moved the scores
    CATCH_UP = "catch_up"  # only the likeliest verdicts to change have followed them
    DELETE_TOKENS = "delete_tokens"  # the vocabulary may hold words of deleted mail
    SCRUB = "scrub"  # the database's files may hold deleted bytes


LAGGING = Work.RECLASSIFY_NEAR, Work.CATCH_UP


def mark(tx: Transaction, work: Work, at: datetime | None = None) -> None:
    """Note that the work is needed, as of that time or of now."""
    tx.run(MARK, kind=work.value, now=at or now())


def mark_all(tx: Transaction, work: Work, but: Collection[int] = ()) -> None:
    """Note that every account needs the work, except those with the ids in `but`."""
    # The lock keeps an account from being removed meanwhile.
    ids = (
        sa.select(accounts.c.id).order_by(accounts.c.id).with_for_update(read=True, key_share=True)
    )
    for account_id in tx.execute(ids).scalars().all():
        if account_id not in but:
            mark(replace(tx, account_id=account_id), work)


def marked_at(tx: Transaction, work: Work) -> datetime | None:
    """Return when the work was last called for, or None if it is done."""
    return marks(tx).get(work)


def marks(tx: Transaction) -> dict[str, datetime]:
    """Return when each kind of work that is not done was last called for."""
    return {row.kind: row.marked_at for row in tx.run(MARKS)}


def scores_lag(tx: Transaction) -> bool:
    """Return whether single labels have left stored scores behind the model."""
    return not marks(tx).keys().isdisjoint(LAGGING)


def clear(tx: Transaction, work: Work, seen: datetime) -> None:
    """Note that the work is done, unless it was called for again after the mark `seen`."""
    its_mark = pending_work.c.kind == work, pending_work.c.marked_at == seen
    tx.execute(pending_work.delete().where(tx.owns(pending_work), *its_mark))


def by_account(connection: sa.Connection, *kinds: Work) -> dict[int, datetime]:
    """Return the newest mark of these kinds, by the id of each account that has one."""
    query = sa.select(pending_work.c.account_id, pending_work.c.marked_at)
    query = query.where(pending_work.c.kind.in_(kinds)).order_by(pending_work.c.marked_at)
    return {row.account_id: row.marked_at for row in connection.execute(query)}
