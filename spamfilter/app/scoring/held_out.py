"""A model in which labelled messages are scored without what their own labels taught it."""

from collections.abc import Mapping

from spamfilter.app.scoring.verdicts import CLASSES
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.counts import LEFT_OUT, MESSAGES, OCCURRENCES
from spamfilter.bayes.model import TextModel
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations, training_records
from spamfilter.store.model.training_records import TrainingRecord


def take_out_own_labels(
    tx: Transaction, model: TextModel, vectors: Batch, labels: Mapping[int, str | None]
) -> None:
    """Take each message's label out of its own rows of a model from `model_for_scoring`.

    `labels` is by message id, in the order of `vectors`. The classes' totals stay as they are.
    """
    records = training_records.of(tx, generations.live(tx).id, labels)
    counts, correction = model.counts, model.correction
    for (key, label), vector in zip(labels.items(), vectors, strict=True):
        rows, record = vector.ids, records.get(key, TrainingRecord())
        if label:
            counts[rows, OCCURRENCES, CLASSES[label]] -= vector.counts.astype(counts.dtype)
            counts[rows, MESSAGES, CLASSES[label]] -= 1
            counts[rows, LEFT_OUT, CLASSES[label]] -= record.left_out
        if record.label and not record.doubtful:
            correction[rows] = 0  # A retrain keeps no steps, so this one cannot be told apart.
        elif record.step is not None:
            correction[rows] -= record.step
