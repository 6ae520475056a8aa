"""The bars of the Model page's chart of accuracy over time."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from spamfilter.app.learning.track_record import Outcome

MAX_BARS = 16
MIN_LABELS_IN_A_BAR = 10


class Bar(NamedTuple):
    """Some consecutive labels, and how many had each kind of outcome."""

    start: datetime
    end: datetime
    labels: int
    right: int = 0
    unsure: int = 0
    missed: int = 0
    lost: int = 0


def total_and_bars(outcomes: Sequence[Outcome]) -> tuple[Bar, list[Bar]] | None:
    """Return the total, and bars of equal numbers of labels, so that their shares compare."""
    if not outcomes:
        return None
    bars = min(max(len(outcomes) // MIN_LABELS_IN_A_BAR, 1), MAX_BARS)
    edges = [len(outcomes) * bar // bars for bar in range(bars + 1)]
    return _bar(outcomes), [_bar(outcomes[start:end]) for start, end in pairwise(edges)]


def _bar(outcomes: Sequence[Outcome]) -> Bar:
    kinds = Counter(outcome.kind for outcome in outcomes)
    return Bar(outcomes[0].labelled_at, outcomes[-1].labelled_at, len(outcomes), **kinds)
