"""Find the labels that, going by all the others, are more likely wrong than right."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from spamfilter.bayes.adaptive import Adaptive
from spamfilter.bayes.calibration import FIT_ROUNDS, Calibration, newton_step
from spamfilter.bayes.core import Floats, Ints, Numbers, sigmoid
from spamfilter.bayes.correction import MIN_LABELS_TO_DOUBT
from spamfilter.bayes.counts import HAM, MESSAGES, SPAM, Totals, Vector, no_counts
from spamfilter.bayes.runs import run_sums

MIN_OTHER_CLASS = 10
# Wrong labels vouch for each other, so each round scores without those that the last one found.
ROUNDS = 3
L2_PENALTY = np.array([2.0, 0.5])  # of the slope and the intercept
# Each class's rate of wrong labels starts at FIRST_RATE, and is then estimated as if the class had
# PRIOR_LABELS more messages, of which PRIOR_WRONG were labelled wrongly.
FIRST_RATE = 0.02
PRIOR_LABELS = 20
PRIOR_WRONG = 0.1
PAGE = 200  # vectors in memory at once

# Returns the vectors of the messages at these places.
VectorReader = Callable[[list[int]], Sequence[Vector]]


def find_doubtful(
    read: VectorReader, labels: Ints, in_bulk: Numbers, lone: Numbers, tokens: int, alpha: float
) -> dict[int, float]:
    """Return the places of the doubtful labels, each with the score that the others give its mail.

    Only a label made in bulk can be doubtful. A `lone` good label is so whenever the others lean
    to spam. All token ids are below `tokens`.
    """
    sizes = np.bincount(labels[~lone], minlength=2)
    may_doubt = lone | (in_bulk & (sizes[labels] >= MIN_LABELS_TO_DOUBT))
    if sizes.min() < MIN_OTHER_CLASS or not may_doubt.any():
        return {}
    counts, counted = no_counts(tokens), np.zeros(len(labels), bool)
    doubtful = lone  # so that they do not vouch for each other
    for _ in range(ROUNDS):
        for sign, which in ((1, ~doubtful & ~counted), (-1, doubtful & counted)):
            for label, _, ids, _ in _pages(read, labels, which):
                np.add.at(counts[:, MESSAGES, label], ids, counts.dtype.type(sign))
        counted = ~doubtful
        held_out = held_out_scores(read, labels, counts, counted, np.ones_like(counted), alpha)
        scores, chance_wrong = _fit_with_wrong_labels(held_out, labels)
        doubtful = may_doubt & (lone | (chance_wrong > 0.5)) & ((scores > 0) != (labels == SPAM))
        if np.array_equal(doubtful, ~counted):
            break
    return {place: float(scores[place]) for place in np.flatnonzero(doubtful).tolist()}


def _pages(
    read: VectorReader, labels: Ints, which: Numbers
) -> Iterator[tuple[int, Ints, Ints, Ints]]:
    """Yield the chosen messages a page at a time: their label, places, token ids and sizes."""
    for label in (HAM, SPAM):
        members = np.flatnonzero(which & (labels == label))
        for start in range(0, len(members), PAGE):
            places = members[start : start + PAGE]
            ids = [vector.ids for vector in read(places.tolist())]
            yield label, places, np.concatenate(ids, dtype=np.intp), np.array(list(map(len, ids)))


def held_out_scores(
    read: VectorReader, labels: Ints, counts: Ints, counted: Numbers, which: Numbers, alpha: float
) -> Floats:
    """Return the chosen messages' raw scores, with no correction and without their own counts."""
    totals = Totals.of(counts, np.bincount(labels[counted], minlength=2))
    engine, scores = Adaptive(totals, alpha, Calibration()), np.zeros(len(labels))
    for label, places, ids, sizes in _pages(read, labels, which):
        rows = counts.take(ids, axis=0)
        rows[:, MESSAGES, label] -= counted[places].repeat(sizes)
        terms = engine.terms(rows, np.zeros((len(ids), 2)))
        sums = np.stack([run_sums(row, sizes) for row in terms])
        factors = engine.factors(sums, run_sums(engine.known(rows), sizes), sizes)
        scores[places] = (sums * factors).sum(axis=0)
    return scores / engine.confidence


def _fit_with_wrong_labels(scores: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Return the scores as log-odds, and each label's chance of being wrong.

    It is a logistic regression in which each class has a rate of wrong labels, fitted by
    expectation-maximisation.
    """
    design = np.column_stack([scores, np.ones_like(scores)])
    says_spam = labels == SPAM
    fit, ham_rate, spam_rate = np.array([1.0, 0.0]), FIRST_RATE, FIRST_RATE
    for _ in range(FIT_ROUNDS):
        probability = sigmoid(design @ fit)
        if_spam = probability * np.where(says_spam, 1 - spam_rate, spam_rate)
        if_ham = (1 - probability) * np.where(says_spam, ham_rate, 1 - ham_rate)
        is_spam = if_spam / (if_spam + if_ham)
        ham_rate, spam_rate = _rate(1 - is_spam, says_spam), _rate(is_spam, ~says_spam)
        fit += newton_step(design, is_spam, fit, L2_PENALTY)
    return design @ fit, np.where(says_spam, 1 - is_spam, is_spam)


def _rate(in_class: Floats, labelled_otherwise: Numbers) -> float:
    """Return the share of a class that has the other label, from each message's membership."""
    return float((in_class @ labelled_otherwise + PRIOR_WRONG) / (in_class.sum() + PRIOR_LABELS))
