"""Telling an imitated sender's own text, which junked copies made look like spam, from spam."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from spamfilter.app.scoring.impersonation import Resemblance
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.core import Ints
from spamfilter.bayes.counts import Vector
from spamfilter.store.database import Transaction
from spamfilter.store.model import vectors

MAX_COPIES = 50  # the newest of each sender's
# The sender's mail is cleared only if junked copies hold this share of its text. Other spam, as
# from a stolen account, stays at least unsure.
MIN_SHARE_COPIED = 0.5


def with_copied_text(
    tx: Transaction, fingerprint: str, found: Sequence[Resemblance], by_id: Batch
) -> list[Resemblance]:
    """Return the resemblances, noting each message most of whose text its sender's copies hold."""

    @cache
    def tokens_of(copies: tuple[int, ...]) -> Ints:
        stored = vectors.of(tx, fingerprint, copies[-MAX_COPIES:]).values()
        return np.concatenate([np.empty(0, np.int32), *(ids for ids, *_ in stored)])

    def is_copied(one: Resemblance, vector: Vector) -> bool:
        text = vector.ids[: sum(vector.layout[:2])]  # The header's tokens follow.
        return bool(
            np.isin(text, tokens_of(one.junked_copies)).sum() > MIN_SHARE_COPIED * len(text)
        )

    return [
        one._replace(is_copied=is_copied(one, by_id[place])) if one.is_proven else one
        for place, one in enumerate(found)
    ]
