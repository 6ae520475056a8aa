"""A model in which labelled messages are scored without what their own labels taught it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from spamfilter.app.scoring.verdicts import CLASSES
from spamfilter.bayes.counts import LEFT_OUT, MESSAGES, OCCURRENCES, Vector
from spamfilter.bayes.model import TextModel
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations, training_records
from spamfilter.store.model.training_records import TrainingRecord


def without_own_labels(
    tx: Transaction, model: TextModel, vectors: Sequence[Vector], labels: Mapping[int, str | None]
) -> tuple[TextModel, list[Vector]]:
    """Return a model with separate rows for each message, and the vectors with those as their ids.

    `labels` is by message id, in the order of `vectors`. The classes' totals stay as they are.
    """
    records = training_records.of(tx, generations.live(tx).id, labels)
    counts, correction = model.rows(np.concatenate([vector.ids for vector in vectors]))
    own, start = [], 0
    for (key, label), vector in zip(labels.items(), vectors, strict=True):
        rows, record = np.arange(start, start + len(vector.ids)), records.get(key, TrainingRecord())
        if label:
            counts[rows, OCCURRENCES, CLASSES[label]] -= vector.counts.astype(counts.dtype)
            counts[rows, MESSAGES, CLASSES[label]] -= 1
            counts[rows, LEFT_OUT, CLASSES[label]] -= record.left_out
        if record.label and not record.doubtful:
            correction[rows] = 0  # A retrain keeps no steps, so this one cannot be told apart.
        elif record.step is not None:
            correction[rows] -= record.step
        own.append(vector.with_ids(rows))
        start += len(rows)
    return replace(model, counts=counts, correction=correction), own
