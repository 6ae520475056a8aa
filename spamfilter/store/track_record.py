"""What the filter had said of each message when it was first labelled."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import actions, label_changes, messages


class Judged(NamedTuple):
    labelled_at: datetime
    verdict: str
    label: str  # today's, so that a corrected slip does not count against the filter


def judged(tx: Transaction, newest: int) -> Sequence[Judged]:
    """Oldest first. A later change's verdict may come from a model that knew the answer."""
    earlier = label_changes.alias()
    is_first = ~sa.exists().where(
        earlier.c.message_id == label_changes.c.message_id, earlier.c.id < label_changes.c.id
    )
    query = (
        sa.select(actions.c.created_at, label_changes.c.verdict_before, messages.c.label)
        .join_from(label_changes, actions, actions.c.id == label_changes.c.action_id)
        .join(messages, messages.c.id == label_changes.c.message_id)
        .where(tx.owns(label_changes), label_changes.c.verdict_before.is_not(None))
        .where(is_first, messages.c.label.is_not(None))
    )
    rows = tx.rows(query.order_by(label_changes.c.id.desc()).limit(newest))
    return [Judged(*row) for row in reversed(rows)]
