"""The verdicts of unlabelled mail that changed, night by night."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from spamfilter.store.bulk import among
from spamfilter.store.database import Transaction
from spamfilter.store.nightly.schema import verdict_changes as changes
from spamfilter.store.schema import messages, runs

WAITING = 0  # the run of a change that no night has taken

Shifts = list[tuple[int, float]]

_unlabelled = messages.c.label.is_(None)
_to_rescue = sa.and_(changes.c.old_verdict == "spam", messages.c.verdict == "ham", _unlabelled)


class ReportedChange(NamedTuple):
    message_id: int
    old_verdict: str
    old_score: float
    new_verdict: str
    new_score: float
    shifts: Shifts | None


def note(tx: Transaction, message_ids: Iterable[int]) -> None:
    """Keep the verdicts that are about to be replaced. Of a day's several, the first, or spam."""
    if tx.on_sqlite:
        insert: Any = sqlite.insert(changes)
    else:
        from sqlalchemy.dialects import postgresql  # slow to import

        insert = postgresql.insert(changes)
    key = messages.c.id, sa.literal(WAITING), messages.c.account_id
    old = sa.select(*key, messages.c.verdict, messages.c.score)
    old = old.where(tx.owns(messages), among(tx, messages.c.id, message_ids))
    names = ["message_id", "run_id", "account_id", "old_verdict", "old_score"]
    tx.execute(
        insert.from_select(names, old.where(_unlabelled)).on_conflict_do_update(
            index_elements=names[:2],
            set_={name: insert.excluded[name] for name in names[3:]},
            where=insert.excluded.old_verdict == "spam",
        )
    )


def take(tx: Transaction, run_id: int) -> int:
    """Give a night the waiting changes that still stand. Returns how many there are."""
    waiting = tx.owns(changes), changes.c.run_id == WAITING
    its_message = messages.c.id == changes.c.message_id
    stands = its_message, _unlabelled, messages.c.verdict != changes.c.old_verdict
    outcome = {"run_id": run_id, "new_verdict": messages.c.verdict, "new_score": messages.c.score}
    taken = tx.execute(changes.update().where(*waiting, *stands).values(outcome)).rowcount
    tx.execute(changes.delete().where(*waiting))
    return taken


def drop_without_run(tx: Transaction) -> None:
    """Mail to rescue outlasts its night."""
    kept = sa.select(runs.c.id).where(tx.owns(runs))
    gone = changes.c.run_id != WAITING, changes.c.run_id.not_in(kept)
    wanted = sa.exists().where(messages.c.id == changes.c.message_id, _to_rescue)
    tx.execute(changes.delete().where(tx.owns(changes), *gone, ~wanted))


def save_shifts(tx: Transaction, run_id: int, message_id: int, shifts: Shifts) -> None:
    row = tx.owns(changes), changes.c.run_id == run_id, changes.c.message_id == message_id
    tx.execute(changes.update().where(*row).values(shifts=shifts))


def to_rescue(tx: Transaction, limit: int) -> tuple[list[ReportedChange], int]:
    """Unlabelled mail that was spam on any night and is ham, best first; and its number."""
    found = sa.select(changes.c.message_id).join(messages).where(tx.owns(changes), _to_rescue)
    found = found.add_columns(messages.c.score).distinct()
    best = found.order_by(messages.c.score, changes.c.message_id).limit(limit)
    ids = list(tx.execute(best).scalars())
    now = messages.c.verdict, messages.c.score, changes.c.shifts
    query = sa.select(changes.c.message_id, changes.c.old_verdict, changes.c.old_score, *now)
    query = query.join(messages).where(among(tx, changes.c.message_id, ids), _to_rescue)
    latest = {row[0]: ReportedChange(*row) for row in tx.rows(query.order_by(changes.c.run_id))}
    return [latest[key] for key in ids], _count(tx, found)


def others(tx: Transaction, run_id: int, limit: int) -> tuple[list[ReportedChange], int]:
    """A night's changes but those to rescue, the riskiest first; and how many there are."""
    old, new = changes.c.old_verdict, changes.c.new_verdict
    query = sa.select(*(changes.c[name] for name in ReportedChange._fields)).join(messages)
    query = query.where(tx.owns(changes), changes.c.run_id == run_id, ~_to_rescue)
    risk = sa.case(((old == "ham") & (new == "spam"), 0), (old == "spam", 1), (new == "spam", 2))
    order = risk.nulls_last(), changes.c.new_score, changes.c.message_id
    return [ReportedChange(*row) for row in tx.rows(query.order_by(*order).limit(limit))], _count(
        tx, query
    )


def _count(tx: Transaction, query: sa.Select[*tuple[Any, ...]]) -> int:
    return int(tx.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one())
