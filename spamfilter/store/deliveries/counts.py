"""How many deliveries each door has had, by outcome and latency."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import insert
from spamfilter.store.database import Transaction
from spamfilter.store.deliveries.schema import delivery_counts as counts


class DeliveryCount(NamedTuple):
    """A row of `delivery_counts`."""

    door: str
    outcome: str
    within_ms: int
    deliveries: int
    seconds: float
    last_at: datetime


def add(tx: Transaction, more: Iterable[DeliveryCount]) -> None:
    """Add to the totals, in one order, so that two servers cannot wait for each other's rows."""
    row = insert(tx, counts)
    sums = {name: counts.c[name] + row.excluded[name] for name in ("deliveries", "seconds")}
    changes = {**sums, "last_at": row.excluded.last_at}
    if rows := [count._asdict() for count in sorted(more)]:
        key = list(counts.primary_key)
        tx.execute(row.on_conflict_do_update(index_elements=key, set_=changes), rows)


def totals(connection: sa.Connection) -> list[DeliveryCount]:
    """Return all the totals."""
    return list(map(DeliveryCount._make, connection.execute(counts.select())))
