"""Labels on stored mail. A label, its history and its counts commit together."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning.precedence import Scope, narrower
from spamfilter.app.learning.update import MAX_STEPS, Relabelling, is_left_out, update_model
from spamfilter.app.learning.wrappers import tokenise_originals
from spamfilter.app.model.storage import ModelSlice
from spamfilter.app.model.vectors import stored_vectors
from spamfilter.app.parallel import batched
from spamfilter.app.scoring.classifier import score_stored
from spamfilter.app.scoring.score import SENDER_TERMS
from spamfilter.app.senders.known import follow_confirmations, follow_labels
from spamfilter.app.senders.rules import undo_rule_changes
from spamfilter.bayes.replay import MAX_NOT_IN_BULK
from spamfilter.errors import NotFoundError
from spamfilter.store import history, messages
from spamfilter.store.database import Transaction
from spamfilter.store.history import LabelChange, PastChange
from spamfilter.store.model import generations, training_records
from spamfilter.terms import ActionKind, Label, LabelSource


class SourcedLabel(NamedTuple):
    """A message's label, and where it came from."""

    name: str | None
    source: str | None
    in_bulk: bool | None = None  # None: as the action that gives it is


NO_LABEL = SourcedLabel(None, None)
# A review is a person's word on each message, and a sync gathers moves that were made one by one.
_MAY_BE_IN_BULK = (ActionKind.TRAIN, ActionKind.LABEL, ActionKind.SYNC)


@dataclass
class Action:
    """One thing that a person did, however many transactions it takes. It is undone as one."""

    kind: str
    # It changes only the counts, and makes a retrain due. Any action comes to that once it has
    # changed more than MAX_STEPS labels.
    counts_only: bool = False
    id: int | None = None  # None until it changes something
    spam: int = 0
    ham: int = 0
    forgotten: int = 0
    same: int = 0  # labels that it recorded as they were: it confirmed them, or undid that
    overruled: int = 0  # labels that one of the person's own kept out
    rules: int = 0  # that it changed
    confirmed: int = 0  # labels that were left out, and now count
    size: int = 0  # the messages that it was on, whether or not their labels changed
    # Its labels were made in bulk, so a retrain may find them doubtful. An undo or a redo is as
    # the action that it takes back.
    in_bulk: bool = False

    @property
    def changed(self) -> int:
        """The number of labels that it gave, changed or removed."""
        return self.spam + self.ham + self.forgotten


def label_messages(
    account: Account, message_ids: Iterable[int], name: str | None, *, review: bool = False
) -> Action:
    """Give stored messages a person's label, or with None forget theirs.

    A `review` settles possible mistakes, so it also records the labels that stay as they were.
    Other accounts' ids are ignored.
    """
    if name is None:
        action, label = Action(ActionKind.FORGET), NO_LABEL
    else:
        action = Action(ActionKind.REVIEW if review else ActionKind.LABEL)
        label = SourcedLabel(Label.parse(name), LabelSource.PERSON)
    for page in batched(list(dict.fromkeys(message_ids))):
        with account.write() as tx:
            apply_labels(tx, action, dict.fromkeys(page, label))
    return action


def undo_action(account: Account, action_id: int) -> Action:
    """Take an action back, except on the messages that a later action has labelled."""
    with account.read() as tx:
        if not (undone := history.undoable(tx, action_id)):
            raise NotFoundError("That action does not exist, or was undone already.")
        message_ids = history.messages_of(tx, action_id)
        # What a retrain has learned, only another can take back exactly.
        is_in_retrain = undone.created_at < generations.live_since(tx)
    kind = ActionKind.REDO if undone.kind == ActionKind.UNDO else ActionKind.UNDO
    action = Action(kind, counts_only=is_in_retrain, in_bulk=undone.in_bulk)
    for page in batched(message_ids):
        with account.write() as tx:
            past = history.changes_by_message(tx, page)
            restored = {key: _label_without(action_id, changes) for key, changes in past.items()}
            apply_labels(tx, action, {key: label for key, label in restored.items() if label})
    with account.write() as tx:
        if not message_ids:
            action.id, action.rules = undo_rule_changes(tx, action_id, kind)
        history.mark_undone(tx, action_id)
        if undone.kind == ActionKind.REVIEW:
            training_records.find_mistakes(tx, generations.live(tx).id, message_ids)
    return action


def _label_without(action_id: int, changes: Sequence[PastChange]) -> SourcedLabel | None:
    """Return the label that a message's history gives without that action, or None to leave it.

    A change stands unless it was undone or is itself an undo. The label is that of the last change
    that stands, so equal labels never pass for the same action.
    """
    standing = [
        change
        for change in changes
        if change.action_id == action_id or not (change.undone_at or change.kind == ActionKind.UNDO)
    ]
    last = standing[-1]
    if last.action_id != action_id or last.new_label != changes[-1].new_label:
        return None
    if last.kind == ActionKind.UNDO:
        return SourcedLabel(last.old_label, last.old_source, last.in_bulk)
    earlier = [change for change in standing if change.action_id != action_id]
    if not earlier:
        return NO_LABEL
    return SourcedLabel(earlier[-1].new_label, earlier[-1].new_source, earlier[-1].in_bulk)


