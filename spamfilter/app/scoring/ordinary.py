"""The built-in ordinary good mail: how many of its messages hold each token.

corpora/ordinary holds that mail, and these counts of it, so that no process has to parse it.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.core import Ints
from spamfilter.store.database import Transaction
from spamfilter.store.model import cache as model_cache
from spamfilter.store.model import vocabulary

KEY_TYPE, COUNT_TYPE = np.dtype("<i8"), np.dtype("<u2")


class OrdinaryCounts(NamedTuple):
    """Some tokens, and the number of ordinary messages that hold each."""

    keys: Ints  # ascending
    held_by: Ints

    def by_key(self, keys: Ints) -> Ints:
        """Return the count of each of these tokens, which is 0 for most."""
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.held_by[places], 0)

    def by_id(self, tx: Transaction) -> Ints:
        """Return the count of each of the account's tokens, indexed by its id."""
        held_by = np.zeros(vocabulary.size(tx), COUNT_TYPE)
        held_by[model_cache.look_up_fixed(tx, self.keys)] = self.held_by
        return held_by


def file_name(stemming: bool) -> str:
    """Return the name of the counts' file. It holds all the keys, and then all the counts."""
    return "stemmed.counts" if stemming else "plain.counts"


@cache
def ordinary_counts(stemming: bool) -> OrdinaryCounts:
    """Return the counts of the tokens as they are with stemming on, or off."""
    packed = (files("spamfilter.corpora") / "ordinary" / file_name(stemming)).read_bytes()
    size = len(packed) // (KEY_TYPE.itemsize + COUNT_TYPE.itemsize)
    keys = np.frombuffer(packed, KEY_TYPE, size)
    return OrdinaryCounts(keys, np.frombuffer(packed, COUNT_TYPE, offset=keys.nbytes))
