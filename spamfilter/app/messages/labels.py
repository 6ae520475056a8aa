"""Labels on stored mail. A label, its history and its counts commit together."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from spamfilter.app import settings
from spamfilter.app.accounts import Account
from spamfilter.app.model import verdicts
from spamfilter.app.model.storage import ModelSlice
from spamfilter.app.model.update import MAX_SINGLE_CHANGES, Relabelling, update_model
from spamfilter.app.model.vectors import stored_vectors
from spamfilter.app.parallel import batched
from spamfilter.bayes.counts import Vector
from spamfilter.errors import NotFoundError
from spamfilter.store import history, messages
from spamfilter.store.database import Transaction
from spamfilter.store.history import LabelChange
from spamfilter.store.model import generations
from spamfilter.terms import Label

PERSON = "person"  # the other sources (folder, corpus, sample) are inferred


class SourcedLabel(NamedTuple):
    name: str | None
    source: str | None


@dataclass
class Action:
    """One thing that a person did, however many transactions it takes. It is undone as one.

    After a `bulk` action the caller retrains: see `retraining.retrain_if_due`.
    """

    kind: str
    bulk: bool
    id: int | None = None  # None until it changes something
    spam: int = 0
    ham: int = 0
    forgotten: int = 0
    overruled: int = 0  # inferred labels that a person's label kept out

    @property
    def changed(self) -> int:
        return self.spam + self.ham + self.forgotten


def label_messages(
    account: Account, message_ids: Iterable[int], name: str | None, source: str = PERSON
) -> Action:
    """Label stored messages, or with None forget them. Other accounts' ids are ignored."""
    ids = list(dict.fromkeys(message_ids))
    if name is None:
        action, wanted = Action("forget", len(ids) > MAX_SINGLE_CHANGES), SourcedLabel(None, None)
    else:
        action, wanted = Action("label", len(ids) > 1), SourcedLabel(Label.parse(name), source)
    for page in batched(ids):
        with account.write() as tx:
            apply_labels(tx, action, dict.fromkeys(page, wanted))
    return action


def undo_action(account: Account, action_id: int) -> Action:
    """Put back the labels that an action replaced, except those that were changed again since."""
    with account.read() as tx:
        if not history.can_undo(tx, action_id):
            raise NotFoundError("That action does not exist, or was undone already.")
        changes = history.changes_of(tx, action_id)
    before = {c.message_id: SourcedLabel(c.old_label, c.old_source) for c in reversed(changes)}
    after = {c.message_id: SourcedLabel(c.new_label, c.new_source) for c in changes}
    relabels = sum(label_messages.name is not None for label_messages in before.values())
    action = Action("undo", relabels > 1 or len(before) > MAX_SINGLE_CHANGES)
    for page in batched(list(before)):
        with account.write() as tx:
            states = messages.states(tx, page)
            untouched = (key for key, state in states.items() if state[:2] == after[key])
            apply_labels(tx, action, {key: before[key] for key in untouched})
    with account.write() as tx:
        history.mark_undone(tx, action_id)
    return action


def apply_labels(
    tx: Transaction,
    action: Action,
    wanted: Mapping[int, SourcedLabel],
    unseen: Collection[int] = (),
) -> None:
    """Make the changes in `wanted`. Nobody has been shown a verdict for the `unseen` messages."""
    changes = _changes(tx, action, wanted, unseen)
    if not changes:
        return
    action.id = action.id or history.begin_action(tx, action.kind)
    history.record(tx, action.id, changes)
    messages.set_labels(tx, ((c.new_label, c.new_source, c.message_id) for c in changes))
    moved = [change for change in changes if change.new_label != change.old_label]
    if not moved:
        return
    generation = generations.live(tx)
    vectors = stored_vectors(tx, generation.fingerprint, (c.message_id for c in moved))
    window = ModelSlice(tx, generation, vectors.values())
    moves = {
        c.message_id: Relabelling(vectors[c.message_id], c.old_label, c.new_label) for c in moved
    }
    update_model(tx, window, moves, bulk=action.bulk)
    forgotten = {key: move.vector for key, move in moves.items() if move.new is None}
    if forgotten:  # they stand under their verdicts again
        _rescore(tx, window, forgotten)
    action.forgotten += len(forgotten)
    action.spam += sum(change.new_label == "spam" for change in moved)
    action.ham += sum(change.new_label == "ham" for change in moved)


def _changes(
    tx: Transaction, action: Action, wanted: Mapping[int, SourcedLabel], unseen: Collection[int]
) -> list[LabelChange]:
    changes = []
    for message_id, state in sorted(messages.states(tx, wanted).items()):
        old, new = SourcedLabel(state.label, state.label_source), wanted[message_id]
        inferred = new.source not in (PERSON, None) and action.kind != "undo"
        if inferred and (old.source == PERSON or old.name == new.name):
            action.overruled += old.name != new.name
        elif old != new:
            said = (None, None) if message_id in unseen else (state.verdict, state.score)
            changes.append(LabelChange(message_id, *old, *new, *said))
    return changes


def _rescore(tx: Transaction, window: ModelSlice, vectors: Mapping[int, Vector]) -> None:
    chosen = settings.load(tx)
    scores = window.scorer(chosen).scores([window.reindex(vector) for vector in vectors.values()])
    decided = verdicts.decide(scores, window.model.totals.messages, chosen)
    messages.set_verdicts(tx, zip(decided, scores.log_odds.tolist(), vectors, strict=True))
