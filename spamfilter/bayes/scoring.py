"""The sum of the tokens' evidence, for one message or for thousands at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from spamfilter.bayes.batch import Batch
from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.runs import run_sums
from spamfilter.bayes.textbook import TextEngine

# Sums over some of each message's tokens have shape (k + 2, messages): a row for each of the
# engine's k terms, then these two, which count the known tokens and all the tokens.
KNOWN, TOKENS = -2, -1


class PartSums(NamedTuple):
    """The sums over each part of some messages, as their `Layout` divides them."""

    own_words: Floats
    other_body: Floats
    header: Floats
    structure: Floats
    whole: Floats  # all four together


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

    def part_sums(self, batch: Batch) -> PartSums:
        """Sum the terms of the tokens in each part of each message."""
        pages = list(map(self._part_sums, batch.pages()))
        own_words, other_body, header, structure = np.concatenate(pages).transpose(1, 2, 0).copy()
        whole = own_words + other_body + header + structure
        return PartSums(own_words, other_body, header, structure, whole)

    def evidence(self, sums: Floats) -> Floats:
        """Return each message's evidence, as if it had only the tokens that were summed."""
        return np.asarray((sums[:KNOWN] * self._factors(sums)).sum(axis=0))

    def evidences(self, *sums: Floats) -> Floats:
        """Return a row of `evidence` for each of several sums, in about the time of one."""
        return self.evidence(np.array(sums).swapaxes(0, 1))

    def token_evidence(self, vector: Vector) -> Floats:
        """Return each token's share of one message's evidence."""
        columns = self._rows(vector.ids, vector.counts).T.copy()
        factors = self._factors(np.array([*columns.sum(axis=1), len(vector.ids)]))
        return np.asarray((columns[:-1] * factors[:, None]).sum(axis=0))

    def _factors(self, sums: Floats) -> Floats:
        return self.engine.factors(sums[:KNOWN], sums[KNOWN], sums[TOKENS])

    def _rows(self, ids: Ints, counts: Ints) -> Floats:
        rows = self.table.take(ids, axis=0)
        if self.engine.counts_repeats:
            rows[:, :-1] *= counts[:, None]
        return rows

    def _part_sums(self, batch: Batch) -> Floats:
        """Return the sums with shape (messages, parts, k + 2)."""
        sizes, rows = batch.part_sizes().ravel(), self._rows(batch.ids, batch.counts)
        sums = np.concatenate([run_sums(rows, sizes), sizes[:, None]], axis=1)
        return np.asarray(sums.reshape(len(batch), 4, -1))
