"""A night's report. Only ids and numbers are stored, so its words come from the live rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from spamfilter.app.accounts import Account
from spamfilter.app.nightly import status as nights
from spamfilter.app.nightly.status import Figures, Night
from spamfilter.errors import NotFoundError
from spamfilter.store import lists, timeline
from spamfilter.store.database import Transaction
from spamfilter.store.lists import Row
from spamfilter.store.model import vocabulary
from spamfilter.store.nightly import verdict_changes
from spamfilter.store.nightly.verdict_changes import Change
from spamfilter.store.timeline import Done

MOST_TO_RESCUE, MOST_CHANGES, MOST_MISTAKES, MOST_ACTIONS = 100, 50, 10, 10
ACTIONS_SEARCHED = 5000

T = TypeVar("T")


class Some(NamedTuple, Generic[T]):
    shown: list[T]
    total: int


class Moved(NamedTuple):
    message: Row
    change: Change
    tokens: list[tuple[str, float]]  # with the change in each one's evidence


class Worse(NamedTuple):
    accuracy_before: float
    since: datetime
    actions: Some[Done]  # the largest first


@dataclass(frozen=True)
class Report:
    night: Night | None  # None before the first
    to_rescue: Some[Moved]  # as of now, whichever night is asked for
    changes: Some[Moved]
    mistakes: Some[Row]  # as of now
    worse: Worse | None
    nights: list[Night]  # newest first


def report(account: Account, night_id: int | None = None) -> Report:
    """Of that night, else of the last that is over."""
    recent = nights.recent(account)
    if night_id is None:
        night = next((each for each in recent if each.state != "running"), None)
    elif not (night := next((each for each in recent if each.id == night_id), None)):
        raise NotFoundError(f"There is no such night. Only the last {nights.KEPT} are kept.")
    with account.read() as tx:
        rescues, to_rescue = verdict_changes.to_rescue(tx, MOST_TO_RESCUE)
        others, changed = verdict_changes.others(tx, night.id, MOST_CHANGES) if night else ([], 0)
        moved, mistakes = _moved(tx, rescues + others), lists.ids(tx, "mistakes", None)
        return Report(
            night,
            Some(moved[: len(rescues)], to_rescue),
            Some(moved[len(rescues) :], changed),
            Some(lists.rows(tx, mistakes[:MOST_MISTAKES]), len(mistakes)),
            _worse(tx, night.figures) if night else None,
            recent,
        )


def _moved(tx: Transaction, changes: Sequence[Change]) -> list[Moved]:
    token_ids = {token for change in changes for token, _ in change.shifts or ()}
    texts = vocabulary.texts_of(tx, token_ids) if token_ids else {}
    rows = lists.rows(tx, [change.message_id for change in changes])
    return [
        Moved(row, change, [(texts[key], by) for key, by in change.shifts or () if key in texts])
        for row, change in zip(rows, changes, strict=True)
    ]


def _worse(tx: Transaction, figures: Figures) -> Worse | None:
    if not (earlier := figures.worse_than):
        return None
    since = datetime.fromisoformat(earlier["started_at"])
    latest = timeline.latest(tx, earlier["last_action"], ACTIONS_SEARCHED)
    actions = sorted((a for a in latest if a.created_at >= since), key=lambda a: -a.changed)
    accuracy = 1 - earlier["mistakes"] / earlier["labelled"]
    return Worse(accuracy, since, Some(actions[:MOST_ACTIONS], len(actions)))
