"""What the site model makes of an account's messages. score.py turns that into a term."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spamfilter.app.accounts.settings import load_settings
from spamfilter.app.model import storage
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.core import Ints
from spamfilter.bayes.site import SiteOpinion, Weighing, has_faded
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
    def by_key(cls, tx: Transaction, keys: Ints) -> Self | None:
        """Read what messages with these token keys need. None if the account gets no term."""
        if not (found := _live(tx)):
            return None
        model_id, weighing = found
        return cls(weighing, *stored.counts_by_key(tx, model_id, np.unique(keys)))

    @classmethod
    def by_id(cls, tx: Transaction, ids: Ints | None = None) -> Self | None:
        """Read the same for messages with these token ids, or for all the account's tokens."""
        if not (found := _live(tx)):
            return None
        model_id, weighing = found
        ids = None if ids is None else np.unique(ids)
        return cls(weighing, *stored.counts_by_id(tx, model_id, ids))

    def opinion(self, messages: Batch) -> SiteOpinion:
        """Return what the site makes of some messages, whose ids are names of this kind."""
        names = messages.ids.astype(np.int64)
        places = self.names.searchsorted(names)
        is_known = places < len(self.names)
        is_known[is_known] = self.names[places[is_known]] == names[is_known]
        return self.weighing.opinion(self.seen_in[places[is_known]], is_known, messages.sizes)


def has_site_term(tx: Transaction) -> bool:
    """Return whether the site model has a part in the account's scores, by its own engine."""
    return _live(tx) is not None and load_settings(tx).engine == Engine.ADAPTIVE


def _live(tx: Transaction) -> tuple[int, Weighing] | None:
    """Return the live model's id and the account's weighing, if the account gets a term.

    That does not depend on the message, so having a term tells nothing of colleagues' mail.
    """
    if not (tx.site.site_model and (row := stored.weighing(tx)) and row.scale):
        return None
    if tx.account_id != NOBODY:
        totals = storage.totals_of(generations.live(tx))
        if has_faded(totals.messages - totals.left_out) or not load_settings(tx).site_model:
            return None
    return row.model_id, Weighing(row.log_size_ratio, row.scale)
