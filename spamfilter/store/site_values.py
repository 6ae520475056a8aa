"""What is stored for the whole site, by name."""

from typing import Any

import sqlalchemy as sa

from spamfilter.store.bulk import insert
from spamfilter.store.database import Transaction
from spamfilter.store.schema import site_values

DEFAULTS = "defaults"  # the settings that accounts inherit
DIGEST_KEY = "digest_key"  # signs digests and their links


def query(name: str) -> sa.Select[Any]:
    """Select a value."""
    return sa.select(site_values.c.value).where(site_values.c.name == name)


def get(tx: Transaction, name: str) -> Any:
    """Return a value, or None."""
    return tx.execute(query(name)).scalar()


def save(tx: Transaction, name: str, value: Any, *, replace: bool = True) -> None:
    """Store a value. With `replace` off, one that is there stays."""
    row = insert(tx, site_values).values(name=name, value=value)
    kept = {"value": row.excluded.value if replace else site_values.c.value}
    tx.execute(row.on_conflict_do_update(index_elements=["name"], set_=kept))
