"""What a change of label does to a model."""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from spamfilter.app import staleness
from spamfilter.app.model.storage import ModelSlice
from spamfilter.app.scoring.verdicts import CLASSES, MIN_LABELS
from spamfilter.bayes.core import Numbers
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.replay import is_rescue
from spamfilter.store import history
from spamfilter.store.database import Transaction
from spamfilter.store.model import training_records
from spamfilter.store.model.training_records import TrainingRecord
from spamfilter.terms import now

# A longer run of steps toward one class swamps the correction, so it is left to a retrain.
MAX_STEPS = 20
# Labels that come one by one are such a run if they come this quickly, as from a drag to Junk.
RUN_TIME = timedelta(minutes=1)


class Relabelling(NamedTuple):
    """A message's vector, with its label before and after."""

    vector: Vector
    old: str | None
    new: str | None
    in_bulk: bool  # the new label


def is_left_out(record: TrainingRecord, label: str | None, in_bulk: bool) -> bool:
    """Return whether a message's label is one that the retrain doubted, and is not confirmed."""
    return record.doubtful and in_bulk and label == record.label


def update_model(
    tx: Transaction,
    model_slice: ModelSlice,
    changes: Mapping[int, Relabelling],
    *,
    counts_only: bool,
) -> None:
    """Move messages between classes, save the model, and mark the stored verdicts stale.

    The counts always follow exactly, and a step made since the last retrain is taken back exactly.
    Then the correction takes a new step, or none:

    | The change                             | New step                   | A retrain is due |
    |----------------------------------------|----------------------------|------------------|
    | restores a doubtful label, unconfirmed | none; it is left out again | no               |
    | is one of many, so `counts_only`       | none                       | yes              |
    | restores what the last retrain learned | none                       | no               |
    | is to a message that it never learned  | toward any new label       | no               |
    | differs from what the retrain learned  | toward any new label       | yes              |
    """
    model, generation = model_slice.model, model_slice.generation
    records = training_records.of(tx, generation.id, changes)
    changed_records = {}
    sizes_before = model.totals.messages.copy()
    only_counted: dict[str, list[Vector]] = {name: [] for name in CLASSES}
    for message_id, (stored_vector, old, new, in_bulk) in changes.items():
        vector = model_slice.reindex(stored_vector)
        record = records.get(message_id, TrainingRecord())
        if record.step is not None:
            model.shift(vector, -record.step)
        if old:
            model.count(vector, CLASSES[old], -1, left_out=record.left_out)
        step, left_out = None, is_left_out(record, new, in_bulk)
        if new and left_out:
            model.count(vector, CLASSES[new], left_out=True)
        elif new and not counts_only and (new != record.label or record.doubtful):
            step, before = model.learn(vector, CLASSES[new], generation.alpha)
            if not in_bulk and is_rescue(CLASSES[new], before):
                record = record._replace(rescued=True)
        elif new:
            only_counted[new].append(vector)
        if record.label not in (None, new) and not record.doubtful:
            generation.retrain_due = True  # as only a retrain takes back a step that one has made
        if step is not None or record.step is not None or record.doubtful:
            changed_records[message_id] = record._replace(step=step, left_out=left_out)
    for name, vectors in only_counted.items():
        model.count_all(vectors, CLASSES[name])
    generation.retrain_due = generation.retrain_due or counts_only or _ends_a_run(tx)
    training_records.save(tx, generation.id, changed_records)
    model_slice.save(tx)
    if generation.retrain_due or _has_doubled(sizes_before, model.totals.messages):
        staleness.mark(tx)
    else:
        staleness.mark_near(tx)


def _has_doubled(before: Numbers, after: Numbers) -> bool:
    """Return whether a class has passed MIN_LABELS, or twice that, or four times, and so on.

    Verdicts begin at MIN_LABELS, and each label moves scores the further, the fewer there are.
    """
    doublings = [
        [(n // MIN_LABELS).bit_length() for n in each.tolist()] for each in (before, after)
    ]
    return doublings[0] != doublings[1]


def _ends_a_run(tx: Transaction) -> bool:
    """Return whether the latest actions, more than MAX_STEPS in RUN_TIME, all gave one label."""
    labels = history.latest_labels(tx, MAX_STEPS + 1, since=now() - RUN_TIME)
    return len(labels) > MAX_STEPS and len(set(labels)) == 1
