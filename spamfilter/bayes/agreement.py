"""Pool the counts of many accounts, so that one with wrong labels cannot spoil them."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.counts import HAM, SPAM

MIN_LABELS_TO_VOTE = 5  # of each class
MIN_VOTERS = 2  # that are taken, or nothing is: one person's good mail is too narrow for others
MIN_COMPARED, MAX_COMPARED = 20, 5000  # tokens, the commonest first
# Two accounts agree if their tokens' leanings correlate this much, and disagree at its negative.
MIN_CORRELATION = 0.1


class Contribution(NamedTuple):
    """What one account's labels bring."""

    keys: Ints  # (tokens,), distinct
    seen_in: Ints  # (tokens, 2): how many messages of each class hold each token
    class_sizes: Ints  # (2,)


def pool(parts: Sequence[Contribution], comparable: Numbers) -> tuple[Ints, Ints]:
    """Return the summed `seen_in`, and the voters' class sizes. Keys index the mask `comparable`.

    An account with enough labels of both classes has one vote, however many labels it has.

    | Account                                        | Its counts are                       |
    |------------------------------------------------|--------------------------------------|
    | a voter that disagrees with most of the others | left out                             |
    | a voter that agrees with a third of the others | taken                                |
    | any other voter                                | left out                             |
    | no voter, so that its labels cannot be checked | taken for tokens that have no others |
    """
    seen_in, class_sizes = np.zeros((len(comparable), 2), np.int64), np.zeros(2, np.int64)
    voters = [part for part in parts if part.class_sizes.min() >= MIN_LABELS_TO_VOTE]
    if len(voters) > 1 and comparable.sum() >= MIN_COMPARED:
        voters = list(compress(voters, _are_taken(_leanings(voters, comparable))))
    if len(voters) < MIN_VOTERS:
        return seen_in, class_sizes
    for part in voters:
        seen_in[part.keys] += part.seen_in
        class_sizes += part.class_sizes
    is_unchecked = seen_in.sum(axis=1) == 0
    for part in parts:
        if part.class_sizes.min() < MIN_LABELS_TO_VOTE:
            taken = is_unchecked[part.keys]
            seen_in[part.keys[taken]] += part.seen_in[taken]
    return seen_in, class_sizes


def _leanings(voters: Sequence[Contribution], comparable: Numbers) -> Floats:
    """Return (voters, tokens): how far each compared token leans to spam in each account."""
    messages = np.zeros(len(comparable))
    for part in voters:
        messages[part.keys] += part.seen_in.sum(axis=1)
    candidates = np.flatnonzero(comparable)
    compared = candidates[np.argsort(-messages[candidates], kind="stable")[:MAX_COMPARED]]
    row_of = np.full(len(comparable), -1)
    row_of[compared] = np.arange(len(compared))
    leanings = np.zeros((len(voters), len(compared)))
    for leaning, part in zip(leanings, voters, strict=True):
        rows = row_of[part.keys]
        counts = part.seen_in[rows >= 0]
        # Square roots even out the noise of rare and common tokens.
        roots = np.sqrt(counts / np.maximum(counts.sum(axis=0), 1))
        leaning[rows[rows >= 0]] = roots[:, SPAM] - roots[:, HAM]
    return leanings


def _are_taken(leanings: Floats) -> Numbers:
    """Return a mask of the voters that enough others agree with."""
    directions = leanings / np.maximum(np.linalg.norm(leanings, axis=1, keepdims=True), 1e-12)
    correlation, others = directions @ directions.T, len(leanings) - 1
    np.fill_diagonal(correlation, 0)
    agreeing = (correlation >= MIN_CORRELATION).sum(axis=1)
    disagreeing = (correlation <= -MIN_CORRELATION).sum(axis=1)
    return np.asarray((agreeing >= others / 3) & (disagreeing <= others / 2))
