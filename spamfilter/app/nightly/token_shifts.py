"""Which of a message's tokens moved its score between the last night's model and this one's."""

from collections.abc import Sequence

import numpy as np

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.accounts.settings import load_settings
from spamfilter.app.model.storage import whole_scorer
from spamfilter.app.model.vectors import stored_vectors
from spamfilter.bayes.scoring import Scorer
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations
from spamfilter.store.nightly import night_terms, verdict_changes
from spamfilter.store.nightly.verdict_changes import ReportedChange

MAX_TOKENS = 5
MIN_SHIFT = 0.005  # which still shows in two decimals


def record(account: Account, run_id: int, changes: Sequence[ReportedChange]) -> None:
    """Note the tokens behind each change, and keep this model's terms for the next night."""
    found = {}
    with account.read() as tx:
        settings = load_settings(tx)
        scorer = whole_scorer(tx, settings.engine, settings.alpha)
        before = _last_night(tx, settings.engine, scorer)
        vectors = stored_vectors(
            tx, generations.live(tx).fingerprint, (c.message_id for c in changes)
        )
    for change in changes:
        vector = vectors[change.message_id]
        shifts = scorer.token_evidence(vector) - before.token_evidence(vector)
        along = shifts * np.sign(change.new_score - change.old_score)
        found[change.message_id] = [
            (int(vector.ids[place]), float(shifts[place]))
            for place in np.argsort(-along, kind="stable")[:MAX_TOKENS]
            if along[place] >= MIN_SHIFT
        ]
    known = np.flatnonzero(scorer.known)
    with account.write() as tx:
        for message_id, tokens in found.items():
            verdict_changes.save_shifts(tx, run_id, message_id, tokens)
        night_terms.replace(tx, settings.engine, known, scorer.terms)


def _last_night(tx: Transaction, engine: str, scorer: Scorer) -> Scorer:
    """Return last night's terms under this night's calibration. At first, nothing was known."""
    table = np.zeros(scorer.table.shape)
    for ids, terms in night_terms.parts(tx, engine):
        table[ids, :-1], table[ids, -1] = terms.T, 1
    return Scorer(scorer.engine, table)
