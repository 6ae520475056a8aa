"""Teach the adaptive engine's correction, by one logistic AdaGrad step for each label.

A step depends on the counts and on the correction as the messages before it left them. Those counts
are known beforehand, so all that follows from them is worked out for a whole batch at once.
"""

from typing import NamedTuple

import numpy as np

from spamfilter.bayes import adaptive
from spamfilter.bayes.adaptive import NB_SCALE, SQUARES, VALUE, Adaptive
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.calibration import TRUST_IN_A_LABEL
from spamfilter.bayes.core import Floats, Ints, Numbers, sigmoid
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.bayes.runs import run_sums, sorted_pairs

EPSILON = 2e-3
# Steps are half their size at this many labels, or the last few labels would decide everything.
WARM_UP = 100
# Good mail counts as an error, and so moves the correction, until it scores well below −HAM_MARGIN.
HAM_MARGIN = 4.0
SPAM_MARGIN = 0.5
# In a smaller class, an unusual message cannot be told from a wrong label.
MIN_LABELS_TO_DOUBT = 30
# Steps are multiples of 1 / STEP_GRID. Floats add those without rounding, so undoing is exact.
STEP_GRID = 2.0**38


class Features(NamedTuple):
    """What a labelled message's step takes from the counts of the messages before it."""

    label: int
    class_sizes: list[int]
    uncorrected: float  # its raw score without the correction
    of_tokens: Floats  # each token's weight / √mass
    of_known_tokens: Floats  # the same, but 0 for an unknown token
    against: Ints  # the number of messages of the other class that hold each token


def features_of(engine: Adaptive, counts: Ints, batch: Batch, labels: Ints) -> list[Features]:
    """Return each message's features as they will be once those before it are counted too.

    With the correction, they must give the raw score that `Adaptive` would give at that point.
    """
    sizes, totals, alpha = batch.sizes, engine.totals, engine.alpha
    is_spam, in_class = labels.repeat(sizes), np.array([labels == HAM, labels == SPAM])
    seen_in = _in_earlier_messages(batch.ids, is_spam)
    seen_in += engine.seen_in(counts.take(batch.ids, axis=0)).T
    is_known = seen_in[HAM] + seen_in[SPAM] > 0
    class_sizes = engine.class_sizes[:, None] + _sums_before(in_class)
    tokens = totals.tokens - totals.left_out_tokens + _sums_before(run_sums(~is_known, sizes))
    ham, spam = engine.total()[:, None] + _sums_before(in_class * sizes) + alpha * tokens.clip(1)

    ratios = adaptive.smoothed_log_ratios(seen_in, alpha, (ham / spam).repeat(sizes))
    weights = np.where(is_known, adaptive.token_weights(ratios), 1.0)
    root_mass = np.sqrt(run_sums(weights, sizes) + adaptive.spare_mass(class_sizes))
    features = weights / root_mass.repeat(sizes)
    known_features = features * is_known
    uncorrected = NB_SCALE / root_mass * run_sums(known_features * ratios, sizes)
    against = np.where(is_spam, seen_in[HAM], seen_in[SPAM])
    by_message = labels.tolist(), class_sizes.T.tolist(), uncorrected.tolist()
    return list(map(Features, *by_message, *map(batch.split, (features, known_features, against))))


def step_for(message: Features, correction: Floats) -> tuple[Floats, float]:
    """Return the step for the correction of a message's tokens, and its raw score before it.

    A label that goes against a sure score may be a slip. It takes the whole step only on tokens
    that no label of the other class holds, and less on each of the others the more hold it.
    """
    label, class_sizes, uncorrected, features, known_features, against = message
    score = uncorrected + float(known_features @ correction[:, VALUE])
    margin, for_label = (HAM_MARGIN, -score) if label == HAM else (-SPAM_MARGIN, score)
    log_odds = np.array([score + margin, for_label + TRUST_IN_A_LABEL])
    predicted, is_right = sigmoid(log_odds).tolist()
    error, labels = label - predicted, sum(class_sizes) + 1
    if class_sizes[label] >= MIN_LABELS_TO_DOUBT:
        features = features * (is_right + (1 - is_right) / (1 + against))
    step = np.empty_like(correction)
    step[:, SQUARES] = squares = np.square(error * features)
    slowed = features / np.sqrt(correction[:, SQUARES] + squares + EPSILON)
    step[:, VALUE] = error * labels / (labels + WARM_UP) * slowed
    return np.rint(step * STEP_GRID) / STEP_GRID, score


def _sums_before(values: Numbers) -> Numbers:
    """Return, for each value along the last axis, the sum of those before it."""
    return np.asarray(values.cumsum(axis=-1) - values)


def _in_earlier_messages(ids: Ints, is_spam: Ints) -> Ints:
    """Return how often each id came before, with a row for each class.

    Sorted, equal ids form a run in the order of their messages, and each is counted from its start.
    """
    places = np.arange(len(ids))
    in_order, order = sorted_pairs(ids, places)
    start = np.maximum.accumulate(places * (np.diff(in_order, prepend=-1) > 0))
    spam = _sums_before(is_spam[order])
    spam -= spam[start]
    earlier = np.empty((2, len(ids)), np.int64)
    earlier[HAM][order], earlier[SPAM][order] = places - start - spam, spam
    return earlier
