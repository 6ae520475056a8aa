"""The default engine: length-normalised Naive Bayes plus a learned correction per token."""

import numpy as np

from spamfilter.bayes.calibration import Calibration
from spamfilter.bayes.core import Floats, Ints, Numbers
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
        if not self.totals.left_out.any():  # as in most models, which this speeds up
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
    def prior(self) -> float:
        """The score of a message with no tokens."""
        return self.confidence * self.calibration.intercept

    def terms(self, counts: Numbers, correction: Floats) -> Floats:
        """Return three rows: each token's weighted log ratio, weighted correction and weight."""
        ham, spam = (self.total() + self.alpha * self.outcomes()).tolist()
        ratios = smoothed_log_ratios(self.seen_in(counts).T, self.alpha, ham / spam)
        weights = token_weights(ratios) * self.known(counts)
        return np.array([weights * ratios, weights * correction[:, VALUE], weights])

    def factors(self, sums: Floats, known_tokens: Numbers, all_tokens: Numbers) -> Floats:
        """Return the multiplier of each row of `terms`: 0 for the weights, which are the mass."""
        mass = sums[2] + (all_tokens - known_tokens) + spare_mass(self.class_sizes)
        factors = np.array([NB_SCALE / mass, 1 / np.sqrt(mass), 0 * mass])
        return np.asarray(self.confidence * self.calibration.slope * factors)


def log_ratios_in(table: Floats, ids: Ints) -> Floats:
    """Return these tokens' log ratios, from the table of a Scorer with this engine."""
    weighted_ratios, _, weights, _ = table.take(ids, axis=0).T
    return np.asarray(weighted_ratios / np.maximum(weights, MIN_WEIGHT))


def smoothed_log_ratios(seen_in: Numbers, alpha: float, ham_over_spam: Floats | float) -> Floats:
    """Return the `log_ratios` of known tokens in fewer passes, from a row of counts for each class.

    `ham_over_spam` is the ratio of the two classes' smoothed totals.
    """
    return np.asarray(np.log((seen_in[SPAM] + alpha) / (seen_in[HAM] + alpha) * ham_over_spam))


def token_weights(ratios: Floats) -> Floats:
    """Return the weights of known tokens that have these log ratios."""
    return np.minimum(MIN_WEIGHT + np.abs(ratios), MAX_WEIGHT)


def spare_mass(class_sizes: Numbers) -> Floats:
    """Return the mass that every message has beside that of its tokens."""
    fewest = np.minimum(class_sizes[HAM], class_sizes[SPAM])
    return np.asarray(SPARE_MASS + MORE_SPARE_MASS * fewest / (fewest + SPARE_LABELS))
