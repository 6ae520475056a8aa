"""The default engine: length-normalised Naive Bayes plus a learned correction per token."""

import math

import numpy as np

from spamfilter.bayes.calibration import TRUST_IN_A_LABEL, Calibration
from spamfilter.bayes.core import Floats, Ints, Numbers, sigmoid
from spamfilter.bayes.counts import HAM, LEFT_OUT, MESSAGES, SPAM, Totals
from spamfilter.bayes.textbook import TextEngine

# The correction has shape (tokens, 2): its value, and the squared gradients that slow its steps.
VALUE, SQUARES = 0, 1

# A token's weight in its message is MIN_WEIGHT + |log ratio|, and the mass is their sum.
MIN_WEIGHT = 0.1
MAX_WEIGHT = 5.1
# An unknown token weighs 1. Like SPARE_MASS it adds no evidence, so it draws the score toward zero.
SPARE_MASS = 25.0
# Log ratios grow with the labels, so this is added: half of it at SPARE_LABELS in each class.
MORE_SPARE_MASS = 100.0
SPARE_LABELS = 150
NB_SCALE = 7.3

EPSILON = 2e-3
# Steps are half their size at this many labels, or the last few labels would decide everything.
WARM_UP = 100
# Good mail counts as an error, and so moves the correction, until it scores well below −HAM_MARGIN.
HAM_MARGIN = 4.0
SPAM_MARGIN = 0.5
# In a smaller class, an unusual message cannot be told from a wrong label.
MIN_LABELS_TO_DOUBT = 30

# The most that a score loses when nearly all labels are spam. Half is back at ENOUGH_HAM labels.
MAX_IMBALANCE_SHRINK = 0.65
ENOUGH_HAM = 400


class Adaptive(TextEngine):
    """Length-normalised Naive Bayes with an online logistic correction.

    raw = NB_SCALE × Σ weight × log ratio / mass + Σ weight × correction / √mass
    score = confidence × (slope × raw + intercept)

    docs/how-a-score-is-made.md gives the reason for each part.
    """

    counts_repeats = False

    def __init__(self, totals: Totals, alpha: float, calibration: Calibration) -> None:
        super().__init__(totals, alpha)
        self.class_sizes = totals.messages - totals.left_out
        self.calibration = calibration

    def seen_in(self, counts: Numbers) -> Numbers:
        """Return how many messages of each class hold each token, without those left out."""
        if not self.totals.left_out.any():  # as all through a retrain, which this speeds up
            return counts[:, MESSAGES]
        return np.asarray(counts[:, MESSAGES] - counts[:, LEFT_OUT])

    def known(self, counts: Numbers) -> Numbers:
        """Return a mask of the tokens that some message holds which is not left out."""
        ham, spam = self.seen_in(counts).T
        return np.asarray(ham + spam > 0)

    def observed(self, counts: Numbers) -> Numbers:
        """Return how many of each class's messages hold each token."""
        return self.seen_in(counts)

    def total(self) -> Numbers:
        """Return each class's message counts, summed over all tokens."""
        return np.asarray(self.totals.sums[MESSAGES] - self.totals.sums[LEFT_OUT])

    def outcomes(self) -> int:
        """Return the number of tokens that this engine knows."""
        return max(self.totals.tokens - self.totals.left_out_tokens, 1)

    @property
    def confidence(self) -> float:
        """The factor, at most 1, that shrinks scores while spam labels outnumber good ones.

        With much spam and little good mail, any unfamiliar good mail looks like spam.
        """
        ham, spam = self.class_sizes.tolist()
        excess = max(spam - ham, 0) / (spam + ham + 2)
        return float(1 - MAX_IMBALANCE_SHRINK * excess / (1 + (ham / ENOUGH_HAM) ** 2))

    @property
    def spare_mass(self) -> float:
        """The mass that every message has beside that of its tokens."""
        fewest = min(self.class_sizes.tolist())
        return float(SPARE_MASS + MORE_SPARE_MASS * fewest / (fewest + SPARE_LABELS))

    @property
    def prior(self) -> float:
        """The score of a message with no tokens."""
        return self.confidence * self.calibration.intercept

    def terms(self, counts: Numbers, correction: Floats) -> Floats:
        """Return three rows: each token's weighted log ratio, weighted correction and weight."""
        ratios = self._ratios(counts)
        weights = _weights(ratios) * self.known(counts)
        return np.array([weights * ratios, weights * correction[:, VALUE], weights])

    def factors(self, sums: Floats, known_tokens: Numbers, all_tokens: Numbers) -> Floats:
        """Return the multiplier of each row of `terms`: 0 for the weights, which are the mass."""
        mass = sums[2] + (all_tokens - known_tokens) + self.spare_mass
        factors = np.array([NB_SCALE / mass, 1 / np.sqrt(mass), 0 * mass])
        return np.asarray(self.confidence * self.calibration.slope * factors)

    def step(self, counts: Numbers, correction: Floats, label: int) -> tuple[Floats, float]:
        """Return one logistic AdaGrad step for a message's tokens, and its raw score before.

        A label that goes against a sure score may be a slip. It takes the whole step only on tokens
        that no label of the other class holds, and less on each of the others the more hold it.
        """
        ratios, seen = self._ratios(counts), self.known(counts)
        features, root_mass = _features(ratios, seen, self.spare_mass)
        score = float((features * seen) @ (NB_SCALE / root_mass * ratios + correction[:, VALUE]))
        margin = HAM_MARGIN if label == HAM else -SPAM_MARGIN
        error = label - float(sigmoid(score + margin))
        labels = int(self.class_sizes.sum()) + 1
        damped_error = error * labels / (labels + WARM_UP)
        if self.class_sizes[label] >= MIN_LABELS_TO_DOUBT:
            is_right = float(sigmoid((score if label == SPAM else -score) + TRUST_IN_A_LABEL))
            against = self.seen_in(counts)[:, HAM if label == SPAM else SPAM]
            features = features * (is_right + (1 - is_right) / (1 + against))
        change = np.empty_like(correction)
        change[:, SQUARES] = squares = np.square(error * features)
        slowed = features / np.sqrt(correction[:, SQUARES] + squares + EPSILON)
        change[:, VALUE] = damped_error * slowed
        return change, score

    def _ratios(self, counts: Numbers) -> Floats:
        """Return the `log_ratios` of known tokens in fewer passes, as retrains spend time here."""
        ham, spam = (self.total() + self.alpha * self.outcomes()).tolist()
        seen_in = self.seen_in(counts)
        odds = (seen_in[:, SPAM] + self.alpha) / (seen_in[:, HAM] + self.alpha)
        return np.asarray(np.log(odds * (ham / spam)))


def log_ratios_in(table: Floats, ids: Ints) -> Floats:
    """Return these tokens' log ratios, from the table of a Scorer with this engine."""
    weighted_ratios, _, weights, _ = table.take(ids, axis=0).T
    return np.asarray(weighted_ratios / np.maximum(weights, MIN_WEIGHT))


def _weights(ratios: Floats) -> Floats:
    return np.minimum(MIN_WEIGHT + np.abs(ratios), MAX_WEIGHT)


def _features(ratios: Floats, seen: Numbers, spare_mass: float) -> tuple[Floats, float]:
    """Return each token's weight / √mass, and √mass."""
    weights = np.where(seen, _weights(ratios), 1.0)
    root_mass = math.sqrt(weights.sum() + spare_mass)
    return weights / root_mass, root_mass
