"""An account's totals, and the proof that its counts follow from its labelled mail."""

from dataclasses import dataclass

import numpy as np

from spamfilter.app.accounts import Account
from spamfilter.app.model import storage
from spamfilter.app.model.vectors import stored_vectors
from spamfilter.app.model.verdicts import CLASSES
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress, silent
from spamfilter.app.settings import load_settings
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.bayes.model import TextModel
from spamfilter.store import maintenance, messages
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations, training_records, vectors
from spamfilter.store.model.generations import Generation

RETRAIN = "Run `spamfilter retrain` to rebuild the model from the labelled mail."


@dataclass(frozen=True)
class Stats:
    """An account's totals."""

    messages: int
    spam: int
    ham: int
    tokens: int
    engine: str
    retrain_due: bool
    left_out: int  # doubtful labels, which `spam` and `ham` include


def account_stats(account: Account) -> Stats:
    """Return an account's totals."""
    with account.read() as tx:
        generation = generations.live(tx)
        stored = messages.count(tx)
        settings = load_settings(tx)
    totals = storage.totals_of(generation)
    spam, ham = int(totals.messages[SPAM]), int(totals.messages[HAM])
    due = storage.retrain_due(generation, settings)
    return Stats(stored, spam, ham, totals.tokens, settings.engine, due, int(totals.left_out.sum()))


def find_faults(account: Account, *, progress: Progress = silent) -> list[str]:
    """Return what is wrong, each with its remedy. Labelling may go on meanwhile."""
    with account.read() as tx:
        if damage := maintenance.damage(tx):
            return [f"The store's file is damaged ({damage[0]}). Restore a backup."]
        generation = generations.live(tx)
        if lacking := vectors.lacking(tx, generation.fingerprint):
            return [f"{len(lacking):,} stored messages have lost their tokens. {RETRAIN}"]
        recount = _recount(tx, generation, progress)
        for blocks in generations.all_blocks(tx, generation.id):
            recount.counts[blocks.token_ids] -= blocks.counts
    faults = []
    if wrong := np.count_nonzero(recount.counts.any(axis=(1, 2))):
        faults.append(f"The counts of {wrong:,} tokens differ from the labelled mail. {RETRAIN}")
    if storage.pack_totals(recount.totals) != (generation.totals, generation.spectrum):
        faults.append(f"The model's totals differ from the labelled mail. {RETRAIN}")
    return faults


def _recount(tx: Transaction, generation: Generation, progress: Progress) -> TextModel:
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
        progress("Checking", done, len(labelled))
    return model