def apply_labels(
    tx: Transaction,
    action: Action,
    labels: Mapping[int, SourcedLabel],
    new: Collection[int] = (),
) -> None:
    """Give messages these labels, with their history and counts. Every label comes this way.

    The `new` ones were stored just now. Of many such, nobody saw the verdicts, so none is recorded.
    """
    unseen = new if action.counts_only else ()
    _note_size(tx, action, len(labels))
    in_bulk = {
        key: action.in_bulk if label.in_bulk is None else label.in_bulk
        for key, label in labels.items()
    }
    changes = _changes(tx, action, labels, in_bulk, unseen)
    if changes:
        action.id = history.begin_action(tx, action.kind, action.id)
    if action.id and action.in_bulk:
        history.mark_in_bulk(tx, action.id)
    if not (action.id and changes):
        return
    history.record(tx, action.id, _with_model_verdicts(tx, changes))
    messages.set_labels(tx, ((c.new_label, c.new_source, c.message_id) for c in changes))
    generation = generations.live(tx)
    training_records.find_mistakes(tx, generation.id, (c.message_id for c in changes))
    moved = {c.message_id: c for c in changes if c.new_label != c.old_label}
    forgotten = [key for key, change in moved.items() if change.new_label is None]
    action.forgotten += len(forgotten)
    action.spam += sum(change.new_label == Label.SPAM for change in moved.values())
    action.ham += sum(change.new_label == Label.HAM for change in moved.values())
    # A label that stays as it is changes the model only if it starts or ceases to be left out.
    if same := {c.message_id: c for c in changes if c.message_id not in moved}:
        action.same += sum(bool(change.new_label) for change in same.values())
        follow_confirmations(tx, list(same))
        for key, record in training_records.of(tx, generation.id, same).items():
            if record.left_out != is_left_out(record, same[key].new_label, in_bulk[key]):
                moved[key] = same[key]
                action.confirmed += record.left_out
    if not moved:
        return
    action.counts_only |= action.changed + action.confirmed > MAX_STEPS
    relabels = [change for change in moved.values() if change.new_label != change.old_label]
    follow_labels(tx, relabels, in_bulk=action.counts_only)
    first = (key for key, change in moved.items() if not (change.old_label or key in unseen))
    tokenise_originals(tx, generation, first)
    vectors = stored_vectors(tx, generation.fingerprint, moved)
    model_slice = ModelSlice(tx, generation, vectors.values())
    relabelled = {
        key: Relabelling(vectors[key], change.old_label, change.new_label, in_bulk[key])
        for key, change in moved.items()
    }
    update_model(tx, model_slice, relabelled, counts_only=action.counts_only)
    if forgotten:  # they stand under their verdicts again
        staleness.note_site_settings(tx)
        messages.set_verdicts(tx, [(m.verdict, m.score, m.id) for m in score_stored(tx, forgotten)])


def _with_model_verdicts(tx: Transaction, changes: list[LabelChange]) -> list[LabelChange]:
    """Record what the model alone had said, as accuracy is measured from it.

    The stored verdict may include what is known of the sender, or be stale.
    """
    seen = [change.message_id for change in changes if change.verdict_before]
    if not seen:
        return changes
    own = {message.id: message for message in score_stored(tx, seen, without=SENDER_TERMS)}
    return [
        change._replace(verdict_before=said.verdict, score_before=said.score)
        if (said := own.get(change.message_id))
        else change
        for change in changes
    ]


def _note_size(tx: Transaction, action: Action, more: int) -> None:
    """Count more messages toward the action's size, and decide whether it is now in bulk."""
    if action.kind in _MAY_BE_IN_BULK:
        if action.id and not action.size:  # a first sync that goes on after a break
            action.size = history.count_changes(tx, action.id)
        action.size += more
        action.in_bulk = action.size > MAX_NOT_IN_BULK


def _changes(
    tx: Transaction,
    action: Action,
    labels: Mapping[int, SourcedLabel],
    in_bulk: Mapping[int, bool],
    unseen: Collection[int],
) -> list[LabelChange]:
    """Return the changes to record. An inferred label never replaces a person's.

    Nor does a label on files of several messages replace one that was given in a narrower scope.
    The same label again is recorded if it confirms one that was made in bulk, or undoes that.
    """
    changes, restores = [], action.kind in (ActionKind.UNDO, ActionKind.REDO)
    states, kept = messages.states(tx, labels), set()
    if action.kind == ActionKind.TRAIN and action.counts_only:
        contrary = {key: state for key, state in states.items() if state.label != labels[key].name}
        kept = narrower(tx, contrary, Scope.of_files(action.in_bulk), action.id)
    for key, state in sorted(states.items()):
        old, new = (state.label, state.label_source), labels[key]
        is_inferred = new.source not in (LabelSource.PERSON, None) and not restores
        confirms = new.name and state.in_bulk != in_bulk[key] and (state.in_bulk or restores)
        gives_way = state.label_source == LabelSource.PERSON or state.label == new.name
        if key in kept or (is_inferred and gives_way):
            action.overruled += state.label != new.name
        elif old != (new.name, new.source) or confirms or action.kind == ActionKind.REVIEW:
            previous = (None, None) if key in unseen else (state.verdict, state.score)
            changes.append(LabelChange(key, *old, new.name, new.source, *previous))
    return changes
