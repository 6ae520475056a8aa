"""Accuracy over time, from the verdict that each message had before it was labelled."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from spamfilter.app.accounts import Account
from spamfilter.store import runs, track_record
from spamfilter.store.track_record import Judged

NEWEST = 10_000
MAX_STRETCHES = 16
MIN_STRETCH = 10


class Stretch(NamedTuple):
    """Some consecutive labels, and how the verdicts before them turned out."""

    start: datetime
    end: datetime
    right: int
    unsure: int
    missed: int  # spam called ham
    lost: int  # ham called spam

    @property
    def labels(self) -> int:
        return self.right + self.unsure + self.missed + self.lost


class Record(NamedTuple):
    whole: Stretch
    stretches: list[Stretch]


def of(account: Account) -> Record | None:
    """Stretches are of equal numbers of labels, not of days, so that their shares compare."""
    with account.read() as tx:
        judged = track_record.judged(tx, NEWEST)
    if not judged:
        return None
    parts = min(max(len(judged) // MIN_STRETCH, 1), MAX_STRETCHES)
    edges = [len(judged) * part // parts for part in range(parts + 1)]
    return Record(_stretch(judged), [_stretch(judged[a:b]) for a, b in pairwise(edges)])


def last_retrained(account: Account) -> datetime | None:
    with account.read() as tx:
        return next((run.finished_at for run in runs.recent(tx, "retrain", 1)), None)


def _stretch(judged: Sequence[Judged]) -> Stretch:
    pairs = Counter((each.label, each.verdict) for each in judged)
    return Stretch(
        start=judged[0].labelled_at,
        end=judged[-1].labelled_at,
        right=pairs["ham", "ham"] + pairs["spam", "spam"],
        unsure=pairs["ham", "unsure"] + pairs["spam", "unsure"],
        missed=pairs["spam", "ham"],
        lost=pairs["ham", "spam"],
    )
