"""See through good-looking text that a sender has put around a spam."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.batch import Batch
from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.runs import max_subarrays, run_sums
from spamfilter.bayes.scoring import PartSums, Scorer

# A word adds to a passage only if its log ratio is above this.
MIN_RATIO = 0.5
# Gains are multiples of 1 / GAIN_GRID, so that a message has the same passage in any batch.
GAIN_GRID = 1024

MIN_LABELS = 100  # of each class; with fewer, too much good mail has a passage that looks like spam
HEADER_WEIGHT = 0.75  # and the whole message's score has the remainder
# These are the tokens that point to spam, and that no ordinary good mail holds.
MIN_ONLY_SPAM, ONLY_SPAM_WEIGHT = 20, 4.5
# The contrast must be above the first, and the evidence of the rest below the second.
SUSPECT_CONTRAST, SUSPECT_REST = 9.0, -1.0
PADDED_CONTRAST, PADDED_REST = 35.0, -3.0
MAX_PADDED_SCORE = 5.0  # just past the default cut-off for spam


class Padding(NamedTuple):
    """What is made of each message's padding."""

    discount: Floats  # what leaving it aside adds to the score
    padded: Numbers
    suspected: Numbers  # the message is too much like padded spam to be called good


def find_padding(
    scorer: Scorer, batch: Batch, sums: PartSums, only_spam: Callable[[Ints], Floats]
) -> Padding:
    """Look for padding in these messages, by a scorer with the adaptive engine.

    Much good mail has a passage that looks like spam. Padded spam also has a header that looks
    like spam, and other words that look very much like good mail. The contrast weighs all three.
    A receipt can have all three too, but it has few of the tokens that `only_spam` counts for the
    messages at some places.
    """
    if scorer.engine.class_sizes.min() < MIN_LABELS:
        return Padding(np.zeros(len(batch)), *np.zeros((2, len(batch)), bool))
    passage = np.concatenate([_passage_sums(scorer, page) for page in batch.pages()]).T
    heading, prior = sums.header + sums.structure, scorer.engine.prior
    whole, unpadded, header, rest = scorer.evidences(
        sums.whole, passage + heading, heading, sums.own_words - passage
    )
    whole, unpadded = prior + whole, prior + unpadded
    contrast = unpadded + HEADER_WEIGHT * (header - rest) + (1 - HEADER_WEIGHT) * whole
    suspected = (unpadded > 0) & (rest < SUSPECT_REST) & (contrast > SUSPECT_CONTRAST)
    padded = suspected & (rest < PADDED_REST)
    if not padded.any():
        return Padding(np.zeros(len(batch)), padded, suspected)
    places = np.flatnonzero(padded)
    counted = only_spam(places)
    is_stark = contrast[places] + ONLY_SPAM_WEIGHT * np.log1p(counted) > PADDED_CONTRAST
    padded[places] = is_stark & (counted >= MIN_ONLY_SPAM)
    discount = np.maximum(np.minimum(unpadded, MAX_PADDED_SCORE) - whole, 0)
    return Padding(np.where(padded, discount, 0), padded, suspected)


def _passage_sums(scorer: Scorer, batch: Batch) -> Floats:
    """Return the sums over the stretch of each sender's own words that looks most like spam."""
    sizes, rows = batch.layouts[:, 0], scorer.table.take(batch.own_words(), axis=0)
    weighted_ratios, _, weights, known = rows.T
    # An unknown word has a weight of 1, as it has in the mass.
    gains = np.rint((weighted_ratios - MIN_RATIO * (weights + 1 - known)) * GAIN_GRID)
    start, end = max_subarrays(gains.astype(np.int64), sizes)
    before_within_after = np.array([start, end - start, sizes - end]).T
    within = run_sums(rows, before_within_after.ravel())[1::3]
    return np.concatenate([within, before_within_after[:, 1:2]], axis=1)
