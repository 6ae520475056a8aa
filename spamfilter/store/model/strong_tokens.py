"""Which tokens were strongest when a generation was built."""

from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import strong_tokens


class StrongTokens(NamedTuple):
    """Their keys, with the engine and the numbers of labels by which they were ranked."""

    engine: str
    alpha: float
    ham: int
    spam: int
    token_keys: list[int]


def save(tx: Transaction, model_id: int, note: StrongTokens) -> None:
    """Store a generation's note."""
    row = strong_tokens.insert().values(model_id=model_id, account_id=tx.account_id)
    tx.execute(row, note._asdict())


def of(tx: Transaction, model_id: int) -> StrongTokens | None:
    """Return a generation's note. One that no retrain built has none."""
    query = sa.select(*strong_tokens.c[StrongTokens._fields])
    return next(
        map(StrongTokens._make, tx.rows(query.where(strong_tokens.c.model_id == model_id))), None
    )


def delete(tx: Transaction) -> None:
    """Delete the account's notes."""
    tx.execute(strong_tokens.delete().where(tx.owns(strong_tokens)))
