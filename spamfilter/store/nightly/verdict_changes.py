"""The verdicts of unlabelled mail that changed, night by night."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import among, insert
from spamfilter.store.database import Transaction
from spamfilter.store.nightly.schema import changes
from spamfilter.store.schema import messages, runs
from spamfilter.terms import Verdict

WAITING = 0  # the run of a change that no night has taken

Shifts = list[tuple[int, float]]

_unlabelled = messages.c.label.is_(None)
_is_ham = messages.c.verdict == Verdict.HAM
_to_rescue = sa.and_(changes.c.old_verdict == Verdict.SPAM, _is_ham, _unlabelled)


class ReportedChange(NamedTuple):
    """A change of verdict, with the tokens whose evidence moved most."""

    message_id: int
    old_verdict: str
    old_score: float
    new_verdict: str
    new_score: float
    shifts: Shifts | None


def record(tx: Transaction, message_ids: Iterable[int]) -> None:
    """Store the verdicts of unlabelled mail that are about to be replaced.

    If a verdict changes several times between two nights, the first is kept, unless a later one is
    spam: mail that was ever in Spam may need rescuing.
    """
    key = messages.c.id, sa.literal(WAITING), messages.c.account_id
    old = sa.select(*key, messages.c.verdict, messages.c.score)
    old = old.where(tx.owns(messages), among(tx, messages.c.id, message_ids), _unlabelled)
    names = ["message_id", "run_id", "account_id", "old_verdict", "old_score"]
    new = insert(tx, changes).from_select(names, old)
    upsert = new.on_conflict_do_update(
        index_elements=["message_id", "run_id"],
        set_={"old_verdict": new.excluded.old_verdict, "old_score": new.excluded.old_score},
        where=new.excluded.old_verdict == Verdict.SPAM,
    )
    tx.execute(upsert)


def take(tx: Transaction, run_id: int) -> int:
    """Give a night the waiting changes that still stand, and return how many there are."""
    waiting = tx.owns(changes), changes.c.run_id == WAITING
    its_message = messages.c.id == changes.c.message_id
    stands = its_message, _unlabelled, messages.c.verdict != changes.c.old_verdict
    outcome = {"run_id": run_id, "new_verdict": messages.c.verdict, "new_score": messages.c.score}
    taken = tx.execute(changes.update().where(*waiting, *stands).values(outcome)).rowcount
    tx.execute(changes.delete().where(*waiting))
    return taken


def delete_without_run(tx: Transaction) -> None:
    """Delete the changes of nights that are no longer recorded, except for mail to rescue."""
    kept = sa.select(runs.c.id).where(tx.owns(runs))
    gone = changes.c.run_id != WAITING, changes.c.run_id.not_in(kept)
    wanted = sa.exists().where(messages.c.id == changes.c.message_id, _to_rescue)
    tx.execute(changes.delete().where(tx.owns(changes), *gone, ~wanted))


def save_shifts(tx: Transaction, run_id: int, message_id: int, shifts: Shifts) -> None:
    """Store which tokens' evidence moved most in one change."""
    row = tx.owns(changes), changes.c.run_id == run_id, changes.c.message_id == message_id
    tx.execute(changes.update().where(*row).values(shifts=shifts))


def to_rescue(tx: Transaction, limit: int) -> tuple[list[ReportedChange], int]:
    """Return unlabelled mail that was spam on any night and is ham, best first, and its number."""
    found = sa.select(changes.c.message_id).join(messages).where(tx.owns(changes), _to_rescue)
    found = found.add_columns(messages.c.score).distinct()
    best = found.order_by(messages.c.score, changes.c.message_id).limit(limit)
    ids = list(tx.execute(best).scalars())
    now = messages.c.verdict, messages.c.score, changes.c.shifts
    query = sa.select(changes.c.message_id, changes.c.old_verdict, changes.c.old_score, *now)
    query = query.join(messages).where(among(tx, changes.c.message_id, ids), _to_rescue)
    rows = tx.rows(query.order_by(changes.c.run_id))
    latest = {row.message_id: ReportedChange(*row) for row in rows}
    return [latest[key] for key in ids], _count(tx, found)


def others(tx: Transaction, run_id: int, limit: int) -> tuple[list[ReportedChange], int]:
    """Return a night's changes other than those to rescue, riskiest first, and their number."""
    old, new = changes.c.old_verdict, changes.c.new_verdict
    query = sa.select(*(changes.c[name] for name in ReportedChange._fields)).join(messages)
    query = query.where(tx.owns(changes), changes.c.run_id == run_id, ~_to_rescue)
    was_spam, is_spam = old == Verdict.SPAM, new == Verdict.SPAM
    risk = sa.case(((old == Verdict.HAM) & is_spam, 0), (was_spam, 1), (is_spam, 2))
    riskiest = query.order_by(risk.nulls_last(), changes.c.new_score, changes.c.message_id)
    return [ReportedChange(*row) for row in tx.rows(riskiest.limit(limit))], _count(tx, query)


def count(tx: Transaction, run_id: int) -> int:
    """Return how many of a night's changes are of mail that is still stored."""
    return _count(
        tx, sa.select(changes.c.message_id).where(tx.owns(changes), changes.c.run_id == run_id)
    )


def _count(tx: Transaction, query: sa.Select[*tuple[Any, ...]]) -> int:
    return int(tx.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one())
