"""Actions as the history page lists them, summed up from their label changes."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import actions, label_changes


class ActionSummary(NamedTuple):
    id: int
    kind: str
    created_at: datetime
    undone_at: datetime | None
    spam: int
    ham: int
    forgotten: int
    first_message_id: int | None

    @property
    def changed(self) -> int:
        return self.spam + self.ham + self.forgotten


def latest(tx: Transaction, up_to: int | None, limit: int) -> list[ActionSummary]:
    """Newest first, from the action `up_to` back."""
    page = sa.select(actions).where(tx.owns(actions)).order_by(actions.c.id.desc()).limit(limit)
    if up_to is not None:
        page = page.where(actions.c.id <= up_to)
    chosen, label = page.subquery(), label_changes.c.new_label
    heading = [chosen.c[name] for name in ActionSummary._fields[:4]]
    query = sa.select(
        *heading,
        sa.func.count().filter(label == "spam"),
        sa.func.count().filter(label == "ham"),
        sa.func.count(label_changes.c.id).filter(label.is_(None)),
        sa.func.min(label_changes.c.message_id),
    ).outerjoin_from(chosen, label_changes, label_changes.c.action_id == chosen.c.id)
    return [
        ActionSummary(*row)
        for row in tx.rows(query.group_by(*heading).order_by(chosen.c.id.desc()))
    ]
