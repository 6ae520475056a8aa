"""See through good-looking text that a sender has put around a spam (see docs/model.md)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.adaptive import Adaptive
from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.runs import max_subarrays, run_sums

# The parts of a vector, in order. The first three are the sender's own words. See `Layout`.
PARTS = BEFORE, PASSAGE, AFTER, OTHER_BODY, HEADER, STRUCTURE = range(6)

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
    """Some messages, each cut into PARTS around the passage that looks most like spam."""

    def __init__(
        self, engine: Adaptive, terms: Floats, known: Numbers, vectors: Sequence[Vector]
    ) -> None:
        """Sum each part's tokens, from the table of a `Scorer`."""
        ids = np.concatenate([vector.ids for vector in vectors], dtype=np.intp)
        rows = [row.take(ids) for row in (*terms, known)]
        sizes = _part_sizes(engine, vectors, rows)
        sums = [run_sums(row, sizes.ravel()).reshape(sizes.shape).T for row in rows]
        self.engine = engine
        self.sizes, self.known = sizes.T, sums[-1]  # (parts, messages): all tokens, known ones
        self._sums = np.stack(sums[:-1], axis=1)  # (parts, terms, messages)

    def evidence(self, *parts: int) -> Floats:
        """Return the evidence of messages that had only these parts."""
        sums, known, sizes = self._total(parts)
        return np.asarray((sums * self.engine.factors(sums, known, sizes)).sum(axis=0))

    def token_mass(self, *parts: int) -> Floats:
        """Return the mass of the tokens in these parts."""
        sums, known, sizes = self._total(parts)
        return self.engine.token_mass(sums[2], sizes - known)

    def _total(self, parts: Sequence[int]) -> list[Numbers]:
        tables = self._sums, self.known, self.sizes
        return [np.asarray(sum(table[part] for part in parts)) for table in tables]


class Padding(NamedTuple):
    """What is made of each message's padding."""

    discount: Floats  # what leaving it aside adds to the score
    suspected: Numbers  # the message is too much like padded spam to be called good


def find_padding(parts: MessageParts, whole: Floats) -> Padding:
    """Look for padding in messages that score `whole`.

    Much good mail has a passage that looks like spam. Padded spam also has a header that looks
    like spam, and other words that look very much like good mail. The contrast weighs all three.
    """
    none = Padding(np.zeros(len(whole)), np.zeros(len(whole), bool))
    if parts.engine.class_sizes.min() < MIN_LABELS:
        return none
    unpadded = parts.engine.prior + parts.evidence(PASSAGE, HEADER, STRUCTURE)
    if not (unpadded > 0).any():  # as with most good mail that is scored alone
        return none
    header, rest = parts.evidence(HEADER, STRUCTURE), parts.evidence(BEFORE, AFTER)
    contrast = unpadded + HEADER_WEIGHT * (header - rest) + WHOLE_WEIGHT * whole
    contrast += FULL_HEADER_BONUS * (parts.token_mass(HEADER, STRUCTURE) > FULL_HEADER_MASS)
    suspected = (unpadded > 0) & (rest < SUSPECT_REST) & (contrast > SUSPECT_CONTRAST)
    padded = suspected & (rest < PADDED_REST) & (contrast > PADDED_CONTRAST)
    discount = np.maximum(np.minimum(unpadded, MAX_PADDED_SCORE) - whole, 0)
    return Padding(np.where(padded, discount, 0), suspected)


def _part_sizes(engine: Adaptive, vectors: Sequence[Vector], rows: Sequence[Numbers]) -> Ints:
    """Return the size of each part, shape (messages, parts), given all their tokens' terms."""
    sizes = np.array([len(vector.ids) for vector in vectors])
    words, other_body, header = np.array([vector.layout for vector in vectors]).T
    words_and_others = np.column_stack([words, sizes - words]).ravel()
    is_word = np.tile([True, False], len(sizes)).repeat(words_and_others)
    weighted_ratios, _, weights, known = rows
    mass = engine.token_mass(weights[is_word], ~known[is_word])
    gains = np.rint((weighted_ratios[is_word] - MIN_RATIO * mass) * GAIN_GRID).astype(np.int64)
    start, end = max_subarrays(gains, words)
    structure = sizes - words - other_body - header
    return np.column_stack([start, end - start, words - end, other_body, header, structure])
