"""The default engine: length-normalised Naive Bayes plus a learned correction per token."""

from typing import NamedTuple

import numpy as np

from spamfilter.bayes.calibration import Calibration
from spamfilter.bayes.core import Floats, Numbers, sigmoid
from spamfilter.bayes.counts import MESSAGES, Totals, known
from spamfilter.bayes.textbook import TextEngine

# The correction has shape (tokens, 2): a weight, and the squared gradients that slow its steps.
WEIGHT, SQUARES = 0, 1

BAYES_FACTOR = 2.0
RATE = 1.0
EPSILON = 1e-8


class Lesson(NamedTuple):
    """How the model saw a message just before learning it."""

    score: float  # uncalibrated
    error: float  # label − probability


class Adaptive(TextEngine):
    """score = slope × (2 × mean log likelihood ratio + Σ weight / √(tokens + 3)) + intercept."""

    counts_repeats = False

    def __init__(self, totals: Totals, alpha: float, calibration: Calibration) -> None:
        super().__init__(totals, alpha)
        self.calibration = calibration

    def observed(self, counts: Numbers) -> Numbers:
        return counts[:, MESSAGES]

    def total(self) -> Numbers:
        return np.asarray(self.totals.sums[MESSAGES])

    @property
    def prior(self) -> float:
        return self.calibration.intercept

    def terms(self, counts: Numbers, correction: Floats) -> Floats:
        return np.stack(
            [super().terms(counts, correction)[0], correction[:, WEIGHT] * known(counts)]
        )

    def factors(self, sums: Floats, known_tokens: Numbers, all_tokens: Numbers) -> Floats:
        mean = BAYES_FACTOR / np.maximum(known_tokens, 1)
        return self.calibration.slope * np.stack([mean, _feature(all_tokens)])

    def step(self, counts: Numbers, correction: Floats, label: int) -> tuple[Floats, Lesson]:
        """One logistic AdaGrad step for a message's tokens: the change to their correction."""
        ratios, weights = self.terms(counts, correction).sum(axis=1)
        feature = _feature(len(counts))
        score = BAYES_FACTOR * ratios / max(np.count_nonzero(known(counts)), 1) + weights * feature
        error = label - float(sigmoid(score))
        gradient = error * feature
        change = np.empty_like(correction)
        change[:, SQUARES] = gradient**2
        change[:, WEIGHT] = (
            RATE * gradient / np.sqrt(correction[:, SQUARES] + gradient**2 + EPSILON)
        )
        return change, Lesson(float(score), error)

    def step_back(self, correction: Floats, error: float) -> Floats:
        """The change that roughly reverses a step of which only the error is remembered."""
        gradient = error * _feature(len(correction))
        change = np.zeros_like(correction)
        change[:, WEIGHT] = -RATE * gradient / np.sqrt(correction[:, SQUARES] + EPSILON)
        return change


def _feature(tokens: Numbers | int) -> Floats:
    return np.asarray(1 / np.sqrt(tokens + 3))
