"""Rescore stored mail from its vectors, without parsing it again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spamfilter.app import generations, settings, verdicts
from spamfilter.app.accounts import Account
from spamfilter.app.batches import pages
from spamfilter.app.generations import Window
from spamfilter.app.progress import Progress, silent
from spamfilter.app.retraining import retrain_if_due
from spamfilter.app.settings import Settings
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.scoring import Scorer
from spamfilter.store import messages, models, vectors
from spamfilter.store.database import Transaction
from spamfilter.store.messages import Scored

PAGE = 2000


class VerdictChange(NamedTuple):
    message_id: int
    old_verdict: str
    new_verdict: str
    old_score: float
    new_score: float


@dataclass
class Reclassified:
    rescored: int = 0
    # Of unlabelled mail only: a labelled message stands under its label.
    changes: list[VerdictChange] = field(default_factory=list)

    @property
    def changed(self) -> int:
        return len(self.changes)


def reclassify(account: Account, *, progress: Progress = silent) -> Reclassified:
    with account.job():
        return rescore_all(account, progress)


def refresh(account: Account, *, workers: int = 1, progress: Progress = silent) -> Reclassified:
    """Bring the model, if a retrain is due, and every stored verdict up to date."""
    retrain_if_due(account, workers=workers, progress=progress)
    return reclassify(account, progress=progress)


def rescore_all(account: Account, progress: Progress = silent) -> Reclassified:
    """Reclassify, for a caller that holds the job lock."""
    with account.read() as tx:
        generation, chosen, ids = models.live(tx), settings.load(tx), messages.ids(tx)
        scorer = generations.whole_scorer(tx, generation, chosen)
    done = Reclassified()
    for page in pages(ids, PAGE):
        with account.read() as tx:
            rows, its_vectors = _load(tx, generation.fingerprint, page)
        _rescore(account, rows, its_vectors, scorer, chosen, done)
        progress("Reclassifying", done.rescored, len(ids))
    return done


def rescore(account: Account, message_ids: Iterable[int]) -> Reclassified:
    """A few messages, at once and with no job lock."""
    with account.read() as tx:
        generation, chosen = models.live(tx), settings.load(tx)
        rows, its_vectors = _load(tx, generation.fingerprint, message_ids)
        window = Window(tx, generation, its_vectors)
    done, local = Reclassified(), [window.local(vector) for vector in its_vectors]
    _rescore(account, rows, local, window.scorer(chosen), chosen, done)
    return done


def _load(
    tx: Transaction, fingerprint: str, message_ids: Iterable[int]
) -> tuple[Sequence[Scored], list[Vector]]:
    rows = messages.to_rescore(tx, fingerprint, message_ids)
    return rows, [Vector(*vectors.unpack(row[4], row[5])) for row in rows]


def _rescore(
    account: Account,
    rows: Sequence[Scored],
    its_vectors: list[Vector],
    scorer: Scorer,
    chosen: Settings,
    done: Reclassified,
) -> None:
    """Write only what changed."""
    if not rows:
        return
    scores = scorer.scores(its_vectors)
    decided = verdicts.decide(scores, scorer.engine.class_sizes, chosen)
    updates = []
    for row, verdict, score in zip(rows, decided, scores.log_odds.tolist(), strict=True):
        message_id, label, old_verdict, old_score, _, _ = row
        if verdict != old_verdict or score != old_score:
            updates.append((verdict, score, message_id))
        if verdict != old_verdict and label is None:
            done.changes.append(VerdictChange(message_id, old_verdict, verdict, old_score, score))
    if updates:
        with account.write() as tx:
            messages.set_verdicts(tx, updates)
    done.rescored += len(rows)
