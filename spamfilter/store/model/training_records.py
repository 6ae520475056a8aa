"""What each message taught a generation, so that it can be taken back."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from spamfilter.store.bulk import execute_many, rows_among
from spamfilter.store.database import Transaction
from spamfilter.store.model.generations import CORRECTION_TYPE
from spamfilter.store.model.packing import Array
from spamfilter.store.schema import actions, is_left_out, label_changes, messages
from spamfilter.store.schema import training_records as records
from spamfilter.terms import ActionKind, Label


class TrainingRecord(NamedTuple):
    """What one message did to a generation, in its retrain and since."""

    label: str | None = None  # the label that the generation's retrain learned
    # The score is from just before the retrain learned it or, if doubtful, by the other labels.
    # There is none for a kept message that came since, and was doubted at once.
    score: float | None = None
    step: Array | None = None  # the change to the correction made for it since
    doubtful: bool = False  # that retrain left its label out
    left_out: bool = False  # The label was doubtful, and nobody has confirmed or changed it since.
    rescued: bool = False  # It was learned as good against a sure score of spam, then or since.


RECORDS = sa.select(records.c.message_id, *records.c[TrainingRecord._fields]).where(
    records.c.model_id == sa.bindparam("model")
)
SAVE = """
    INSERT INTO training_records
        (model_id, account_id, message_id, label, score, step, doubtful, left_out, rescued)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (model_id, message_id)
    DO UPDATE SET step = excluded.step, left_out = excluded.left_out, rescued = excluded.rescued"""
_HAS_SAME_LABEL = sa.exists().where(
    messages.c.id == records.c.message_id, messages.c.label == records.c.label
)
_IS_REVIEWED = sa.exists().where(
    label_changes.c.message_id == records.c.message_id,
    label_changes.c.new_label == records.c.label,
    actions.c.id == label_changes.c.action_id,
    actions.c.kind == ActionKind.REVIEW.value,
    actions.c.undone_at.is_(None),
)
FIND_MISTAKES = (
    records.update()
    .where(records.c.model_id == sa.bindparam("model"))
    .where((records.c.score > 0) != (records.c.label == Label.SPAM.value))
    .values(to_review=_HAS_SAME_LABEL & ~_IS_REVIEWED)
)


def of(tx: Transaction, model_id: int, message_ids: Iterable[int]) -> dict[int, TrainingRecord]:
    """Return the training records of those of these messages that have one, by id."""
    rows = rows_among(tx, RECORDS, records.c.message_id, message_ids, model=model_id)
    return {
        message_id: TrainingRecord(label, score, _unpack(step), *flags)
        for message_id, label, score, step, *flags in rows
    }


def left_out(tx: Transaction, model_id: int) -> set[int]:
    """Return the ids of the messages whose labels the generation leaves out."""
    query = sa.select(records.c.message_id).where(records.c.model_id == model_id)
    return set(tx.execute(query.where(is_left_out)).scalars())


def save(tx: Transaction, model_id: int, by_message: Mapping[int, TrainingRecord]) -> None:
    """Store training records. Of one that is stored already, what its retrain found stays."""
    rows = [
        (model_id, tx.account_id, message_id, label, score, _pack(step), *flags)
        for message_id, (label, score, step, *flags) in by_message.items()
    ]
    execute_many(tx, SAVE, rows)


def find_mistakes(tx: Transaction, model_id: int, message_ids: Iterable[int] | None = None) -> None:
    """Note which of these messages, or of all, are possible mistakes.

    Those scored against their label just before the retrain learned them, and still have the label.
    One that a person has reviewed is none, for as long as the review stands.
    """
    if message_ids is None:
        tx.run(FIND_MISTAKES, model=model_id)
    else:
        rows_among(tx, FIND_MISTAKES, records.c.message_id, message_ids, model=model_id)


def _pack(step: Array | None) -> bytes | None:
    return None if step is None else step.astype(CORRECTION_TYPE).tobytes()


def _unpack(step: bytes | None) -> Array | None:
    return None if step is None else np.frombuffer(step, CORRECTION_TYPE).reshape(-1, 2)
