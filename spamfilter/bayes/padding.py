"""See through good-looking text that a sender has put around a spam."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.runs import max_subarrays, run_sums
from spamfilter.bayes.scoring import SUMMED_AT_ONCE, PartSums, Scorer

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
    scorer: Scorer, vectors: Sequence[Vector], sums: PartSums, only_spam: Callable[[Ints], Floats]
) -> Padding:
    """Look for padding in these messages, by a scorer with the adaptive engine.

    Much good mail has a passage that looks like spam. Padded spam also has a header that looks
    like spam, and other words that look very much like good mail. The contrast weighs all three.
    A receipt can have all three too, but it has few of the tokens that `only_spam` counts for the
    messages at some places.
    """
    if scorer.engine.class_sizes.min() < MIN_LABELS:
        return Padding(np.zeros(len(vectors)), *np.zeros((2, len(vectors)), bool))
    starts = range(0, len(vectors), SUMMED_AT_ONCE)
    passage = np.hstack([_passage_sums(scorer, vectors[at : at + SUMMED_AT_ONCE]) for at in starts])
    heading, prior = sums.header + sums.structure, scorer.engine.prior
    whole, unpadded = (
        prior + scorer.evidence(sums.whole),
        prior + scorer.evidence(passage + heading),
    )
    header, rest = scorer.evidence(heading), scorer.evidence(sums.own_words - passage)
    contrast = unpadded + HEADER_WEIGHT * (header - rest) + (1 - HEADER_WEIGHT) * whole
    suspected = (unpadded > 0) & (rest < SUSPECT_REST) & (contrast > SUSPECT_CONTRAST)
    padded = suspected & (rest < PADDED_REST)
    if len(places := np.flatnonzero(padded)):
        counted = only_spam(places)
        is_stark = contrast[places] + ONLY_SPAM_WEIGHT * np.log1p(counted) > PADDED_CONTRAST
        padded[places] = is_stark & (counted >= MIN_ONLY_SPAM)
    discount = np.maximum(np.minimum(unpadded, MAX_PADDED_SCORE) - whole, 0)
    return Padding(np.where(padded, discount, 0), padded, suspected)


def _passage_sums(scorer: Scorer, vectors: Sequence[Vector]) -> Floats:
    """Return the sums over the stretch of each sender's own words that looks most like spam."""
    sizes = np.array([layout[0] for _, _, layout in vectors])
    ids = np.concatenate([ids[: layout[0]] for ids, _, layout in vectors], dtype=np.intp)
    rows = scorer.table.take(ids, axis=0)
    weighted_ratios, _, weights, known = rows.T
    # An unknown word has a weight of 1, as it has in the mass.
    gains = np.rint((weighted_ratios - MIN_RATIO * (weights + 1 - known)) * GAIN_GRID)
    start, end = max_subarrays(gains.astype(np.int64), sizes)
    before_within_after = np.column_stack([start, end - start, sizes - end])
    return np.vstack([run_sums(rows, before_within_after.ravel())[1::3].T, end - start])
