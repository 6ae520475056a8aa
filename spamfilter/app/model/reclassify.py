"""Classify stored mail again from its vectors, without parsing it.

Batches are scored by functions that only read, so they may run anywhere, and more than once.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spamfilter.app.accounts import Account
from spamfilter.app.model.classifier import Classifier
from spamfilter.app.model.retrain import is_due_in
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress, silent
from spamfilter.app.senders.servers import update_servers
from spamfilter.app.senders.standing import standings_for_scoring
from spamfilter.app.site.scores import SiteSlice
from spamfilter.bayes.counts import Vector
from spamfilter.store import messages, pending
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations, vectors
from spamfilter.store.nightly import verdict_changes
from spamfilter.store.pending import Work

# A commit rewrites much of the index on score, so a batch is as large as a label can wait for.
BATCH = 10_000
PAGE = 2000  # read in one query


class VerdictChange(NamedTuple):
    """A stored message's verdict, before and after."""

    message_id: int
    old_verdict: str
    new_verdict: str


@dataclass
class Reclassified:
    """How many messages were scored, and whose verdicts changed."""

    rescored: int = 0
    # Of unlabelled mail only: a labelled message stands under its label.
    changes: list[VerdictChange] = field(default_factory=list)

    @property
    def changed(self) -> int:
        """The number of changed verdicts."""
        return len(self.changes)


@dataclass
class Batch(Reclassified):
    """The outcome for some messages, with the rows that are still to be written."""

    updates: list[tuple[str, float, int]] = field(default_factory=list)  # verdict, score, id


# Scores an account's batches of message ids, and gives the results in any order.
BatchRunner = Callable[[Account, Iterable[list[int]]], Iterable[Batch]]


def load_classifier(account: Account) -> Classifier:
    """Read the account's whole model."""
    with account.read() as tx:
        return Classifier.whole(tx)


def score_batch(account: Account, classifier: Classifier, message_ids: list[int]) -> Batch:
    """Score stored messages, and write nothing."""
    batch = Batch()
    with account.read() as tx:
        site = SiteSlice.by_id(tx)
        for page in batched(message_ids, PAGE):
            _score(tx, batch, page, classifier, site)
    return batch


def in_this_process(account: Account, batches: Iterable[list[int]]) -> Iterator[Batch]:
    """Score the batches one after another."""
    classifier = load_classifier(account)
    return (score_batch(account, classifier, message_ids) for message_ids in batches)


def reclassify_all(
    account: Account, progress: Progress = silent, runner: BatchRunner = in_this_process
) -> Reclassified:
    """Bring every stored verdict up to date. The caller holds the account's job lock."""
    with account.read() as tx:
        stale, ids = pending.marked_at(tx, Work.RECLASSIFY), messages.ids(tx)
    update_servers(account)
    done = Reclassified()
    for batch in runner(account, batched(ids, BATCH)):
        if batch.updates:
            with account.write() as tx:
                _write(tx, batch)
        done.rescored += batch.rescored
        done.changes += batch.changes
        progress("Reclassifying", done.rescored, len(ids))
    if stale:
        with account.write() as tx:
            # While a retrain is due the mark stays, as it is all that a server looks for.
            if not is_due_in(tx):
                pending.clear(tx, Work.RECLASSIFY, stale)
    return done


def reclassify_few(tx: Transaction, message_ids: Sequence[int]) -> None:
    """Bring these messages' verdicts up to date, reading only their slice of the model."""
    batch = Batch()
    _score(tx, batch, message_ids, None, None)
    _write(tx, batch)


def _score(
    tx: Transaction,
    batch: Batch,
    message_ids: Sequence[int],
    classifier: Classifier | None,
    site: SiteSlice | None,
) -> None:
    """Add these messages to the batch. With no classifier, their slices of the models are read."""
    rows = messages.to_rescore(tx, generations.live(tx).fingerprint, message_ids)
    if not rows:
        return
    its_vectors = [Vector(*vectors.unpack(row.ids, row.counts, row.layout)) for row in rows]
    senders = standings_for_scoring(tx, [row.id for row in rows])
    if classifier is None:
        classifier, site = Classifier.for_vectors(tx, its_vectors), SiteSlice.by_id(tx, its_vectors)
    site_scores = site.scores([vector.ids for vector in its_vectors]) if site else None
    verdicts = classifier.verdicts(its_vectors, senders, site_scores)
    for row, (verdict, score) in zip(rows, verdicts, strict=True):
        message_id, label, old_verdict, old_score, _, _, _ = row
        if verdict != old_verdict or score != old_score:
            batch.updates.append((verdict, score, message_id))
        if verdict != old_verdict and label is None:
            batch.changes.append(VerdictChange(message_id, old_verdict, verdict))
    batch.rescored += len(rows)


def _write(tx: Transaction, batch: Batch) -> None:
    """Store what changed, with the note of it for the nightly report."""
    if batch.changes:
        verdict_changes.record(tx, (change.message_id for change in batch.changes))
    messages.set_verdicts(tx, batch.updates)
