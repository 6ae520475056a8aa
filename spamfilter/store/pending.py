"""The work that changes have left to do. It is kept in the store, so any process can do it."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa

from spamfilter.store.bulk import insert
from spamfilter.store.database import Transaction
from spamfilter.store.schema import accounts, pending_work
from spamfilter.terms import now


class Work(StrEnum):
    """The kinds of work."""

    RECLASSIFY = "reclassify"  # stored verdicts are stale
    DELETE_TOKENS = "delete_tokens"  # the vocabulary may hold words of deleted mail
    SCRUB = "scrub"  # the database's files may hold deleted bytes


def mark(tx: Transaction, work: Work) -> None:
    """Note that the work is needed, as of now."""
    row = insert(tx, pending_work).values(account_id=tx.account_id, kind=work, marked_at=now())
    renewed = {"marked_at": row.excluded.marked_at}
    tx.execute(row.on_conflict_do_update(index_elements=["account_id", "kind"], set_=renewed))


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
    query = sa.select(pending_work.c.marked_at).where(pending_work.c.kind == work)
    return tx.execute(query.where(tx.owns(pending_work))).scalar()


def clear(tx: Transaction, work: Work, seen: datetime) -> None:
    """Note that the work is done, unless it was called for again after the mark `seen`."""
    its_mark = pending_work.c.kind == work, pending_work.c.marked_at == seen
    tx.execute(pending_work.delete().where(tx.owns(pending_work), *its_mark))


def by_account(connection: sa.Connection, *kinds: Work) -> dict[int, datetime]:
    """Return the newest mark of these kinds, by the id of each account that has one."""
    query = sa.select(pending_work.c.account_id, pending_work.c.marked_at)
    query = query.where(pending_work.c.kind.in_(kinds)).order_by(pending_work.c.marked_at)
    return {row.account_id: row.marked_at for row in connection.execute(query)}
