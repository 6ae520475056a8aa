"""The record of an account's nights, and what it says: failed, missed, or clearly worse."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning import retrain
from spamfilter.app.scoring.verdicts import MIN_LABELS
from spamfilter.errors import BusyError
from spamfilter.store import accounts, runs
from spamfilter.store.database import Database, Transaction
from spamfilter.store.locks import lock
from spamfilter.terms import now

KIND = "nightly"
KEPT = 30
MISSED_AFTER = timedelta(hours=26)  # a day, a change of the clocks, and an hour's grace
MIN_MORE_MISTAKES = 4  # A night with fewer extra mistakes is never flagged as worse.
STOPPED = "It was stopped before it finished. No label was lost."


@dataclass(frozen=True)
class Baseline:
    """The retrain that a night's is compared with."""

    labelled: int
    mistakes: int
    started_at: str

    @property
    def since(self) -> datetime:
        """When it began."""
        return datetime.fromisoformat(self.started_at)


@dataclass
class Figures:
    """What a night did. A failed night has the figures of the steps that it finished."""

    labelled: int = 0
    mistakes: int = 0  # labelled messages that scored on the wrong side before they were learned
    left_out: int = 0  # doubtful labels
    rescored: int = 0
    changed: int = 0  # verdicts, since the night before
    to_rescue: int = 0
    erased: int = 0
    seconds: float = 0
    worse_than: dict[str, Any] | None = None  # a Baseline, and the last action before this night

    @property
    def accuracy(self) -> float | None:
        """The share of labelled mail that scored on the right side before it was learned."""
        return 1 - self.mistakes / self.labelled if self.labelled else None

    @property
    def baseline(self) -> Baseline | None:
        """The retrain that this night's was clearly worse than, if it was."""
        was = self.worse_than
        return Baseline(was["labelled"], was["mistakes"], was["started_at"]) if was else None


@dataclass(frozen=True)
class Night:
    """One run of the job, for one account."""

    id: int
    started_at: datetime
    state: str  # "done", "failed" or "running"
    error: str | None
    figures: Figures


@dataclass(frozen=True)
class NightlyAlert:
    """What every page warns of."""

    kind: str  # "failed", "missed" or "worse"
    last_night: Night | None


def under_way(database: Database, *, wait: bool = True) -> AbstractContextManager[None]:
    """Hold the lock that whoever runs the job holds."""
    return lock(database, "night", wait=wait)


def recent(account: Account, limit: int = KEPT) -> list[Night]:
    """Return the account's nights, newest first."""

    def recorded() -> list[runs.Run]:
        with account.read() as tx:
            return runs.recent(tx, KIND, limit)

    found, running = recorded(), False
    if found and not found[0].finished_at:
        running = _is_under_way(account.database)
        found = found if running else recorded()  # it may have ended just now
    return [_night(run, running and run is found[0]) for run in found]


def alert(account: Account, *, scheduled: bool) -> NightlyAlert | None:
    """Return what to warn of, if anything. With no schedule, the first night is never missed."""
    last = next(iter(recent(account, 1)), None)
    if last and last.state == "failed":
        return NightlyAlert("failed", last)
    if last or scheduled:
        with account.read() as tx:
            since = last.started_at if last else accounts.value(tx, "created_at") or now()
        if now() - since > MISSED_AFTER and not _is_under_way(account.database):
            return NightlyAlert("missed", last)
    return NightlyAlert("worse", last) if last and _is_still_worse(account, last.figures) else None


def baseline_for(tx: Transaction, tonight: Figures) -> Baseline | None:
    """Return the retrain to compare tonight's with: as a rule, the last night's.

    A night that was flagged is no standard, so its own baseline stands, for up to KEPT days.
    The first night has the last retrain that came out otherwise.
    """
    for run in runs.recent(tx, KIND, KEPT):
        was = Figures(**run.figures).baseline
        if was and now() - was.since < timedelta(days=KEPT):
            return was
        if labelled := run.figures.get("labelled"):
            return Baseline(labelled, run.figures["mistakes"], run.started_at.isoformat())
    for run in runs.recent(tx, retrain.KIND, KEPT):
        if _result(run) != (tonight.labelled, tonight.mistakes):
            return Baseline(*_result(run), run.started_at.isoformat())
    return None


def clearly_worse(tonight: Figures, baseline: Baseline) -> bool:
    """Return whether tonight has more mistakes than the baseline predicts, by two deviations."""
    if min(baseline.labelled, tonight.labelled) < 2 * MIN_LABELS:
        return False
    growth = tonight.labelled / baseline.labelled
    # A rate from fewer labels predicts less surely, and one of zero is never certain.
    deviation = math.sqrt(baseline.mistakes + 1) * max(growth, math.sqrt(growth))
    return tonight.mistakes - baseline.mistakes * growth >= max(2 * deviation, MIN_MORE_MISTAKES)


def _is_still_worse(account: Account, figures: Figures) -> bool:
    """Return whether the last retrain is worse too: an undo may have put things right."""
    if not (baseline := figures.baseline):
        return False
    with account.read() as tx:
        last = runs.recent(tx, retrain.KIND, 1)
    return any(clearly_worse(Figures(*_result(run)), baseline) for run in last)


def _result(run: runs.Run) -> tuple[int, int]:
    """Return a retrain's numbers of labels and of mistakes."""
    return run.figures["spam"] + run.figures["ham"], run.figures["mistakes"]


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
