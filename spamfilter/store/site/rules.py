"""The allow and block rules of the whole site."""

from collections.abc import Mapping

import sqlalchemy as sa

from spamfilter.store.bulk import among, insert
from spamfilter.store.database import Transaction
from spamfilter.store.site.schema import site_rules


def kinds(tx: Transaction) -> dict[str, str]:
    """Return the kind of each rule, by pattern."""
    return dict(tx.rows(sa.select(site_rules)))


def apply(tx: Transaction, new_kinds: Mapping[str, str | None]) -> None:
    """Give each pattern its kind of rule, or with None remove its rule."""
    removed = (pattern for pattern, kind in new_kinds.items() if not kind)
    tx.execute(site_rules.delete().where(among(tx, site_rules.c.pattern, removed)))
    row = insert(tx, site_rules)
    upsert = row.on_conflict_do_update(index_elements=["pattern"], set_={"kind": row.excluded.kind})
    if rows := [{"pattern": pattern, "kind": kind} for pattern, kind in new_kinds.items() if kind]:
        tx.execute(upsert, rows)
