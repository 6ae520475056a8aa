"""Scoring as prior + evidence, for one message or for thousands at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from spamfilter.bayes.adaptive import Adaptive
from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.padding import MessageParts, find_padding, passage_gains
from spamfilter.bayes.runs import run_sums
from spamfilter.bayes.textbook import TextEngine


class Scores(NamedTuple):
    """Each message's score: prior + its tokens' evidence + discount + lift."""

    log_odds: Floats  # (messages,), as are the others
    known_tokens: Numbers
    discount: Floats  # what leaving its padding aside adds
    lift: Floats  # what is added because few of the labels are spam
    maybe_padded: Numbers

    @classmethod
    def plain(cls, log_odds: Floats, known_tokens: Numbers) -> Self:
        """Return scores that have no terms but the prior and the tokens' evidence."""
        zeros = np.zeros(len(log_odds))
        return cls(log_odds, known_tokens, zeros, zeros, zeros.astype(bool))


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

    def scores(self, vectors: Sequence[Vector]) -> Scores:
        """Score one or more messages."""
        if not isinstance(self.engine, Adaptive):
            sums, factors, known_tokens = self._sums(vectors)
            return Scores.plain(self.engine.prior + (sums * factors).sum(axis=0), known_tokens)
        parts = MessageParts(self.engine, self.table, self._passage_gains, vectors)
        discount, maybe_padded = find_padding(parts)
        score = parts.whole + discount
        lift = self.engine.lift(score, parts.structure, parts.known_structure)
        return Scores(score + lift, parts.known_tokens, discount, lift, maybe_padded)

    def evidence(self, vector: Vector) -> Floats:
        """Return what each of the message's tokens adds to its score."""
        _, factors, _ = self._sums([vector])
        evidence = (self.table.take(vector.ids, axis=0).T[:-1] * factors).sum(axis=0)
        return np.asarray(evidence * vector.counts if self.engine.counts_repeats else evidence)

    @cached_property
    def _passage_gains(self) -> Ints:
        assert isinstance(self.engine, Adaptive)
        return passage_gains(self.engine, self.table)

    def _sums(self, vectors: Sequence[Vector]) -> tuple[Floats, Floats, Numbers]:
        """Return each message's summed terms, their factors, and its number of known tokens."""
        sizes = np.array([len(vector.ids) for vector in vectors])
        rows = self.table.take(np.concatenate([vector.ids for vector in vectors]), axis=0)
        if self.engine.counts_repeats:
            rows[:, :-1] *= np.concatenate([vector.counts for vector in vectors])[:, None]
        totals = run_sums(rows, sizes).T
        sums, known_tokens = totals[:-1], totals[-1]
        return sums, self.engine.factors(sums, known_tokens, sizes), known_tokens
