"""The sum of the tokens' evidence, for one message or for thousands at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.runs import run_sums
from spamfilter.bayes.textbook import TextEngine

# Sums over some of each message's tokens have shape (k + 2, messages): a row for each of the
# engine's k terms, then these two, which count the known tokens and all the tokens.
KNOWN, TOKENS = -2, -1
SUMMED_AT_ONCE = 100  # messages, so that the arrays stay in the processor's cache


class PartSums(NamedTuple):
    """The sums over each part of some messages, as their `Layout` divides them."""

    own_words: Floats
    other_body: Floats
    header: Floats
    structure: Floats

    @property
    def whole(self) -> Floats:
        """The sums over all their tokens."""
        return self.own_words + self.other_body + self.header + self.structure


def part_sizes(vectors: Sequence[Vector]) -> Ints:
    """Return the number of tokens in each part of each message, shape (messages, 4)."""
    counted = chain.from_iterable([(*layout[:3], len(ids)) for ids, _, layout in vectors])
    sizes = np.fromiter(counted, np.intp).reshape(len(vectors), -1)
    sizes[:, -1] -= sizes[:, :-1].sum(axis=1)  # the structure has the tokens that are left
    return sizes


@dataclass(frozen=True)
class Scorer:
    """An engine with its terms worked out for a table of tokens. A vector's ids index the table."""

    engine: TextEngine
    # (tokens, k + 1): a token's terms, then 1 if it is known, side by side in memory.
    table: Floats

    @classmethod
    def of(cls, engine: TextEngine, counts: Ints, correction: Floats) -> Self:
        """Return a scorer for the tokens that have these counts and corrections."""
        columns = *engine.terms(counts, correction), engine.known(counts)
        return cls(engine, np.column_stack(columns))

    @property
    def terms(self) -> Floats:
        """A view of the tokens' terms, shape (k, tokens)."""
        return self.table[:, :-1].T

    @cached_property
    def known(self) -> Numbers:
        """A mask of the tokens that the engine has learned."""
        return self.table[:, -1] > 0

    def part_sums(self, vectors: Sequence[Vector]) -> PartSums:
        """Sum the terms of the tokens in each part of each message."""
        starts = range(0, len(vectors), SUMMED_AT_ONCE)
        pages = [self._part_sums(vectors[start : start + SUMMED_AT_ONCE]) for start in starts]
        return PartSums(*np.concatenate(pages).transpose(1, 2, 0))

    def evidence(self, sums: Floats) -> Floats:
        """Return each message's evidence, as if it had only the tokens that were summed."""
        return np.asarray((sums[:KNOWN] * self._factors(sums)).sum(axis=0))

    def token_evidence(self, vector: Vector) -> Floats:
        """Return each token's share of one message's evidence."""
        factors = self._factors(self.part_sums([vector]).whole)
        evidence = (self.table.take(vector.ids, axis=0).T[:-1] * factors).sum(axis=0)
        return np.asarray(evidence * vector.counts if self.engine.counts_repeats else evidence)

    def _factors(self, sums: Floats) -> Floats:
        return self.engine.factors(sums[:KNOWN], sums[KNOWN], sums[TOKENS])

    def _part_sums(self, vectors: Sequence[Vector]) -> Floats:
        """Return the sums with shape (messages, parts, k + 2)."""
        sizes = part_sizes(vectors)
        ids = np.concatenate([vector.ids for vector in vectors], dtype=np.intp)
        rows = self.table.take(ids, axis=0)
        if self.engine.counts_repeats:
            rows[:, :-1] *= np.concatenate([vector.counts for vector in vectors])[:, None]
        sums = np.column_stack([run_sums(rows, sizes.ravel()), sizes.ravel()])
        return sums.reshape(*sizes.shape, -1)
