"""Scoring as prior + evidence, for one message or for thousands at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from spamfilter.bayes.adaptive import Adaptive
from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.padding import PARTS, STRUCTURE, MessageParts, find_padding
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
    terms: Floats  # (k, tokens)
    known: Numbers  # (tokens,)

    @classmethod
    def of(cls, engine: TextEngine, counts: Ints, correction: Floats) -> Self:
        """Return a scorer for the tokens that have these counts and corrections."""
        return cls(engine, engine.terms(counts, correction), engine.known(counts))

    def scores(self, vectors: Sequence[Vector]) -> Scores:
        """Score one or more messages."""
        if not isinstance(self.engine, Adaptive):
            sums, factors, known_tokens = self._sums(vectors)
            return Scores.plain(self.engine.prior + (sums * factors).sum(axis=0), known_tokens)
        parts = MessageParts(self.engine, self.terms, self.known, vectors)
        whole = self.engine.prior + parts.evidence(*PARTS)
        discount, maybe_padded = find_padding(parts, whole)
        lift = self.engine.lift(whole + discount, parts.sizes[STRUCTURE], parts.known[STRUCTURE])
        return Scores(
            whole + discount + lift, parts.known.sum(axis=0), discount, lift, maybe_padded
        )

    def evidence(self, vector: Vector) -> Floats:
        """Return what each of the message's tokens adds to its score."""
        _, factors, _ = self._sums([vector])
        evidence = (self.terms.take(vector.ids, axis=1) * factors).sum(axis=0)
        return np.asarray(evidence * vector.counts if self.engine.counts_repeats else evidence)

    def _sums(self, vectors: Sequence[Vector]) -> tuple[Floats, Floats, Numbers]:
        """Return each message's summed terms, their factors, and its number of known tokens."""
        sizes = np.array([len(vector.ids) for vector in vectors])
        ids = np.concatenate([vector.ids for vector in vectors], dtype=np.intp)
        rows = [row.take(ids) for row in self.terms]
        if self.engine.counts_repeats:
            counts = np.concatenate([vector.counts for vector in vectors])
            rows = [row * counts for row in rows]
        sums = np.stack([run_sums(row, sizes) for row in rows])
        known_tokens = run_sums(self.known.take(ids), sizes)
        return sums, self.engine.factors(sums, known_tokens, sizes), known_tokens
