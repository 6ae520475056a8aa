"""The textbook engines. Each differs only in what it counts."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from spamfilter.bayes.core import Floats, NaiveBayes, Numbers
from spamfilter.bayes.counts import HAM, MESSAGES, OCCURRENCES, SPAM, Totals, known


class TextEngine(NaiveBayes):
    """Laplace smoothing: P(token | class) = (observed + α) / (total + α · outcomes).

    With two classes, a message's score is `prior` plus, for each token in it,
    Σ over k of factors[k] × terms[k, token], times its count if `counts_repeats`.
    Terms depend only on the model, so a whole store is rescored from one table of them.
    """

    counts_repeats: ClassVar[bool] = True

    def __init__(self, totals: Totals, alpha: float) -> None:
        super().__init__(totals.messages)
        self.totals = totals
        self.alpha = alpha

    @abstractmethod
    def observed(self, counts: Numbers) -> Numbers:
        """The numerator before smoothing, shape (tokens, classes)."""

    @abstractmethod
    def total(self) -> Numbers:
        """The denominator before smoothing, shape (classes,)."""

    def outcomes(self) -> int:
        return max(self.totals.tokens, 1)

    def likelihood(self, counts: Numbers) -> Floats:
        smoothed_total = self.total() + self.alpha * self.outcomes()
        return np.asarray((self.observed(counts) + self.alpha) / smoothed_total)

    def log_likelihood(self, features: Numbers) -> Floats:
        return np.log(self.likelihood(features))

    def baseline(self) -> Floats:
        """The joint log likelihood of a message with no tokens, shape (classes,)."""
        return self.log_prior()

    @property
    def prior(self) -> float:
        baseline = self.baseline()
        return float(baseline[SPAM] - baseline[HAM])

    def log_ratios(self, counts: Numbers) -> Floats:
        """Positive for spam, shape (tokens,). A token that was never learned says nothing."""
        per_class = self.log_likelihood(counts)
        return np.asarray((per_class[:, SPAM] - per_class[:, HAM]) * known(counts))

    def terms(self, counts: Numbers, correction: Floats) -> Floats:
        """Shape (k, tokens)."""
        return self.log_ratios(counts)[None]

    def factors(self, sums: Floats, known_tokens: Numbers, all_tokens: Numbers) -> Floats:
        """Shape (k, messages), given each message's summed terms and its numbers of tokens."""
        return np.ones_like(sums)


class Multinomial(TextEngine):
    """How often the token occurs, among all occurrences in the class."""

    def observed(self, counts: Numbers) -> Numbers:
        return counts[:, OCCURRENCES]

    def total(self) -> Numbers:
        return np.asarray(self.totals.sums[OCCURRENCES])


class Complement(TextEngine):
    """How rare the token is in all other classes. There is no prior, so class sizes matter less."""

    def observed(self, counts: Numbers) -> Numbers:
        return _in_other_classes(counts[:, OCCURRENCES])

    def total(self) -> Numbers:
        return _in_other_classes(self.totals.sums[OCCURRENCES])

    def log_likelihood(self, features: Numbers) -> Floats:
        return -super().log_likelihood(features)

    def baseline(self) -> Floats:
        return np.zeros(len(self.class_sizes))


class Bernoulli(TextEngine):
    """How many of the class's messages hold the token. Absent tokens are evidence too.

    The baseline takes every known token as absent; a present one swaps log(1 − p) for log p.
    """

    counts_repeats = False

    def observed(self, counts: Numbers) -> Numbers:
        return counts[:, MESSAGES]

    def total(self) -> Numbers:
        return self.class_sizes

    def outcomes(self) -> int:
        return 2

    def log_likelihood(self, features: Numbers) -> Floats:
        absent = self._log_absent(self.observed(features), self.class_sizes)
        return super().log_likelihood(features) - absent

    def baseline(self) -> Floats:
        baseline = self.log_prior()
        for number, histogram in enumerate(self.totals.document_frequency_histogram):
            size, seen_in = self.class_sizes[number], np.flatnonzero(histogram)
            only_in_others = self.totals.tokens - histogram.sum()
            baseline[number] += histogram[seen_in] @ self._log_absent(seen_in, size)
            baseline[number] += only_in_others * self._log_absent(np.array(0), size)
        return baseline

    def _log_absent(self, seen_in: Numbers, size: Numbers) -> Floats:
        return np.asarray(np.log((size - seen_in + self.alpha) / (size + 2 * self.alpha)))


def _in_other_classes(per_class: Numbers) -> Numbers:
    return np.asarray(per_class.sum(axis=-1, keepdims=True) - per_class)
