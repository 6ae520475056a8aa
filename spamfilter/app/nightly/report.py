"""A night's report. Only ids and numbers are stored, so its words come from the live rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.upkeep import nights
from spamfilter.app.upkeep.nights import Figures, Night
from spamfilter.app.upkeep.reclassify import current_rows
from spamfilter.errors import NotFoundError
from spamfilter.store import history, lists
from spamfilter.store.database import Transaction
from spamfilter.store.history import ActionSummary
from spamfilter.store.lists import MessageRow
from spamfilter.store.model import vocabulary
from spamfilter.store.nightly import verdict_changes
from spamfilter.store.nightly.verdict_changes import ReportedChange
from spamfilter.terms import Verdict

MAX_TO_RESCUE, MAX_CHANGES, MAX_MISTAKES, MAX_ACTIONS = 100, 50, 10, 10
ACTIONS_SEARCHED = 5000

T = TypeVar("T")


class Truncated(NamedTuple, Generic[T]):
    """The first few of a list, and its whole length."""

    shown: list[T]
    total: int


class ChangedVerdict(NamedTuple):
    """A message whose verdict changed, and the tokens behind that."""

    message: MessageRow
    change: ReportedChange
    tokens: list[tuple[str, float]]  # with the change in each one's evidence


class Regression(NamedTuple):
    """The retrain that a night fell short of, and the actions since."""

    accuracy_before: float
    since: datetime
    actions: Truncated[ActionSummary]  # the largest first


@dataclass(frozen=True)
class NightlyReport:
    """All that the report's page shows."""

    night: Night | None  # None before the first
    to_rescue: Truncated[ChangedVerdict]  # as of now, whichever night is asked for
    changes: Truncated[ChangedVerdict]
    mistakes: Truncated[MessageRow]  # as of now
    worse: Regression | None
    nights: list[Night]  # newest first
    deleted: int  # of the messages whose verdicts changed that night


def build_report(account: Account, night_id: int | None = None) -> NightlyReport:
    """Return the report of that night, else of the last that is over."""
    recent = nights.recent(account)
    if night_id is None:
        night = next((each for each in recent if each.state != "running"), None)
    elif not (night := next((each for each in recent if each.id == night_id), None)):
        raise NotFoundError(f"There is no such night. Only the last {nights.KEPT} are kept.")
    with account.read() as tx:
        rescues, to_rescue = verdict_changes.to_rescue(tx, MAX_TO_RESCUE)
        others, changed = verdict_changes.others(tx, night.id, MAX_CHANGES) if night else ([], 0)
        moved, mistakes = _moved(tx, rescues + others), lists.ids(tx, "mistakes", None)
        # Mail to rescue is listed with today's verdict, which may have changed since it was stored.
        still_good = [
            ChangedVerdict(row, change._replace(new_score=row.score), tokens)
            for row, change, tokens in moved[: len(rescues)]
            if row.verdict == Verdict.HAM
        ]
        return NightlyReport(
            night,
            Truncated(still_good, to_rescue - len(rescues) + len(still_good)),
            Truncated(moved[len(rescues) :], changed),
            Truncated(current_rows(tx, mistakes[:MAX_MISTAKES]), len(mistakes)),
            _regression(tx, night.figures) if night else None,
            recent,
            max(night.figures.changed - verdict_changes.count(tx, night.id), 0) if night else 0,
        )


def _moved(tx: Transaction, changes: Sequence[ReportedChange]) -> list[ChangedVerdict]:
    token_ids = {token for change in changes for token, _ in change.shifts or ()}
    texts = vocabulary.texts_of(tx, token_ids) if token_ids else {}
    rows = current_rows(tx, [change.message_id for change in changes])
    return [
        ChangedVerdict(
            row, change, [(texts[key], by) for key, by in change.shifts or () if key in texts]
        )
        for row, change in zip(rows, changes, strict=True)
    ]


def _regression(tx: Transaction, figures: Figures) -> Regression | None:
    if not (baseline := figures.worse_than):
        return None
    since = datetime.fromisoformat(baseline["started_at"])
    latest = history.latest(tx, baseline["last_action"], ACTIONS_SEARCHED)
    of_labels = (a for a in latest if a.created_at >= since and a.changed + a.same)
    actions = sorted(of_labels, key=lambda a: -a.changed)
    accuracy = 1 - baseline["mistakes"] / baseline["labelled"]
    return Regression(accuracy, since, Truncated(actions[:MAX_ACTIONS], len(actions)))
