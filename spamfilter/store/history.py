"""Actions, and the label changes that each one made."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import execute_many
from spamfilter.store.database import Transaction
from spamfilter.store.schema import actions, label_changes
from spamfilter.terms import now


class LabelChange(NamedTuple):
    message_id: int
    old_label: str | None
    old_source: str | None
    new_label: str | None
    new_source: str | None
    verdict_before: str | None
    score_before: float | None


def begin_action(tx: Transaction, kind: str) -> int:
    row = actions.insert().returning(actions.c.id)
    return int(tx.execute(row, {"account_id": tx.account_id, "kind": kind}).scalar_one())


def record(tx: Transaction, action_id: int, changes: Sequence[LabelChange]) -> None:
    columns = ("account_id", "action_id", *LabelChange._fields)
    marks = ", ".join("?" * len(columns))
    sql = f"INSERT INTO label_changes ({', '.join(columns)}) VALUES ({marks})"
    execute_many(tx, sql, [(tx.account_id, action_id, *change) for change in changes])


def changes_of(tx: Transaction, action_id: int) -> list[LabelChange]:
    query = sa.select(*(label_changes.c[name] for name in LabelChange._fields))
    query = query.where(tx.owns(label_changes), label_changes.c.action_id == action_id)
    return [LabelChange(*row) for row in tx.rows(query.order_by(label_changes.c.id))]


def can_undo(tx: Transaction, action_id: int) -> bool:
    query = sa.select(actions.c.id).where(
        tx.owns(actions), actions.c.id == action_id, actions.c.undone_at.is_(None)
    )
    return tx.execute(query).first() is not None


def mark_undone(tx: Transaction, action_id: int) -> None:
    row = actions.update().where(tx.owns(actions), actions.c.id == action_id)
    tx.execute(row.values(undone_at=now()))


def last_change(tx: Transaction) -> int:
    query = sa.select(label_changes.c.id).where(tx.owns(label_changes))
    return tx.execute(query.order_by(label_changes.c.id.desc()).limit(1)).scalar() or 0


def changed_since(tx: Transaction, change_id: int) -> list[int]:
    """The messages whose label changed after that change, in order of their first change."""
    query = sa.select(label_changes.c.message_id).order_by(label_changes.c.id)
    later = query.where(tx.owns(label_changes), label_changes.c.id > change_id)
    return list(dict.fromkeys(tx.execute(later).scalars()))


def drop_empty_actions(tx: Transaction) -> None:
    in_use = sa.exists().where(label_changes.c.action_id == actions.c.id)
    tx.execute(actions.delete().where(tx.owns(actions), ~in_use))
