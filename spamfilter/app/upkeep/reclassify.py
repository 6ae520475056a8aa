"""Classify stored mail again from its vectors, without parsing it.

Batches are scored by functions that only read, so they may run anywhere, and more than once.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning.retrain import is_due_in
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress, silent
from spamfilter.app.scoring.classifier import Classifier
from spamfilter.app.scoring.senders import standings_for_scoring
from spamfilter.app.scoring.site import SiteSlice
from spamfilter.app.senders.servers import update_servers
from spamfilter.bayes.counts import Vector
from spamfilter.store import history, lists, messages, neighbours, pending
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations, vectors
from spamfilter.store.nightly import verdict_changes
from spamfilter.store.pending import Work

# A commit rewrites much of the index on score, so a batch is as large as a label can wait for.
BATCH = 10_000
PAGE = 500  # read in one query
NEAR = 200  # after single labels, so many of each kind of mail that they may move are rescored
MAX_LABELS_FOLLOWED = 20
QUICKLY_RECLASSIFIED = 2500  # with no more messages than this, all are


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

    verdicts: list[tuple[str, float, int]] = field(default_factory=list)  # verdict, score, id
    scores: list[tuple[float, int]] = field(default_factory=list)  # where the verdict stays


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
        marks, ids = pending.marks(tx), messages.ids(tx)
    update_servers(account)
    done = Reclassified()

    def write(batch: Batch) -> None:
        if batch.verdicts or batch.scores:
            with account.write() as tx:
                _write(tx, batch)

    with ThreadPoolExecutor(1) as writer:  # each batch is written while the next is scored
        written = writer.submit(write, Batch())
        for batch in runner(account, batched(ids, BATCH)):
            written.result()
            written = writer.submit(write, batch)
            done.rescored += batch.rescored
            done.changes += batch.changes
            progress("Reclassifying", done.rescored, len(ids))
        written.result()
    if stale := [work for work in (Work.RECLASSIFY, *pending.LAGGING) if work in marks]:
        with account.write() as tx:
            # While a retrain is due the marks stay, as they are all that a server looks for.
            for work in () if is_due_in(tx) else stale:
                pending.clear(tx, work, marks[work])
    return done


def reclassify_as_marked(account: Account, progress: Progress = silent) -> Reclassified:
    """Rescore all that changes have left stale, or after single labels what may have a new verdict.

    The caller holds the account's job lock.
    """
    with account.read() as tx:
        marks, is_small = pending.marks(tx), messages.count(tx) <= QUICKLY_RECLASSIFIED
    if Work.RECLASSIFY in marks or (is_small and Work.RECLASSIFY_NEAR in marks):
        return reclassify_all(account, progress)
    if Work.RECLASSIFY_NEAR not in marks:
        return Reclassified()
    done = _reclassify_near(account, marks.get(Work.CATCH_UP), progress)
    with account.write() as tx:
        pending.clear(tx, Work.RECLASSIFY_NEAR, marks[Work.RECLASSIFY_NEAR])
        pending.mark(tx, Work.CATCH_UP, marks[Work.RECLASSIFY_NEAR])
    return done


def _reclassify_near(account: Account, since: datetime | None, progress: Progress) -> Reclassified:
    """Rescore the newest mail, that near a cut-off, and that like the mail labelled `since` then.

    Mail with a new verdict leaves its list, so others come near in its place. Those are rescored
    too, until no verdict changes. The work grows with the changes, and not with the store.
    """
    with account.read() as tx:
        labelled = lists.rows(tx, history.newly_labelled(tx, since, MAX_LABELS_FOLLOWED))
    done, scored = Reclassified(), set[int]()
    while True:
        with account.read() as tx:
            ids = neighbours.of(tx, labelled, NEAR) - scored
            batch = score_few(tx, sorted(ids))
        if batch.verdicts or batch.scores:
            with account.write() as tx:
                _write(tx, batch)
        scored |= ids
        done.rescored += batch.rescored
        done.changes += batch.changes
        progress("Reclassifying", done.rescored, None)
        if not batch.changes:
            return done


def score_few(tx: Transaction, message_ids: Sequence[int]) -> Batch:
    """Score stored messages from only their slice of the model, and write nothing."""
    batch = Batch()
    _score(tx, batch, message_ids, None, None)
    return batch


def reclassify_few(tx: Transaction, message_ids: Sequence[int]) -> None:
    """Bring these messages' verdicts up to date."""
    _write(tx, score_few(tx, message_ids))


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
    ids, labels, old_verdicts, old_scores, token_ids, counts, layouts = zip(*rows, strict=True)
    needs_counts = not classifier or classifier.scorer.engine.counts_repeats
    unpacked = vectors.unpack(token_ids, counts if needs_counts else None, layouts)
    its_vectors = list(map(Vector._make, unpacked))
    if classifier is None:
        classifier, site = Classifier.for_vectors(tx, its_vectors), SiteSlice.by_id(tx, its_vectors)
    site_scores = site.scores([vector.ids for vector in its_vectors]) if site else None
    verdicts = classifier.verdicts(its_vectors, standings_for_scoring(tx, ids), site_scores)
    for key, label, old_verdict, old_score, (verdict, score) in zip(
        ids, labels, old_verdicts, old_scores, verdicts, strict=True
    ):
        if verdict != old_verdict:
            batch.verdicts.append((verdict, score, key))
            if label is None:
                batch.changes.append(VerdictChange(key, old_verdict, verdict))
        elif score != old_score:
            batch.scores.append((score, key))
    batch.rescored += len(rows)


def _write(tx: Transaction, batch: Batch) -> None:
    """Store what changed, with the note of it for the nightly report."""
    if batch.changes:
        verdict_changes.record(tx, (change.message_id for change in batch.changes))
    messages.set_verdicts(tx, batch.verdicts)
    messages.set_scores(tx, batch.scores)
