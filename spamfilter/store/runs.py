"""The record of each retrain and nightly run."""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import runs
from spamfilter.terms import now


class Run(NamedTuple):
    """One retrain or nightly run."""

    id: int
    kind: str
    started_at: datetime
    finished_at: datetime | None  # None while it runs, and after a kill
    error: str | None
    figures: dict[str, Any]


def begin(tx: Transaction, kind: str, started_at: datetime | None = None) -> int:
    """Record the start of a run, and return its id."""
    values = {"kind": kind, "started_at": started_at or now(), "figures": {}}
    row = runs.insert().values(account_id=tx.account_id, **values)
    return int(tx.execute(row.returning(runs.c.id)).scalar_one())


def finish(tx: Transaction, run_id: int, figures: dict[str, Any], error: str | None = None) -> None:
    """Record the end of a run, with its figures or its error."""
    row = runs.update().where(tx.owns(runs), runs.c.id == run_id)
    tx.execute(row.values(finished_at=now(), figures=figures, error=error))


def recent(tx: Transaction, kind: str, limit: int) -> list[Run]:
    """Return the latest runs of a kind, newest first."""
    query = sa.select(*(runs.c[name] for name in Run._fields))
    query = query.where(tx.owns(runs), runs.c.kind == kind).order_by(runs.c.id.desc())
    return [Run(*row) for row in tx.rows(query.limit(limit))]


def delete_all(tx: Transaction) -> None:
    """Delete the records of all the account's runs."""
    tx.execute(runs.delete().where(tx.owns(runs)))


def keep_newest(tx: Transaction, kind: str, number: int) -> None:
    """Delete all but the newest runs of a kind."""
    of_kind = tx.owns(runs), runs.c.kind == kind
    newest = sa.select(runs.c.id).where(*of_kind).order_by(runs.c.id.desc()).limit(number)
    tx.execute(runs.delete().where(*of_kind, runs.c.id.not_in(newest)))
