"""What the site model makes of an account's messages. `Classifier` turns that into a term."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from spamfilter.app.accounts.settings import load_settings
from spamfilter.app.model import storage
from spamfilter.app.preparation import TokenCounts
from spamfilter.bayes.core import Floats, Ints
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.site import Weighing, has_faded
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations
from spamfilter.store.site import model as stored
from spamfilter.terms import NOBODY, Engine


@dataclass(frozen=True)
class SiteSlice:
    """Some of the site's tokens that count for an account, named by their keys or its own ids."""

    weighing: Weighing
    names: Ints  # ascending
    seen_in: Ints  # (names, 2)

    @classmethod
    def by_id(cls, tx: Transaction, vectors: Sequence[Vector] | None = None) -> Self | None:
        """Read what these stored vectors need, or any would. None if the account gets no term."""
        if not (found := _live(tx)):
            return None
        model_id, weighing = found
        ids = None if vectors is None else np.unique(np.concatenate([v.ids for v in vectors]))
        return cls(weighing, *stored.counts_by_id(tx, model_id, ids))

    def scores(self, messages: Sequence[Ints]) -> Floats:
        """Return the score of each message, given as the names of its tokens."""
        names = np.concatenate(messages, dtype=np.int64)
        places = self.names.searchsorted(names)
        is_known = places < len(self.names)
        is_known[is_known] = self.names[places[is_known]] == names[is_known]
        sizes = np.array(list(map(len, messages)))
        return self.weighing.scores(self.seen_in[places[is_known]], is_known, sizes)


def has_site_term(tx: Transaction) -> bool:
    """Return whether the site model has a part in the account's scores, by its own engine."""
    return _live(tx) is not None and load_settings(tx).engine == Engine.ADAPTIVE


def site_scores_of_tokens(tx: Transaction, messages: Sequence[TokenCounts]) -> Floats | None:
    """Return the site's score of each message, or None if the account gets no term."""
    if not (found := _live(tx)):
        return None
    model_id, weighing = found
    keys = [np.frombuffer(message.keys, np.int64) for message in messages]
    counts = stored.counts_by_key(tx, model_id, np.unique(np.concatenate(keys)))
    return SiteSlice(weighing, *counts).scores(keys)


def site_scores_of_stored(tx: Transaction, vectors: Sequence[Vector]) -> Floats | None:
    """Return the same as `site_scores_of_tokens`, for a few stored messages."""
    site = SiteSlice.by_id(tx, vectors)
    return site.scores([vector.ids for vector in vectors]) if site else None


def _live(tx: Transaction) -> tuple[int, Weighing] | None:
    """Return the live model's id and the account's weighing, if the account gets a term.

    No token bears on that, so it gives none away.
    """
    if not (tx.site.site_model and (row := stored.weighing(tx)) and row.scale):
        return None
    if tx.account_id != NOBODY:
        totals = storage.totals_of(generations.live(tx))
        if has_faded(totals.messages - totals.left_out) or not load_settings(tx).site_model:
            return None
    return row.model_id, Weighing(row.log_size_ratio, row.scale)
