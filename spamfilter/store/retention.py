"""The mail that a retention period covers."""

from datetime import datetime

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import messages


def unlabelled_before(tx: Transaction, moment: datetime) -> list[int]:
    """By when it was stored, as a sender chooses its date and an archive is old when it comes."""
    old = messages.c.label.is_(None), messages.c.stored_at < moment
    return list(tx.execute(sa.select(messages.c.id).where(tx.owns(messages), *old)).scalars())
