"""Bring stale verdicts up to date: in the store, or only in the rows that are about to be shown."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning.retrain import is_due_in
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress, silent
from spamfilter.app.scoring.classifier import Rescored, WholeModel, score_stored
from spamfilter.errors import DamageError
from spamfilter.store import history, lists, messages, neighbours
from spamfilter.store.database import Transaction
from spamfilter.store.faults import decoding
from spamfilter.store.lists import MessageRow
from spamfilter.store.nightly import verdict_changes

# A commit rewrites much of the index on score, so a batch is as large as a label can wait for.
BATCH = 10_000
PAGE = 500  # read in one query
NEAR = 200  # after single labels, so many of each kind of mail that they may move are rescored
MAX_LABELS_FOLLOWED = 20
QUICKLY_RECLASSIFIED = 2500  # with no more messages than this, all are


@dataclass
class Reclassified:
    """How many messages were scored, and whose verdicts changed."""

    rescored: int = 0
    changes: list[Rescored] = field(default_factory=list)

    @property
    def changed(self) -> int:
        """The number of changed verdicts."""
        return len(self.changes)

    def add(self, batch: Sequence[Rescored]) -> None:
        """Count some more messages."""
        self.rescored += len(batch)
        self.changes += _changes(batch)


def current_rows(tx: Transaction, message_ids: Sequence[int]) -> list[MessageRow]:
    """Return the rows of those of these messages that are stored, with no stale verdict."""
    rows, current = lists.rows(tx, message_ids), {}
    if rows and staleness.is_stale(tx):
        with suppress(DamageError), decoding("A vector"):  # the mail must still be within reach
            current = {message.id: message for message in score_stored(tx, message_ids)}
    return [
        row._replace(verdict=now.verdict, score=now.score) if (now := current.get(row.id)) else row
        for row in rows
    ]


def update_verdicts(tx: Transaction, message_ids: Iterable[int]) -> None:
    """Bring these messages' stored verdicts up to date, if they may be stale.

    Lists are ordered by score, so mail that stays in its list keeps its stored one. Otherwise it
    would move past the mail whose scores still lag, while somebody pages through them.
    """
    if staleness.is_stale(tx):
        for page in batched(list(message_ids)):
            changed = (m for m in score_stored(tx, page) if m.verdict != m.old_verdict)
            _write(tx, [m._replace(score=m.old_score) if m.label else m for m in changed])


def update_all_verdicts(account: Account) -> None:
    """Bring every stored verdict up to date if any may be stale, before mail is chosen by them."""
    with account.read() as tx:
        is_stale = staleness.is_stale(tx)
    if is_stale:
        with account.job():
            reclassify_all(account)


def reclassify_all(account: Account, progress: Progress = silent) -> Reclassified:
    """Score all the stored mail again. The caller holds the account's job lock."""
    mark_if_reconfigured(account)
    with account.read() as tx:
        marks, ids, whole = staleness.marks(tx), messages.ids(tx), WholeModel.read(tx)
    done = Reclassified()
    with ThreadPoolExecutor(1) as writer:  # each batch is written while the next is scored
        written = writer.submit(_commit, account, [])
        for its_ids in batched(ids, BATCH):
            with account.read() as tx:
                pages = batched(its_ids, PAGE)
                batch = [message for page in pages for message in score_stored(tx, page, whole)]
            written.result()
            written = writer.submit(_commit, account, batch)
            done.add(batch)
            progress("Reclassifying", done.rescored, len(ids))
        written.result()
    if any(marks):
        with account.write() as tx:
            # While a retrain is due the marks stay, as they are all that a server looks for.
            if not is_due_in(tx):
                staleness.note_reclassified(tx, marks)
    return done


def reclassify_as_marked(account: Account, progress: Progress = silent) -> Reclassified:
    """Do the rescoring that the marks call for. The caller holds the account's job lock."""
    mark_if_reconfigured(account)
    with account.read() as tx:
        marks, is_small = staleness.marks(tx), messages.count(tx) <= QUICKLY_RECLASSIFIED
    if marks.everything or (is_small and marks.near):
        return reclassify_all(account, progress)
    if not marks.near:
        return Reclassified()
    done = _reclassify_near(account, marks.lagging, progress)
    with account.write() as tx:
        staleness.note_near_rescored(tx, marks.near)
    return done


def mark_if_reconfigured(account: Account) -> None:
    """Mark the verdicts stale if the site's settings have changed. Otherwise it only reads."""
    with account.read() as tx:
        is_reconfigured = staleness.is_reconfigured(tx)
    if is_reconfigured:
        with account.write() as tx:
            staleness.note_site_settings(tx)


def _reclassify_near(account: Account, since: datetime | None, progress: Progress) -> Reclassified:
    """Rescore the mail whose verdicts are likeliest to have changed with the labels `since` then.

    Mail with a new verdict leaves its list, so others come near in its place. Those are rescored
    too, until no verdict changes. The work grows with the changes, and not with the store.
    """
    with account.read() as tx:
        labelled = lists.rows(tx, history.newly_labelled(tx, since, MAX_LABELS_FOLLOWED))
    done, scored = Reclassified(), set[int]()
    while True:
        with account.read() as tx:
            ids = neighbours.of(tx, labelled, NEAR) - scored
            batch = score_stored(tx, sorted(ids))
        _commit(account, batch)
        scored |= ids
        done.add(batch)
        progress("Reclassifying", done.rescored, None)
        if not _changes(batch):
            return done


def _changes(batch: Sequence[Rescored]) -> list[Rescored]:
    """Return the unlabelled mail that has a new verdict. Labelled mail stands under its label."""
    return [m for m in batch if m.verdict != m.old_verdict and m.label is None]


def _commit(account: Account, batch: Sequence[Rescored]) -> None:
    if any(m.score != m.old_score or m.verdict != m.old_verdict for m in batch):
        with account.write() as tx:
            _write(tx, batch)


def _write(tx: Transaction, batch: Sequence[Rescored]) -> None:
    """Store what changed, with the note of it for the nightly report."""
    staleness.note_site_settings(tx)
    if changes := _changes(batch):
        verdict_changes.record(tx, (change.id for change in changes))
    verdicts, scores = [], []
    for key, _, old_verdict, old_score, verdict, score in batch:
        if verdict != old_verdict:
            verdicts.append((verdict, score, key))
        elif score != old_score:
            scores.append((score, key))
    messages.set_verdicts(tx, verdicts)
    messages.set_scores(tx, scores)
