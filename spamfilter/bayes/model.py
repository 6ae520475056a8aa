"""A two-class text model in memory: the whole vocabulary, or just the tokens in hand."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from spamfilter.bayes.adaptive import Adaptive
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.calibration import Calibration
from spamfilter.bayes.core import Floats, Ints
from spamfilter.bayes.correction import features_of, step_for
from spamfilter.bayes.counts import LEFT_OUT, MESSAGES, OCCURRENCES, Totals, Vector, no_counts
from spamfilter.bayes.runs import sorted_pairs
from spamfilter.bayes.scoring import Scorer
from spamfilter.bayes.textbook import Bernoulli, Complement, Multinomial, TextEngine
from spamfilter.terms import Engine

TEXTBOOK_ENGINES: dict[str, type[TextEngine]] = {
    Engine.MULTINOMIAL: Multinomial,
    Engine.BERNOULLI: Bernoulli,
    Engine.COMPLEMENT: Complement,
}


@dataclass
class TextModel:
    """The counts and corrections of some tokens. A vector's ids are their row numbers."""

    counts: Ints  # (tokens, 3, 2)
    correction: Floats  # (tokens, 2)
    totals: Totals
    calibration: Calibration = field(default_factory=Calibration)

    @classmethod
    def empty(cls, tokens: int) -> Self:
        """Return a model that has learned nothing, with room for this many tokens."""
        counts = no_counts(tokens)
        return cls(counts, np.zeros((tokens, 2)), Totals.of(counts[:0], np.zeros(2, np.int64)))

    def engine(self, name: str, alpha: float) -> TextEngine:
        """Return the named engine over this model's totals."""
        if name == Engine.ADAPTIVE:
            return self._adaptive(alpha)
        return TEXTBOOK_ENGINES[name](self.totals, alpha)

    def scorer(self, engine: str, alpha: float) -> Scorer:
        """Return a scorer of all this model's tokens, with the named engine."""
        return Scorer.of(self.engine(engine, alpha), self.counts, self.correction)

    def rows(self, ids: Ints) -> tuple[Ints, Floats]:
        """Return copies of the counts and the correction of these tokens."""
        return self.counts.take(ids, axis=0), self.correction.take(ids, axis=0)

    def count(self, vector: Vector, label: int, sign: int = 1, *, left_out: bool = False) -> None:
        """Add a message to its class's counts or, with sign −1, take it out.

        Only the textbook engines count a message that is `left_out`.
        """
        self._add(vector.ids, sign * vector.counts.astype(np.int32), sign, label, sign, left_out)

    def count_all(self, vectors: Sequence[Vector], label: int) -> None:
        """Add many messages to the counts of one class, faster than `count` would."""
        if len(vectors) == 1:  # Its ids are distinct already.
            self.count(vectors[0], label)
        elif vectors:
            batch = Batch.of(vectors)
            ids, counts = sorted_pairs(batch.ids, batch.counts)
            firsts = np.flatnonzero(np.diff(ids, prepend=-1))
            occurrences, seen_in = np.add.reduceat(counts, firsts), np.diff(firsts, append=len(ids))
            self._add(ids[firsts], occurrences, seen_in, label, len(vectors), left_out=False)

    def learn(self, vector: Vector, label: int, alpha: float) -> tuple[Floats, float]:
        """Correct, then count a message. Return the step taken, and the raw score before it."""
        return self.learn_all([(vector, label)], alpha)[0]

    def learn_all(
        self, mail: Sequence[tuple[Vector, int]], alpha: float
    ) -> list[tuple[Floats, float]]:
        """Do what `learn` does for each (vector, label) in turn, several times as fast."""
        vectors, labels = zip(*mail, strict=True)
        batch, steps = Batch.of(vectors), []
        found = features_of(self._adaptive(alpha), self.counts, batch, np.array(labels))
        for vector, features in zip(vectors, found, strict=True):
            steps.append(step_for(features, self.correction.take(vector.ids, axis=0)))
            self.shift(vector, steps[-1][0])
        for label in set(labels):
            self.count_all([vector for vector, its in mail if its == label], label)
        return steps

    def shift(self, vector: Vector, step: Floats) -> None:
        """Add a step to the correction of a message's tokens."""
        for column, amounts in zip(self.correction.T, step.T, strict=True):
            np.add.at(column, vector.ids, amounts)

    def _add(
        self,
        ids: Ints,
        occurrences: Ints,
        seen_in: Ints | int,
        label: int,
        messages: int,
        left_out: bool,
    ) -> None:
        before = self.counts.take(ids, axis=0)
        after = before.copy()
        changes = {OCCURRENCES: occurrences, MESSAGES: seen_in}
        if left_out:
            changes[LEFT_OUT] = seen_in
        for kind, amounts in changes.items():
            after[:, kind, label] += amounts
            self.counts[:, kind, label][ids] = after[:, kind, label]
        self.totals.record(before, after, label, messages, left_out)

    def _adaptive(self, alpha: float) -> Adaptive:
        return Adaptive(self.totals, alpha, self.calibration)
