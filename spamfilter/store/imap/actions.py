"""Which mailbox and folders an action of the history concerns."""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store import history
from spamfilter.store.bulk import insert
from spamfilter.store.database import Transaction
from spamfilter.store.imap.schema import action_folders
from spamfilter.store.schema import actions
from spamfilter.terms import ActionKind, now


class FolderCount(NamedTuple):
    """A row of `imap_action_folders`."""

    mailbox: str
    source: str
    folder: str
    messages: int


def add(
    tx: Transaction, action_id: int | None, mailbox: str, counts: Mapping[tuple[str, str], int]
) -> None:
    """Add to an action, if it is on record, its numbers of messages by (source, folder)."""
    if not (action_id and any(counts.values()) and history.undoable(tx, action_id)):
        return
    for (source, folder), count in counts.items():
        if count:
            values = FolderCount(mailbox, source, folder, count)._asdict()
            row = insert(tx, action_folders).values(
                account_id=tx.account_id, action_id=action_id, **values
            )
            more = {"messages": action_folders.c.messages + count}
            key = list(action_folders.primary_key)
            tx.execute(row.on_conflict_do_update(index_elements=key, set_=more))


def for_filter_moves(tx: Transaction) -> int:
    """Return the action that lists the filter's moves: one an hour, lest they flood the history."""
    query = sa.select(actions).where(tx.owns(actions)).order_by(actions.c.id.desc()).limit(1)
    last = tx.execute(query).first()
    if last and last.kind == ActionKind.FILTER and now() - last.created_at < timedelta(hours=1):
        return int(last.id)
    return history.begin_action(tx, ActionKind.FILTER)


def folders_of(tx: Transaction, action_id: int) -> list[FolderCount]:
    """Return the folders that an action concerns."""
    columns = action_folders.c[FolderCount._fields]
    query = sa.select(*columns).where(tx.owns(action_folders)).order_by(*columns)
    return [
        FolderCount(*row) for row in tx.rows(query.where(action_folders.c.action_id == action_id))
    ]
