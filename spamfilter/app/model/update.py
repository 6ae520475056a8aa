"""What a change of label does to a model."""

from collections.abc import Mapping
from typing import NamedTuple

from spamfilter.app.model.storage import ModelSlice
from spamfilter.app.model.verdicts import CLASSES
from spamfilter.bayes.core import Floats
from spamfilter.bayes.counts import Vector
from spamfilter.store.database import Transaction
from spamfilter.store.model import training_records
from spamfilter.store.model.training_records import TrainingRecord

# Past this many messages at once, taking labels away is bulk work too.
MAX_SINGLE_CHANGES = 20


class Relabelling(NamedTuple):
    vector: Vector
    old: str | None
    new: str | None


def update_model(
    tx: Transaction, window: ModelSlice, moves: Mapping[int, Relabelling], *, bulk: bool
) -> None:
    """Move messages between classes, and save the model.

    Bulk work changes only the counts, and leaves the correction to a retrain: a run of steps for
    one class would swamp it.
    """
    model, generation = window.model, window.generation
    taught = training_records.of(tx, generation.id, moves)
    changed = {}
    only_counted: dict[str, list[Vector]] = {name: [] for name in CLASSES}
    for message_id, (stored_vector, old, new) in moves.items():
        vector, lesson = window.reindex(stored_vector), taught.get(message_id, TrainingRecord())
        if lesson.step is not None:
            model.shift(vector, -lesson.step)
        if old:
            model.count(vector, CLASSES[old], -1)
        step = None
        if not bulk and new != lesson.label:
            step = _learn(window, vector, lesson, new)
        elif new:
            only_counted[new].append(vector)
        if new != lesson.label and (bulk or lesson.label):
            generation.retrain_due = True
        if step is not None or lesson.step is not None:
            changed[message_id] = lesson._replace(step=step)
    for name, vectors in only_counted.items():
        model.count_all(vectors, CLASSES[name])
    training_records.save(tx, generation.id, changed)
    window.save(tx)


def _learn(
    window: ModelSlice, vector: Vector, lesson: TrainingRecord, label: str | None
) -> Floats | None:
    """Step away from what the last retrain taught, and toward `label`. Returns the whole step."""
    model, alpha = window.model, window.generation.alpha
    back = None if lesson.error is None else model.step_back(vector, lesson.error, alpha)
    if label is None:
        return back
    step, _ = model.learn(vector, CLASSES[label], alpha)
    return step if back is None else back + step
