"""Accuracy over time, from the verdict that each message had before it was labelled."""

from datetime import datetime
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning import retrain
from spamfilter.store import history, runs
from spamfilter.terms import Verdict

MAX_LABELS = 10_000
_NOT_RIGHT: dict[str, str] = {Verdict.UNSURE: "unsure", Verdict.HAM: "missed", Verdict.SPAM: "lost"}


class Outcome(NamedTuple):
    """How the verdict on a message turned out when it was labelled."""

    labelled_at: datetime
    kind: str  # "right", "unsure", "missed" (spam called ham) or "lost" (ham called spam)


def outcomes(account: Account) -> list[Outcome]:
    """Return the outcomes of the newest labels, oldest first."""
    with account.read() as tx:
        return [
            Outcome(
                row.labelled_at, "right" if row.verdict == row.label else _NOT_RIGHT[row.verdict]
            )
            for row in history.first_labels(tx, MAX_LABELS)
        ]


def last_retrain(account: Account) -> runs.Run | None:
    """Return the latest retrain, whichever door or job asked for it."""
    with account.read() as tx:
        return next(iter(runs.recent(tx, retrain.KIND, 1)), None)
