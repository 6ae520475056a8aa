"""Verifying a model against the labelled mail's vectors. Each fault is a DamageError."""

from dataclasses import asdict

import numpy as np
from numpy.typing import ArrayLike

from spamfilter.app.learning import retrain
from spamfilter.app.model import storage
from spamfilter.app.model.vectors import stored_vectors
from spamfilter.app.parallel import batched
from spamfilter.app.preparation import TokenCounts
from spamfilter.app.progress import Progress, silent
from spamfilter.app.scoring.verdicts import CLASSES
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.model import TextModel
from spamfilter.errors import DamageError
from spamfilter.formatting import counted
from spamfilter.store import messages, runs
from spamfilter.store.database import Transaction
from spamfilter.store.faults import REPAIR, decoding, unreadable
from spamfilter.store.model import generations, training_records, vectors, vocabulary
from spamfilter.store.model.generations import Generation
from spamfilter.tokens import Tokenizer

# Another processor may round otherwise. A replay that differs by less than the first is the same.
SAME_REPLAY, SAME_MODEL = 1e-11, 1e-7


def verify_vectors(tx: Transaction, generation: Generation) -> None:
    """Verify that every message has a vector, whose token ids the vocabulary holds."""
    if Tokenizer.of(generation.fingerprint).stemming != generation.stemming:
        raise unreadable("The model's note of its tokeniser", REPAIR)
    if lacking := vectors.lacking(tx, generation.fingerprint):
        raise DamageError(f"{len(lacking):,} stored messages have lost their tokens. {REPAIR}")
    with decoding("The vocabulary"):
        (_, ids), size = vocabulary.whole(tx), vocabulary.size(tx)
        holders = np.bincount(ids.clip(0, size), minlength=size + 1)
        if holders.max() > 1 or holders[vocabulary.UNKNOWN] or holders[size]:
            raise ValueError("an id is out of range, or was given twice")
    for page in batched(messages.ids(tx)):
        for key, vector in stored_vectors(tx, generation.fingerprint, page).items():
            if not (holders.take(vector.ids, mode="clip").all() and vector.counts.all()):
                raise unreadable(f"The list of the tokens of message {key}", REPAIR)


def verify_token_texts(tx: Transaction) -> None:
    """Verify that each token's key is the hash of its text."""
    keys, ids = vocabulary.whole(tx)
    key_of = np.zeros(vocabulary.size(tx), np.int64)
    key_of[ids] = keys
    for page in vocabulary.pages(tx):
        texts, its_ids = zip(*page, strict=True)
        with decoding("The vocabulary"):
            if TokenCounts.of(dict.fromkeys(texts, 1)).keys != key_of[list(its_ids)].tobytes():
                raise ValueError("a text or its key has changed")


def verify_counts(tx: Transaction, generation: Generation, progress: Progress) -> None:
    """Verify the counts and the totals by counting the labelled mail again."""
    with decoding("The model"):
        right = recount(tx, generation, progress)
        storage.calibration_of(generation)
        for blocks in generations.all_blocks(tx, generation.id):
            right.counts[blocks.token_ids] -= blocks.counts
            if not np.isfinite(blocks.correction).all():
                raise ValueError("a correction is no number")
    if wrong := int(np.count_nonzero(right.counts.any(axis=(1, 2)))):
        tokens = counted(wrong, "token")
        raise DamageError(f"The counts of {tokens} differ from the labelled mail. {REPAIR}")
    if storage.pack_totals(right.totals) != (generation.totals, generation.histogram):
        raise DamageError(f"The model's totals differ from the labelled mail. {REPAIR}")


def recount(tx: Transaction, generation: Generation, progress: Progress = silent) -> TextModel:
    """Return a model with the counts of the labelled mail, and no correction."""
    model = TextModel.empty(storage.whole_size(tx))
    labelled, left_out = messages.labelled(tx), training_records.left_out(tx, generation.id)
    done = 0
    for page in batched(labelled):
        found = stored_vectors(tx, generation.fingerprint, (message.id for message in page))
        for name, label in CLASSES.items():
            members = {m.id for m in page if m.label == name}
            model.count_all([found[key] for key in members - left_out], label)
            for key in members & left_out:
                model.count(found[key], label, left_out=True)
        done += len(page)
        progress("Counting", done, len(labelled))
    return model


def verify_correction(tx: Transaction, generation: Generation, progress: Progress) -> None:
    """Verify the correction and the calibration: the last retrain again, plus the steps since.

    That retrain can be repeated only while its mail is all there, and if this release gives each
    message the same score as it recorded. Otherwise nothing is known, and nothing raised.
    """
    with decoding("The model"):
        records = training_records.of(tx, generation.id, messages.ids(tx))
        taught = {key: r.label for key, r in records.items() if r.label and r.score is not None}
        stepped = {key: record.step for key, record in records.items() if record.step is not None}
        steps = [
            (vector.ids, stepped[key].reshape(len(vector.ids), 2))
            for key, vector in stored_vectors(tx, generation.fingerprint, stepped).items()
        ]
    last = runs.recent(tx, retrain.KIND, 1)
    if sum(run.figures["spam"] + run.figures["ham"] for run in last) != len(taught) or not last:
        return
    order = retrain.replay_order(messages.as_labelled(tx, taught))

    def read(places: list[int]) -> list[Vector]:
        ids = (order[at].id for at in places)
        return list(stored_vectors(tx, generation.fingerprint, ids).values())

    trained = retrain.train_on(
        order,
        read,
        storage.whole_size(tx),
        generation.alpha,
        lambda done: progress("Checking the model", done, len(order)),
    )
    again = retrain.records_of(order, trained)
    recorded = [records[key].score or 0 for key in again]
    replayed = [record.score or 0 for record in again.values()]
    if not _agree(recorded, replayed, SAME_REPLAY):
        return
    correction = trained.model.correction
    for ids, step in steps:
        correction[ids] += step
    right, stored = asdict(trained.model.calibration), generation.calibration
    is_right = _agree(list(right.values()), [stored.get(name, np.nan) for name in right])
    for blocks in generations.all_blocks(tx, generation.id):
        is_right &= _agree(correction[blocks.token_ids], blocks.correction)
    if not is_right:
        raise DamageError(f"The model's weights differ from what its mail taught it. {REPAIR}")


def _agree(ours: ArrayLike, theirs: ArrayLike, tolerance: float = SAME_MODEL) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.allclose(ours, theirs, rtol=tolerance, atol=tolerance))
