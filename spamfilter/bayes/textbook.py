"""The textbook engines. Each differs only in what it counts."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from spamfilter.bayes.core import Floats, NaiveBayes, Numbers
from spamfilter.bayes.counts import HAM, MESSAGES, OCCURRENCES, SPAM, Totals, known


class TextEngine(NaiveBayes):
    """An engine with Laplace smoothing: P(token | class) = (observed + α) / (total + α · outcomes).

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
        """Return the numerator before smoothing, shape (tokens, classes)."""

    @abstractmethod
    def total(self) -> Numbers:
        """Return the denominator before smoothing, shape (classes,)."""

    def outcomes(self) -> int:
        """Return the number of outcomes that smoothing is spread over: the known tokens."""
        return max(self.totals.tokens, 1)

    def known(self, counts: Numbers) -> Numbers:
        """Return a mask of the tokens that this engine has learned."""
        return known(counts)

    def seen_in(self, counts: Numbers) -> Numbers:
        """Return how many of the messages that this engine counts hold each token, by class."""
        return counts[:, MESSAGES]

    def likelihood(self, counts: Numbers) -> Floats:
        """Return the smoothed P(token | class), shape (tokens, classes)."""
        smoothed_total = self.total() + self.alpha * self.outcomes()
        return np.asarray((self.observed(counts) + self.alpha) / smoothed_total)

    def log_likelihood(self, features: Numbers) -> Floats:
        """Return what each token adds to each class, given its counts."""
        return np.log(self.likelihood(features))

    def baseline(self) -> Floats:
        """Return the joint log likelihood of a message with no tokens, shape (classes,)."""
        return self.log_prior()

    @property
    def prior(self) -> float:
        """The score of a message with no tokens."""
        baseline = self.baseline()
        return float(baseline[SPAM] - baseline[HAM])

    @property
    def confidence(self) -> float:
        """The factor by which lopsided labels shrink every score. The textbook has none."""
        return 1.0

    def log_ratios(self, counts: Numbers) -> Floats:
        """Return each token's log likelihood ratio: positive for spam, 0 if never learned."""
        per_class = self.log_likelihood(counts)
        return np.asarray((per_class[:, SPAM] - per_class[:, HAM]) * self.known(counts))

    def terms(self, counts: Numbers, correction: Floats) -> Floats:
        """Return the parts of each token's evidence, shape (k, tokens)."""
        return self.log_ratios(counts)[None]

    def factors(self, sums: Floats, known_tokens: Numbers, all_tokens: Numbers) -> Floats:
        """Return the terms' multipliers, shape (k, messages), from their sums in each message."""
        return np.ones_like(sums)


class Multinomial(TextEngine):
    """The engine that weighs a token by its share of all occurrences in the class."""

    def observed(self, counts: Numbers) -> Numbers:
        """Return how often each token occurs in each class."""
        return counts[:, OCCURRENCES]

    def total(self) -> Numbers:
        """Return how many occurrences each class has in all."""
        return np.asarray(self.totals.sums[OCCURRENCES])


class Complement(TextEngine):
    """The engine that weighs a token by its rarity in all other classes, and has no prior."""

    def observed(self, counts: Numbers) -> Numbers:
        """Return how often each token occurs outside each class."""
        return _in_other_classes(counts[:, OCCURRENCES])

    def total(self) -> Numbers:
        """Return how many occurrences there are outside each class."""
        return _in_other_classes(self.totals.sums[OCCURRENCES])

    def log_likelihood(self, features: Numbers) -> Floats:
        """Return −log P(token | other classes)."""
        return -super().log_likelihood(features)

    def baseline(self) -> Floats:
        """Return zeros, so that class sizes matter less."""
        return np.zeros(len(self.class_sizes))


class Bernoulli(TextEngine):
    """The engine that weighs a token by the share of the class's messages that hold it.

    Absent tokens are evidence too. The baseline takes every known token as absent, and a present
    one swaps its log(1 − p) for log p.
    """

    counts_repeats = False

    def observed(self, counts: Numbers) -> Numbers:
        """Return how many of each class's messages hold each token."""
        return counts[:, MESSAGES]

    def total(self) -> Numbers:
        """Return the number of messages in each class."""
        return self.class_sizes

    def outcomes(self) -> int:
        """Return 2, as a token is either present or absent."""
        return 2

    def log_likelihood(self, features: Numbers) -> Floats:
        """Return log p − log(1 − p): what a token adds by being present and not absent."""
        absent = self._log_absent(self.observed(features), self.class_sizes)
        return super().log_likelihood(features) - absent

    def baseline(self) -> Floats:
        """Return the log prior plus log(1 − p) of every known token."""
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
