"""The record of an account's nights, and what it says: failed, missed, or clearly worse."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from spamfilter.app.accounts import Account
from spamfilter.app.model.verdicts import MIN_LABELS
from spamfilter.errors import BusyError
from spamfilter.store import runs
from spamfilter.store.database import Database, Transaction
from spamfilter.store.locks import lock
from spamfilter.terms import now

KIND = "nightly"
KEPT = 30
MISSED_AFTER = timedelta(hours=26)  # a day, a change of the clocks, and an hour's grace
MIN_MORE_MISTAKES = 4
STOPPED = "It was stopped before it finished. No label was lost."


@dataclass
class Figures:
    """A failed night has those of the steps that it finished."""

    labelled: int = 0
    mistakes: int = 0  # labelled messages that scored on the wrong side before they were learned
    rescored: int = 0
    changed: int = 0  # verdicts, since the night before
    to_rescue: int = 0
    erased: int = 0
    seconds: float = 0
    worse_than: dict[str, Any] | None = None  # an Earlier, and the last action before this night

    @property
    def accuracy(self) -> float | None:
        return 1 - self.mistakes / self.labelled if self.labelled else None


@dataclass(frozen=True)
class Baseline:
    """The retrain that a night's is compared with."""

    labelled: int
    mistakes: int
    started_at: str


@dataclass(frozen=True)
class Night:
    id: int
    started_at: datetime
    state: str  # "done", "failed" or "running"
    error: str | None
    figures: Figures


@dataclass(frozen=True)
class NightlyAlert:
    kind: str  # "failed", "missed" or "worse"
    last_night: Night | None


def under_way(database: Database, *, wait: bool = True) -> AbstractContextManager[None]:
    """A second lock for the job, so that a page can test it without keeping the job out."""
    return lock(database, "night", wait=wait)


def recent(account: Account, limit: int = KEPT) -> list[Night]:
    """Newest first."""

    def recorded() -> list[runs.Run]:
        with account.read() as tx:
            return runs.recent(tx, KIND, limit)

    found, running = recorded(), False
    if found and not found[0].finished_at:
        running = _is_under_way(account.database)
        found = found if running else recorded()  # it may have ended just now
    return [_night(run, running and run is found[0]) for run in found]


def trouble(account: Account, *, scheduled: bool) -> NightlyAlert | None:
    """What every page warns of. With no schedule, no night is missed before the first."""
    last = next(iter(recent(account, 1)), None)
    if last and last.state == "failed":
        return NightlyAlert("failed", last)
    if last or scheduled:
        with account.read() as tx:
            since = last.started_at if last else runs.account_made_at(tx)
        if now() - since > MISSED_AFTER and not _is_under_way(account.database):
            return NightlyAlert("missed", last)
    return NightlyAlert("worse", last) if last and _is_still_worse(account, last.figures) else None


def compared_with(tx: Transaction, tonight: Figures) -> Baseline | None:
    """The last night's retrain. On the first night, the last retrain that came out otherwise."""
    for run in runs.recent(tx, KIND, KEPT):
        if labelled := run.figures.get("labelled"):
            return Baseline(labelled, run.figures["mistakes"], run.started_at.isoformat())
    for run in runs.recent(tx, "retrain", KEPT):
        if _result(run) != (tonight.labelled, tonight.mistakes):
            return Baseline(*_result(run), run.started_at.isoformat())
    return None


def clearly_worse(tonight: Figures, earlier: Baseline) -> bool:
    """More mistakes than the earlier rate predicts, by two standard deviations."""
    if min(earlier.labelled, tonight.labelled) < 2 * MIN_LABELS:
        return False
    growth = tonight.labelled / earlier.labelled
    # A rate from fewer labels predicts less surely, and one of zero is never certain.
    deviation = math.sqrt(earlier.mistakes + 1) * max(growth, math.sqrt(growth))
    return tonight.mistakes - earlier.mistakes * growth >= max(2 * deviation, MIN_MORE_MISTAKES)


def _is_still_worse(account: Account, figures: Figures) -> bool:
    """An undo, and the retrain that follows it, may have put things right since the night."""
    if not (was := figures.worse_than):
        return False
    earlier = Baseline(was["labelled"], was["mistakes"], was["started_at"])
    with account.read() as tx:
        last = runs.recent(tx, "retrain", 1)
    return any(clearly_worse(Figures(*_result(run)), earlier) for run in last)


def _result(retrain: runs.Run) -> tuple[int, int]:
    """Its labels and its mistakes."""
    return retrain.figures["spam"] + retrain.figures["ham"], retrain.figures["mistakes"]


def _night(run: runs.Run, running: bool) -> Night:
    error = run.error if run.finished_at or running else STOPPED
    state = "running" if running else "failed" if error else "done"
    return Night(run.id, run.started_at, state, error, Figures(**run.figures))


def _is_under_way(database: Database) -> bool:
    try:
        with under_way(database, wait=False):
            return False
    except BusyError:
        return True
