"""Rescore stored mail from its vectors, without parsing it again.

Batches are scored by functions that only read, so they may run anywhere, and more than once.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spamfilter.app import settings
from spamfilter.app.accounts import Account
from spamfilter.app.model import storage, verdicts
from spamfilter.app.model.retrain import retrain_if_due
from spamfilter.app.model.storage import ModelSlice
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress, silent
from spamfilter.app.settings import Settings
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.scoring import Scorer, Scores
from spamfilter.store import messages
from spamfilter.store.messages import Scored
from spamfilter.store.model import generations, vectors
from spamfilter.store.nightly import verdict_changes

# A commit rewrites much of the index on score, so a batch is as large as a label can wait for.
BATCH = 10_000
PAGE = 2000  # read in one query
SLICE = 100  # scored at once, so that the arrays stay in the processor's cache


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


@dataclass
class Batch(Reclassified):
    updates: list[tuple[str, float, int]] = field(default_factory=list)  # verdict, score, id


class Judge(NamedTuple):
    """All that it takes to give a stored vector its verdict."""

    fingerprint: str
    scorer: Scorer
    settings: Settings


# Scores an account's batches of message ids, and gives the results in any order.
BatchRunner = Callable[[Account, Iterable[list[int]]], Iterable[Batch]]


def load_judge(account: Account) -> Judge:
    with account.read() as tx:
        generation, chosen = generations.live(tx), settings.load(tx)
        scorer = storage.whole_scorer(tx, generation, chosen)
    return Judge(generation.fingerprint, scorer, chosen)


def score_batch(account: Account, judge: Judge, message_ids: list[int]) -> Batch:
    batch = Batch()
    with account.read() as tx:
        for page in batched(message_ids, PAGE):
            rows = messages.to_rescore(tx, judge.fingerprint, page)
            _score(batch, rows, _vectors(rows), judge)
    return batch


def in_this_process(account: Account, batches: Iterable[list[int]]) -> Iterator[Batch]:
    judge = load_judge(account)
    return (score_batch(account, judge, message_ids) for message_ids in batches)


def reclassify_account(
    account: Account, *, progress: Progress = silent, scoring: BatchRunner = in_this_process
) -> Reclassified:
    with account.job():
        return rescore_all(account, progress, scoring)


def refresh(account: Account, *, workers: int = 1, progress: Progress = silent) -> Reclassified:
    """Bring the model, if a retrain is due, and every stored verdict up to date."""
    retrain_if_due(account, workers=workers, progress=progress)
    return reclassify_account(account, progress=progress)


def rescore_all(
    account: Account, progress: Progress = silent, scoring: BatchRunner = in_this_process
) -> Reclassified:
    """Reclassify, for a caller that holds the job lock."""
    with account.read() as tx:
        ids = messages.ids(tx)
    done = Reclassified()
    for batch in scoring(account, batched(ids, BATCH)):
        _write(account, batch)
        done.rescored += batch.rescored
        done.changes += batch.changes
        progress("Reclassifying", done.rescored, len(ids))
    return done


def rescore(account: Account, message_ids: Iterable[int]) -> Reclassified:
    """A few messages, at once and with no job lock."""
    with account.read() as tx:
        generation, chosen = generations.live(tx), settings.load(tx)
        rows = messages.to_rescore(tx, generation.fingerprint, message_ids)
        its_vectors = _vectors(rows)
        window = ModelSlice(tx, generation, its_vectors)
    batch, judge = Batch(), Judge(generation.fingerprint, window.scorer(chosen), chosen)
    _score(batch, rows, [window.reindex(vector) for vector in its_vectors], judge)
    _write(account, batch)
    return Reclassified(batch.rescored, batch.changes)


def _vectors(rows: Sequence[Scored]) -> list[Vector]:
    return [Vector(*vectors.unpack(row[4], row[5])) for row in rows]


def _score(batch: Batch, rows: Sequence[Scored], its_vectors: list[Vector], judge: Judge) -> None:
    if not rows:
        return
    parts = map(judge.scorer.scores, batched(its_vectors, SLICE))
    scores = Scores(*map(np.concatenate, zip(*parts, strict=True)))
    decided = verdicts.decide(scores, judge.scorer.engine.class_sizes, judge.settings)
    for row, verdict, score in zip(rows, decided, scores.log_odds.tolist(), strict=True):
        message_id, label, old_verdict, old_score, _, _ = row
        if verdict != old_verdict or score != old_score:
            batch.updates.append((verdict, score, message_id))
        if verdict != old_verdict and label is None:
            batch.changes.append(VerdictChange(message_id, old_verdict, verdict, old_score, score))
    batch.rescored += len(rows)


def _write(account: Account, batch: Batch) -> None:
    """Only what changed. The note for the nightly report commits with it."""
    if batch.updates:
        with account.write() as tx:
            verdict_changes.note(tx, (change.message_id for change in batch.changes))
            messages.set_verdicts(tx, batch.updates)
