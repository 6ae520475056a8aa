"""See through good-looking text that a sender has put around a spam (see docs/model.md)."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.adaptive import Adaptive
from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.runs import max_subarrays, run_sums

# The parts of a vector, in order. The first three are the sender's own words. See `Layout`.
PARTS = "before", "passage", "after", "other body", "header", "structure"

# A word adds to a passage only if its log ratio is above this.
MIN_RATIO = 0.5
# Gains are multiples of 1 / GAIN_GRID, so that a message has the same passage in any batch.
GAIN_GRID = 1024

MIN_LABELS = 100  # of each class; with fewer, too much good mail has a passage that looks like spam
HEADER_WEIGHT = 0.6
WHOLE_WEIGHT = 0.3
# A header whose tokens have this much mass is firmer evidence than a subject alone.
FULL_HEADER_MASS = 70.0
FULL_HEADER_BONUS = 4.0
# The contrast must be above the first, and the evidence of the rest below the second.
SUSPECT_CONTRAST, SUSPECT_REST = 6.0, -1.0
PADDED_CONTRAST, PADDED_REST = 15.0, -3.0
MAX_PADDED_SCORE = 5.0  # just past the default cut-off for spam


class MessageParts:
    """Some messages, each cut into PARTS around the passage that looks most like spam.

    Every attribute has one value for each message.
    """

    def __init__(
        self, engine: Adaptive, table: Floats, gains: Ints, vectors: Sequence[Vector]
    ) -> None:
        """Sum each part's tokens, from the `table` of a Scorer and its `passage_gains`."""
        ids = np.concatenate([vector.ids for vector in vectors], dtype=np.intp)
        sizes = _part_sizes(vectors, gains)
        by_part = np.column_stack([run_sums(table.take(ids, axis=0), sizes.ravel()), sizes.ravel()])
        before, passage, after, other_body, header, structure = by_part.reshape(
            len(vectors), len(PARTS), -1
        ).transpose(1, 2, 0)
        heading, rest = header + structure, before + after
        # Four messages are made of each one's parts, and all are scored at once.
        made = np.stack(
            [rest + passage + other_body + heading, passage + heading, heading, rest], 1
        )
        sums, known, tokens = made[:-2], made[-2], made[-1]
        evidence = (sums * engine.factors(sums, known, tokens)).sum(axis=0)
        self.engine = engine
        self.whole, self.unpadded = engine.prior + evidence[:2]  # scores
        self.header, self.rest = evidence[2:]  # evidence alone
        self.header_mass = engine.token_mass(heading[2], heading[-1] - heading[-2])
        self.known_tokens, (self.known_structure, self.structure) = known[0], structure[-2:]


class Padding(NamedTuple):
    """What is made of each message's padding."""

    discount: Floats  # what leaving it aside adds to the score
    suspected: Numbers  # the message is too much like padded spam to be called good


def passage_gains(engine: Adaptive, table: Floats) -> Ints:
    """Return what each token of a Scorer's table would add to a passage."""
    weighted_ratios, _, weights, known = table.T
    gains = weighted_ratios - MIN_RATIO * engine.token_mass(weights, 1 - known)
    return np.asarray(np.rint(gains * GAIN_GRID), np.int32)


def find_padding(parts: MessageParts) -> Padding:
    """Look for padding in these messages.

    Much good mail has a passage that looks like spam. Padded spam also has a header that looks
    like spam, and other words that look very much like good mail. The contrast weighs all three.
    """
    whole, unpadded, rest = parts.whole, parts.unpadded, parts.rest
    if parts.engine.class_sizes.min() < MIN_LABELS or unpadded.max() <= 0:
        return Padding(np.zeros(len(whole)), np.zeros(len(whole), bool))
    contrast = unpadded + HEADER_WEIGHT * (parts.header - rest) + WHOLE_WEIGHT * whole
    contrast += FULL_HEADER_BONUS * (parts.header_mass > FULL_HEADER_MASS)
    suspected = (unpadded > 0) & (rest < SUSPECT_REST) & (contrast > SUSPECT_CONTRAST)
    padded = suspected & (rest < PADDED_REST) & (contrast > PADDED_CONTRAST)
    discount = np.maximum(np.minimum(unpadded, MAX_PADDED_SCORE) - whole, 0)
    return Padding(np.where(padded, discount, 0), suspected)


def _part_sizes(vectors: Sequence[Vector], gains: Ints) -> Ints:
    """Return the size of each part, shape (messages, parts)."""
    counted = chain.from_iterable([(len(ids), *layout) for ids, _, layout in vectors])
    sizes, words, other_body, header = np.fromiter(counted, np.intp).reshape(-1, 4).T
    word_ids = np.concatenate([ids[: layout[0]] for ids, _, layout in vectors], dtype=np.intp)
    start, end = max_subarrays(gains.take(word_ids), words)
    structure = sizes - words - other_body - header
    return np.array([start, end - start, words - end, other_body, header, structure]).T
